"""The kinds of table that a user may pass, and picking rows from any of them."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import array_api_compat
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import check_array

from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows, is_lazy, namespace, to_numpy
from domainbridge.numerics.devices import has_float64
from domainbridge.numerics.selection import take_rows

_LARGEST_SINGLE = 2**24


def is_lazy_frame(table: Any) -> bool:
    return "dask.dataframe" in sys.modules and isinstance(table, sys.modules["dask.dataframe"].DataFrame)


def is_frame(table: Any) -> bool:
    """Whether a table names its columns: one of pandas, Dask, Polars, Arrow or the like."""
    return isinstance(table, pd.DataFrame) or is_lazy_frame(table) or _is_foreign_frame(table)


def _is_foreign_frame(table: Any) -> bool:
    return not isinstance(table, pd.DataFrame | np.ndarray) and nw.dependencies.is_into_dataframe(table)


def column_names(frame: Any) -> list[Any]:
    return nw.from_native(frame).columns if _is_foreign_frame(frame) else list(frame.columns)


def count_rows(table: Any) -> int:
    return len(table) if is_frame(table) else table.shape[0]


def select_rows(table: Any, indices: Array) -> Any:
    if is_lazy_frame(table):
        raise InputError("a Dask DataFrame cannot be split by sample_domain; pass the target as X_target")
    if _is_foreign_frame(table):
        return nw.from_native(table)[indices].to_native()
    return table.iloc[indices] if is_frame(table) else take_rows(table, indices)


def stack_frames(frames: Sequence[Any]) -> Any:
    """Tables of one library, one below another."""
    if not _is_foreign_frame(frames[0]):
        return pd.concat(frames)
    return nw.concat([nw.from_native(frame) for frame in frames]).to_native()


def to_pandas(frame: Any) -> Any:
    """Another library's table or column as pandas'. Whole numbers stay exact beside a gap."""
    if isinstance(frame, pd.DataFrame | pd.Series) or is_lazy_frame(frame):
        return frame
    wrapped = nw.from_native(frame, allow_series=True)
    is_column = isinstance(wrapped, nw.Series)
    wrapped = wrapped.to_frame() if is_column else wrapped
    if wide := [name for name, dtype in wrapped.schema.items() if dtype in (nw.Int128, nw.UInt128)]:
        wrapped = wrapped.with_columns(nw.col(wide).cast(nw.String))  # Arrow has no such type.
    table = wrapped.to_arrow()
    while not is_column and any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    has_gaps = any(column.null_count and column.type in exact for column in table.columns)
    converted = table.to_pandas(types_mapper=exact.get if has_gaps else None)
    return converted.iloc[:, 0] if is_column else converted


def from_pandas(frame: pd.DataFrame, model: Any) -> Any:
    """The table in the library that `model` is of."""
    if not _is_foreign_frame(model):
        return frame
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return nw.from_arrow(table, backend=nw.from_native(model).implementation).to_native()


def as_table(table: Any, name: str) -> Any:
    """A table with names as it is; anything else as a matrix of floats, copied only if it must be."""
    if _is_list_of_items(table):
        table = pd.Series(table, dtype=object).to_frame("item")
    elif isinstance(table, np.ndarray) and table.dtype.names:
        table = pd.DataFrame(table)
    elif isinstance(table, np.ma.MaskedArray):  # NumPy would hand on what lies under the mask.
        table = np.ma.filled(table.astype(np.result_type(table, np.float32)), np.nan)
    elif isinstance(table, pa.RecordBatch):
        table = pa.table(table)
    elif nw.dependencies.is_polars_lazyframe(table):
        table = table.collect()
    if isinstance(table, pa.Table) and len(set(names := table.column_names)) < len(names):
        twin = next(each for each in names if names.count(each) > 1)
        raise InputError(f"{name} has more than one column named {twin!r}. Rename or remove one.")
    if is_frame(table):
        if not (_has_rows(table) if is_lazy_frame(table) else len(table)):
            raise InputError(f"{name} has no rows")
        return table
    if not isinstance(table, np.ndarray | np.generic) and array_api_compat.is_array_api_obj(table):
        return _as_foreign_floats(table, name)
    if len(getattr(table, "shape", ())) == 2 and table.shape[0] == 0:
        raise InputError(f"{name} has no rows")
    try:
        rows = check_array(table, accept_sparse="csr", ensure_all_finite=False, dtype="numeric")
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error
    rows = rows.astype(np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64, copy=False)
    if not sparse.issparse(rows):
        return rows
    # SciPy tidies a CSR matrix in place on first use, and the caller's must not change.
    rows = sparse.csr_array(rows, copy=not rows.has_canonical_format)
    rows.sum_duplicates()
    return rows


def _is_list_of_items(table: Any) -> bool:
    """Texts, paths or PIL images stand for a table of one column."""
    if not isinstance(table, list | tuple | pd.Series | np.ndarray) or getattr(table, "ndim", 1) != 1:
        return False
    first = next((cell for cell in table if cell is not None and not isinstance(cell, float)), None)
    return isinstance(first, str | os.PathLike) or hasattr(first, "getexif")


def _has_rows(lazy: Any) -> bool:
    return bool(len(lazy.partitions[0]) or len(lazy))  # The first partition nearly always settles it.


def _as_foreign_floats(rows: Rows, name: str) -> Rows:
    if is_lazy(rows) and np.isnan(rows.shape).any():
        rows = rows.copy().compute_chunk_sizes()
    if rows.ndim != 2 or 0 in rows.shape:
        raise InputError(f"{name} must have rows and columns, but its shape is {tuple(rows.shape)}")
    xp = namespace(rows)
    rows = rows.detach() if array_api_compat.is_torch_array(rows) else rows
    if rows.dtype in (xp.float32, xp.float64):
        return rows
    # Single precision is faster on a device, and is all that some have, but it rounds large whole numbers.
    is_long = xp.isdtype(rows.dtype, "integral") and xp.iinfo(rows.dtype).max > _LARGEST_SINGLE
    if not is_long or (not is_lazy(rows) and xp.all(xp.abs(xp.astype(rows, xp.float32)) < _LARGEST_SINGLE)):
        return xp.astype(rows, xp.float32)
    return xp.astype(rows, xp.float64) if has_float64(rows) else to_numpy(rows).astype(np.float64)
