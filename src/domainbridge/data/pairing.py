"""Keeping a table's rows and the values that belong to them, such as labels, together."""

from __future__ import annotations

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from domainbridge.data.tables import is_frame, is_lazy_frame, to_pandas
from domainbridge.errors import InputError

#: These may be given for only some of the rows.
_MAY_HAVE_GAPS = ("y_target", "answer_key")


def in_step(table: Any, **columns: Any) -> tuple[Any, ...]:
    """The table and then each of `columns`, with a value for each row in the table's order."""
    if is_lazy_frame(table):
        lazy = {
            name: each
            for name, each in columns.items()
            if _is_lazy_column(each) and each.divisions == table.divisions
        }
        table, held = _computed_together(table, lazy) if lazy else (table, {})
        columns |= held
    index = table.index if isinstance(table, pd.DataFrame) else None
    return table, *(_along(index, column, name) for name, column in columns.items())


def as_values(column: Any) -> Any:
    """A column of any table library as NumPy values, in which whole numbers stay whole beside a gap."""
    if _is_lazy_column(column):
        column = column.compute()
    if isinstance(column, np.ma.MaskedArray) and np.ma.is_masked(column):
        return np.where(column.mask, np.array(None), column.data)
    if nw.dependencies.is_into_series(column) or is_frame(column):
        column = to_pandas(column)
    if not isinstance(column, pd.Series | pd.api.extensions.ExtensionArray):
        return column
    if column.dtype.kind == "f" or not column.isna().any():
        return column
    return np.where(column.isna(), np.array(None), np.asarray(column.astype(object)))


def _computed_together(table: Any, columns: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """After a merge or a shuffle, Dask's rows come in another order each time, so compute them just once."""
    names = {name: f"__{name}__" for name in columns}

    def joined(part: pd.DataFrame, *others: pd.Series) -> pd.DataFrame:
        if any(len(other) != len(part) for other in others):
            raise InputError(
                f"{' and '.join(columns)} must be partitioned as the table is, or be computed first"
            )
        return part.assign(
            **{
                name: pd.DataFrame(other).iloc[:, 0].array
                for name, other in zip(names.values(), others, strict=True)
            }
        )

    both = table.map_partitions(joined, *columns.values(), align_dataframes=False).persist()
    return both.drop(columns=list(names.values())), {name: both[key] for name, key in names.items()}


def _is_lazy_column(column: Any) -> bool:
    library = sys.modules.get("dask.dataframe")
    return library is not None and isinstance(column, library.Series | library.DataFrame)


def _along(index: pd.Index | None, column: Any, name: str) -> Any:
    """A pandas column whose index names the table's rows follows the table. Any other goes by position."""
    if index is None or not isinstance(column, pd.Series | pd.DataFrame) or column.index.equals(index):
        return column
    own = column.index
    if not (index.is_unique and own.is_unique and own.isin(index).all()):
        return column
    if len(own) < len(index):
        return column.astype(object).reindex(index) if name in _MAY_HAVE_GAPS else column
    if _counts_rows(own) or _counts_rows(index):
        raise InputError(
            f"{name} has the table's index in another order, and one of the two only counts rows, so it is "
            f"unclear which value belongs to which row. Pass {name}.loc[table.index] to pair them by index, or "
            f"{name}.to_numpy() to pair them by position"
        )
    return column.reindex(index)


def _counts_rows(index: pd.Index) -> bool:
    """Whether it is the index that pandas makes up, which may say nothing about where a row came from."""
    return index.equals(pd.RangeIndex(len(index)))
