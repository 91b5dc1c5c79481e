"""A bounded sample of both domains as plain numbers: what every check looks at."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from domainbridge.assess.predictions import (
    outputs,
)
from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.methods.base import DomainAdapter
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.selection import gather_rows, sample_indices

#: From a side of a task and row numbers to those rows as numbers.
Reader = Callable[[Domain, Array], Rows]


def rows_to_study(count: int, n_classes: int) -> int:
    """Work on the sample is cubic in its size, so this keeps it a small share of a fit on `count` rows."""
    return int(np.clip(max(600 * (count / 1000) ** 0.25, 15 * n_classes), 400, 2500))


def column_reader(task: Task) -> Reader:
    return lambda side, indices: task.intakes[side.id < 0].one_hot(gather_rows(side.rows, indices))


def shares_columns(task: Task) -> bool:
    """False for a model with a projection for each side, when the sides have different columns."""
    source, target = task.intakes
    return (source.width, source.names) == (target.width, target.names)


def model_reader(task: Task, model: DomainAdapter) -> Reader:
    """The input columns as the model reads them; its features only if the domains have nothing else in common."""
    return column_reader(task) if shares_columns(task) else partial(outputs, task, model, head=False)


@dataclass(frozen=True)
class Sample:
    """Source rows, then labelled target rows, then unlabelled ones."""

    source: Rows
    target: Rows
    #: Class numbers of the source's rows and then of the labelled target rows.
    labels: Array
    #: The numbers, in the whole target, of the unlabelled rows here.
    asked: Array
    n_classes: int

    @classmethod
    def of(cls, task: Task, read: Reader, target_rows: int | None = None) -> Sample:
        n_classes = task.n_classes
        most = rows_to_study(len(task.source_labels) + len(task.known), n_classes)
        source = task.sides[0].draw(most)
        known = task.known[sample_indices(len(task.known), most)]
        asked = task.unknown
        asked = asked[sample_indices(len(asked), target_rows or rows_to_study(len(asked), n_classes))]
        labels = np.concatenate([task.source_labels[source], task.target_labels[known]])
        target = read(task.sides[1], np.concatenate([known, asked]))
        return cls(read(task.sides[0], source), target, labels, asked, n_classes)

    @property
    def n_source(self) -> int:
        return self.source.shape[0]

    @property
    def source_labels(self) -> Array:
        return self.labels[: self.n_source]

    def _preparation(self, per_domain: bool) -> dict[int, RowMap]:
        needs = Needs(per_domain=per_domain, takes_sparse=True)
        return fit_preparation({SOURCE: self.source, TARGET: self.target}, needs, scale=True)

    @cached_property
    def own_scales(self) -> dict[int, RowMap]:
        """Each side scaled by its own statistics, which undoes a change of offset or gain."""
        return self._preparation(per_domain=True)

    @cached_property
    def one_scale(self) -> dict[int, RowMap]:
        """Both sides scaled alike, which keeps a change in class shares."""
        return self._preparation(per_domain=False)

    def scaled(self, maps: dict[int, RowMap]) -> Rows:
        return stack_rows([maps[SOURCE](self.source), maps[TARGET](self.target)]).astype(
            np.float32, copy=False
        )
