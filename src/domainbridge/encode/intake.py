"""Checking the user's tables and turning them into floating-point rows."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.data.tables import as_table, column_names, is_frame, is_lazy_frame, to_pandas
from domainbridge.data.task import Domain, Task
from domainbridge.encode.column_kinds import IGNORED, ColumnKinds, sort_columns
from domainbridge.encode.notation import Notation
from domainbridge.encode.plan import ColumnPlan, plan_columns
from domainbridge.errors import InputError, LeftOutWarning
from domainbridge.numerics.arrays import Array, Rows, is_lazy, namespace, to_numpy
from domainbridge.numerics.chunks import map_rows, sum_rows
from domainbridge.numerics.devices import beside
from domainbridge.numerics.maps import IDENTITY, RowMap
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import OneHot
from domainbridge.wording import quoted

# Larger values overflow when they are squared and summed.
_LARGEST_FLOAT32, _LARGEST_FLOAT64 = 1e15, 1e100
_PLANNING_ROWS = 20_000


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


@saveable("intake", "width", "names", "plan", "layout")
class Intake:
    """The columns that a model was fitted on, and how to read more tables like them."""

    width: int
    names: tuple[str, ...] | None = None
    plan: ColumnPlan | None = None
    #: What a job needs to read more files like the source: its label, and its columns if a file has no header.
    layout: dict[str, Any] | None = None

    @classmethod
    def of(cls, task: Task, domains: Sequence[Domain], targets: Sequence[Domain] = ()) -> Intake:
        """How to read tables like those of `domains`. The `targets` must have the same columns."""
        own, others = ([each.rows for each in side] for side in (domains, targets))
        unseen = [each.rows for each in task.targets if not targets and task.encoders and is_frame(each.rows)]
        return cls.of_tables(own, others, task.kinds[domains[0].id < 0], task.layout, task.encoders, unseen)

    @classmethod
    def of_tables(
        cls,
        sources: Sequence[Any],
        targets: Sequence[Any],
        kinds: ColumnKinds | Mapping[Any, Any] | None = None,
        layout: Any = None,
        encoders: Sequence[str] = (),
        unseen: Sequence[Any] = (),
    ) -> Intake:
        """`kinds` are those that a job has found, or those that the user declares of some columns."""
        first = sources[0]
        if not is_frame(first):
            if kinds or encoders:
                given = "column_kinds" if kinds else "an encoder"
                raise InputError(f"{given} needs a table with column names, such as a DataFrame")
            return cls(first.shape[1], layout=layout)
        named = cls(len(names := column_names(first)), tuple(map(str, names)))
        frames = [[named._planning_frame(table) for table in side] for side in (sources, targets, unseen)]
        found = (
            kinds
            if isinstance(kinds, ColumnKinds)
            else sort_columns(frames[0], frames[1], kinds, encoded=bool(encoders))
        )
        plan = plan_columns(frames[0], frames[1], found, encoders, frames[2])
        if found is not kinds:  # A job says it in its summary.
            _warn_of_left_out(plan.left_out)
        return cls(named.width, named.names, plan, layout)

    def _planning_frame(self, table: Any) -> pd.DataFrame:
        if is_lazy_frame(table):
            return table.sample(frac=min(1, _PLANNING_ROWS / len(table)), random_state=0).compute()
        return to_pandas(table) if is_frame(table) else self._named(table, "X_target", "the source")

    def _named(self, rows: Rows, name: str, owner: str) -> pd.DataFrame:
        self._check_width(rows, name, owner)
        return pd.DataFrame(to_numpy(rows), columns=self.names)

    def _check_width(self, rows: Rows, name: str, owner: str) -> None:
        if rows.shape[1] != self.width:
            raise InputError(
                f"{name} has {rows.shape[1]} features, but {owner} is expecting {self.width} features as input: "
                "all tables need the source's columns"
            )

    @property
    def feature_columns(self) -> Sequence[str]:
        """The table's column behind each column of the rows as read."""
        return self.plan.feature_columns if self.plan else [f"column {at + 1}" for at in range(self.width)]

    def column_name(self, feature: int) -> str:
        """The table's column behind a feature after `one_hot`. Never a category or a word: those are cells."""
        if not self.plan:
            return f"column {feature + 1}"
        names = self.plan.feature_columns
        counts = dict(zip(self.plan.categories, self.plan.indicators, strict=True))
        ends = np.cumsum([counts.get(name, 1) for name in names])
        return names[np.searchsorted(ends, feature, side="right")]

    @property
    def one_hot(self) -> RowMap:
        """From rows as read to rows with a column for each common value of each category."""
        if not self.plan or not self.plan.categories:
            return IDENTITY
        return OneHot(len(self.plan.numbers), self.plan.indicators)

    def empty_row(self) -> Rows:
        """One row of zeros, as `read` would return it."""
        return sparse.csr_array((1, len(self.plan.feature_columns) if self.plan else self.width))

    def read(self, table: Any, name: str, owner: str) -> Rows:
        """Floating-point rows from the result of `as_table`."""
        table = to_pandas(table) if is_frame(table) else table
        if self.plan is None:
            if is_lazy_frame(table):
                table = as_table(table.to_dask_array(True), name)
            elif is_frame(table):
                table = as_table(
                    Notation().block(table, {str(at): at for at in range(table.shape[1])})[0], name
                )
            self._check_width(table, name, owner)
        elif is_lazy_frame(table):
            table = _planned_lazily(self.plan, table)
        else:
            table = self.plan(table if is_frame(table) else self._named(table, name, owner))
            table = as_table(table, name) if sparse.issparse(table) else table
        return self.checked(table, name)

    def checked(self, table: Rows, name: str) -> Rows:
        """The rows, which must hold no value too large to work with."""
        check = partial(_refuse_extremes, name=name, columns=self.plan.feature_columns if self.plan else None)
        if not is_lazy(table):
            return check(table)
        import dask.array

        return map_rows(check, table, dask.array.arange(table.shape[0], chunks=table.chunks[:1]))


def _warn_of_left_out(left_out: Mapping[str, str]) -> None:
    if reasons := [f"{quoted(name)} ({why})" for name, why in left_out.items() if why != IGNORED]:
        more = f" and {len(reasons) - 5:,} more" if len(reasons) > 5 else ""
        warnings.warn(
            f"Left out: {', '.join(reasons[:5])}{more}. To decide for yourself, set column_kinds={{name: kind}} "
            "with the kind 'number', 'category', 'text', 'image' or 'ignore'.",
            LeftOutWarning,
            stacklevel=2,
        )


def read_task(task: Task, source: Intake, target: Intake, owner: str = "the model") -> Task:
    """The task with its rows as numbers, all on the device that the first source is on."""

    def read(side: tuple[Domain, ...], intake: Intake, name: str) -> tuple[Domain, ...]:
        return tuple(
            replace(each, rows=intake.read(each.rows, name, owner), table=each.rows) for each in side
        )

    sources, targets = (
        read(task.sources, source, "X"),
        read(task.targets, target, "X" if task.numbered else "X_target"),
    )
    task = replace(task, sources=sources, targets=targets, intakes=(source, target))
    return task.with_rows({each.id: beside(each.rows, sources[0].rows) for each in task.each})


def _planned_lazily(plan: ColumnPlan, frame: Any) -> Rows:
    import dask.array
    from dask import delayed

    def dense(part: pd.DataFrame) -> Array:
        return to_numpy(plan(part)).astype(np.float64, copy=False)

    # Another expression, such as map_partitions(len), may be cut into other partitions than these.
    pieces = frame.to_delayed()
    parts = zip(pieces, dask.compute(*map(delayed(len), pieces)), strict=True)
    width = len(plan.feature_columns)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(delayed(dense)(part), (count, width), np.float64)
            for part, count in parts
            if count
        ]
    )
