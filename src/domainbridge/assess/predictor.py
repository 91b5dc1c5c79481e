"""All that the checks ask of a model: its outputs for a task's rows and, if it is ours, a refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.assess.views import Views
from domainbridge.data.arguments import map_domains
from domainbridge.data.task import Domain, Task
from domainbridge.digest.novelty import Novelties, novelty_of
from domainbridge.encode.intake import Intake
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.numerics.arrays import Array, Rows, indicators, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.numerics.selection import gather_rows


def with_target(task: Task) -> Task:
    if not task.has_target:
        raise InputError("there are no target rows; pass X_target, or sample_domain with negative values")
    return task


def ids_of(task: Task, side: Domain) -> Array:
    """The domain id of each row of one of the task's `sides`."""
    members = task.targets if side.id < 0 else task.sources
    return np.repeat([each.id for each in members], [len(each.labels) for each in members])


@dataclass(frozen=True)
class Predictor:
    """One of our fitted models, and a task as that model reads it.

    Its outputs are the probabilities of the task's classes, or a regressor's prediction and error scale.
    """

    model: Any
    task: Task

    @property
    def name(self) -> str:
        return type(self.model).__name__

    @property
    def is_ours(self) -> bool:
        """Only then may it be fitted again."""
        return isinstance(self.model, Adapter)

    def _row_map(self, domain: int, *, head: bool = True) -> RowMap:
        fitted = self.model.heads_
        key = domain if domain in fitted else next(key for key in fitted if (key < 0) == (domain < 0))
        return chain(self.model.row_map(key, head=head), self._to_task_classes if head else IDENTITY)

    @cached_property
    def _to_task_classes(self) -> RowMap:
        """A refit may have lost a class."""
        if not self.task.n_classes or np.array_equal(self.model.classes_, self.task.outcome.names):
            return IDENTITY
        return Linear(indicators(self.task.outcome.code(self.model.classes_), self.task.n_classes))

    def _run(self, rows: Rows, ids: Array, *, head: bool = True) -> Rows:
        return map_domains(lambda part, key: map_rows(self._row_map(key, head=head), part), rows, ids)

    def outputs(self, side: Domain, indices: Array) -> Array:
        """For some rows of one of the task's `sides`."""
        return self._run(gather_rows(side.rows, indices), ids_of(self.task, side)[indices])

    def features(self, side: Domain, indices: Array) -> Rows | None:
        """What the model's classifier sees of some rows; None if it learns no representation."""
        if not hasattr(self.model, "transform"):
            return None
        return self._run(gather_rows(side.rows, indices), ids_of(self.task, side)[indices], head=False)

    def on_target(self, then: RowMap = IDENTITY) -> Array:
        """For every target row. `then` cuts each chunk of outputs down to what is worth keeping."""
        rows = self.task.targets[0].rows
        width = max(self.task.outcome.width, 0 if sparse.issparse(rows) else rows.shape[1])
        parts = (
            map_rows(chain(self._row_map(each.id), to_numpy, then), each.rows, width=width)
            for each in self.task.targets
        )
        return np.concatenate([to_numpy(part) for part in parts])

    def shuffled(self, indices: Array, order: Array, name: str, features: Array) -> Array:
        """Outputs for some target rows with the column `name`, read as `features`, put in another order."""
        rows = to_numpy(gather_rows(self.task.target, indices)).copy()
        rows[:, features] = rows[np.ix_(order, features)]
        return self._run(rows, ids_of(self.task, self.task.sides[1])[indices])

    @cached_property
    def comparable(self) -> Task:
        """The task or, if its sides have no columns in common, the model's features of it."""
        if self.task.shares_columns:
            return self.task
        mapped = self.task.mapped({each.id: self._row_map(each.id, head=False) for each in self.task.each})
        return replace(mapped, intakes=(Intake(mapped.sources[0].rows.shape[1]),) * 2)

    @cached_property
    def novelty(self) -> Array:
        """Of every target row: the model's own or, if it has none, one made from the task."""
        task = self.task
        maps = getattr(self.model, "novelty_", None) if self.is_ours else None
        if maps is None or any(each.id not in maps for each in task.targets):
            maps = Novelties(task := self.comparable, {})
        return np.concatenate([to_numpy(novelty_of(maps[each.id], each.rows)) for each in task.targets])

    @cached_property
    def views(self) -> Views:
        return Views.of(self.comparable)
