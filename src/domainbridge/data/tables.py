"""The kinds of table that a user may pass, and picking rows from any of them."""

from __future__ import annotations

import sys
from typing import Any

import array_api_compat
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows, is_lazy, namespace
from domainbridge.numerics.selection import take_rows


def is_lazy_frame(table: Any) -> bool:
    return "dask.dataframe" in sys.modules and isinstance(table, sys.modules["dask.dataframe"].DataFrame)


def is_frame(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) or is_lazy_frame(table)


def count_rows(table: Any) -> int:
    return len(table) if is_frame(table) else table.shape[0]


def select_rows(table: Any, indices: Array) -> Any:
    if is_lazy_frame(table):
        raise InputError("a Dask DataFrame cannot be split by sample_domain; pass the target as X_target")
    return table.iloc[indices] if is_frame(table) else take_rows(table, indices)


def as_table(table: Any, name: str) -> Any:
    """A DataFrame as it is; anything else as a two-dimensional array of floats, copied only if it must be."""
    if isinstance(table, pd.DataFrame) and not len(table):
        raise InputError(f"{name} has no rows")
    if is_frame(table):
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


def _as_foreign_floats(rows: Rows, name: str) -> Rows:
    if is_lazy(rows) and np.isnan(rows.shape).any():
        rows = rows.copy().compute_chunk_sizes()
    if rows.ndim != 2 or 0 in rows.shape:
        raise InputError(f"{name} must have rows and columns, but its shape is {tuple(rows.shape)}")
    xp = namespace(rows)
    rows = rows.detach() if array_api_compat.is_torch_array(rows) else rows
    return rows if rows.dtype in (xp.float32, xp.float64) else xp.astype(rows, xp.float32)
