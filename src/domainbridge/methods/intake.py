"""Checking the user's tables and turning them into floating-point rows."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import array_api_compat
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows, is_lazy, namespace, to_numpy
from domainbridge.numerics.chunks import map_rows, sum_rows
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import take_rows
from domainbridge.prepare.columns import ColumnPlan, plan_columns

# Larger values overflow when they are squared and summed.
_LARGEST_FLOAT32, _LARGEST_FLOAT64 = 1e15, 1e100
_PLANNING_ROWS = 20_000


def _is_lazy_frame(table: Any) -> bool:
    return "dask.dataframe" in sys.modules and isinstance(table, sys.modules["dask.dataframe"].DataFrame)


def is_frame(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) or _is_lazy_frame(table)


def count_rows(table: Any) -> int:
    return len(table) if is_frame(table) else table.shape[0]


def select_rows(table: Any, indices: Array) -> Any:
    if _is_lazy_frame(table):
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


def _refuse_extremes(
    rows: Rows, numbers: Array | None = None, *, name: str, columns: Sequence[str] | None
) -> Rows:
    xp = namespace(rows)
    largest = _LARGEST_FLOAT32 if rows.dtype == xp.float32 else _LARGEST_FLOAT64
    values = rows.data if sparse.issparse(rows) else rows
    if xp is np:
        extreme = values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > largest
    else:
        extreme = sum_rows(lambda chunk: xp.count_nonzero(xp.abs(chunk) > largest), values)
    if not extreme:
        return rows
    host = rows if sparse.issparse(rows) else to_numpy(rows)
    row, column = (int(index[0]) for index in (abs(host) > largest).nonzero())
    number = row if numbers is None else numbers[row]
    raise InputError(
        f"{name}, row {number + 1}, column {repr(columns[column]) if columns else column + 1}: "
        f"{host[row, column]} is infinite or too large (beyond {largest:g}); correct it or mark it as missing"
    )


@saveable
@dataclass(frozen=True)
class Intake:
    """The columns that a model was fitted on, and how to read more tables like them."""

    width: int
    names: tuple[str, ...] | None = None
    plan: ColumnPlan | None = None

    @classmethod
    def of(cls, sources: Sequence[Any], targets: Sequence[Any]) -> Intake:
        first = sources[0]
        if not is_frame(first):
            return cls(first.shape[1])
        named = cls(len(first.columns), tuple(map(str, first.columns)))
        frames = [[named._planning_frame(table) for table in side] for side in (sources, targets)]
        return cls(named.width, named.names, plan_columns(*frames))

    def _planning_frame(self, table: Any) -> pd.DataFrame:
        if _is_lazy_frame(table):
            return table.sample(frac=min(1, _PLANNING_ROWS / len(table)), random_state=0).compute()
        return table if is_frame(table) else self._named(table, "X_target", "the source")

    def _named(self, rows: Rows, name: str, owner: str) -> pd.DataFrame:
        self._check_width(rows, name, owner)
        return pd.DataFrame(to_numpy(rows), columns=self.names)

    def _check_width(self, rows: Rows, name: str, owner: str) -> None:
        if rows.shape[1] != self.width:
            raise InputError(
                f"{name} has {rows.shape[1]} features, but {owner} is expecting {self.width} features as input: "
                "all tables need the source's columns"
            )

    def column_name(self, feature: int) -> str:
        """The table's column behind a feature. Never a category or a word, since those are cells."""
        names = self.plan.feature_columns if self.plan else self.names
        return names[feature] if names else f"column {feature + 1}"

    def empty_row(self) -> Rows:
        """One row of zeros, as `read` would return it."""
        return sparse.csr_array((1, len(self.plan.feature_names) if self.plan else self.width))

    def read(self, table: Any, name: str, owner: str) -> Rows:
        """Floating-point rows from the result of `as_table`."""
        if self.plan is None:
            if is_frame(table):
                table = as_table(
                    table.to_dask_array(True) if _is_lazy_frame(table) else table.to_numpy(), name
                )
            self._check_width(table, name, owner)
        elif _is_lazy_frame(table):
            table = _planned_lazily(self.plan, table)
        else:
            table = as_table(self.plan(table if is_frame(table) else self._named(table, name, owner)), name)
        check = partial(_refuse_extremes, name=name, columns=self.plan.feature_names if self.plan else None)
        if not is_lazy(table):
            return check(table)
        import dask.array

        return map_rows(check, table, dask.array.arange(table.shape[0], chunks=table.chunks[:1]))


def _planned_lazily(plan: ColumnPlan, frame: Any) -> Rows:
    import dask.array
    from dask import delayed

    def dense(part: pd.DataFrame) -> Array:
        return to_numpy(plan(part)).astype(np.float64, copy=False)

    parts = zip(frame.to_delayed(), frame.map_partitions(len).compute(), strict=True)
    width = len(plan.feature_names)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(delayed(dense)(part), (count, width), np.float64)
            for part, count in parts
            if count
        ]
    )
