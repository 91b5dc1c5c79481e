"""The first columns of an output file, which say what row a line is about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode.names import find_columns
from domainbridge.errors import InputError
from domainbridge.io.image_folder import FILE
from domainbridge.io.table import Table
from domainbridge.wording import quoted


def identify_rows(table: Table, ids: Sequence[str], first_row: int = 1) -> pd.DataFrame:
    """Return the first columns of an output file: `row`, each id column as written, and an image's `file`."""
    count = table.rows.shape[0]
    columns: dict[str, Any] = {"row": np.arange(first_row, first_row + count)}
    if ids and not table.is_frame:
        raise InputError(f"{table.name} has no named columns, so it has no {quoted(ids[0])} for --id.")
    for name, place in zip(
        ids, find_columns(ids, table.rows.columns, table.name) if ids else (), strict=True
    ):
        column = table.rows.iloc[:, place]
        if column.dtype.kind == "f" or column.dtype == object:  # A sheet stores 17 as 17.0.
            whole = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in column]
            column = pd.Series(whole, dtype=object)
        columns[_heading(name)] = column.array
    if table.image_names is not None:
        columns.setdefault(FILE, table.image_names.loc[table.rows.index].array)
    return pd.DataFrame(columns)


def _heading(name: str) -> str:
    """Return an id column's name in an output file, where ours come first."""
    return f"{name} (id)" if name.casefold() in ("row", "prediction", "confidence", "novelty") else name
