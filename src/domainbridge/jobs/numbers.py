"""Columns of numbers that were read as text, converted by each file's own decimal mark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.io.table import Table
from domainbridge.jobs.options import FileOptions


def file_decimal_mark(table: Table, columns: Iterable[str], options: FileOptions) -> str:
    """Return the mark for cells that could be read both ways: the user's, the table's or the format's."""
    return options.decimal_mark or cells.decimal_mark(table.rows[name] for name in columns) or table.decimal


def convert_numbers(
    sources: Sequence[Table], target: Table, names: Sequence[str], options: FileOptions
) -> None:
    """Turn the columns that are numbers in every source into floats, each file by its own decimal mark."""
    tables = [*sources, target]
    worded = [{name for name, dtype in table.rows.dtypes.items() if dtype.kind == "O"} for table in tables]
    marks = [
        file_decimal_mark(table, [name for name in names if name in text], options)
        for table, text in zip(tables, worded, strict=True)
    ]
    converted: list[dict[str, Any]] = [{} for _ in tables]
    for name in names:
        for table, text, mark, done in zip(tables, worded, marks, converted, strict=True):
            if name not in text:
                continue
            if (values := _all_numbers(table, name, mark, may_be_empty=table is not sources[0])) is not None:
                done[name] = values
            elif table is not target:
                for each in converted:
                    each.pop(name, None)
                break
    for table, done in zip(tables, converted, strict=True):
        if done:
            columns = {name: done.get(name, column) for name, column in table.rows.items()}
            table.rows = pd.DataFrame(columns, index=table.rows.index, copy=False)
            table.rows.attrs["file"] = table.name


def _all_numbers(table: Table, name: str, mark: str, *, may_be_empty: bool) -> np.ndarray | None:
    column = table.rows[name]
    if isinstance(column.dtype, pd.CategoricalDtype) or not cells.may_hold_numbers(column):
        return None
    values, words = cells.read_numbers(column, mark, table.name)
    return None if words.any() or (not may_be_empty and np.isnan(values).all()) else values
