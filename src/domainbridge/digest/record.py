"""The digest that a fit leaves in its model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from domainbridge.data.outcome import is_known
from domainbridge.data.task import Domain, Task
from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.condensed import Condensed, draw_together
from domainbridge.digest.privacy import summarised_rows
from domainbridge.digest.profile import Profile, sample_size
from domainbridge.encode.statistics import is_wide_and_empty
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import WIDE, map_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import first_rows, sample_indices, sample_rows
from domainbridge.numerics.threads import together

#: The rows that are condensed: of all sources together, at least of each, and of a target.
_SOURCE_ROWS, _FEWEST_ROWS, BATCH_ROWS = 20_000, 256, 2_000
_MOST_ENTRIES = 2**22
NO_DIGEST = (
    "This model was saved in format 1 (domainbridge 0.2 or earlier), which lacks the digest of its data that check "
    "and update need. It still predicts. Fit and save it again with this version."
)


@saveable("batch", "cells", "n_labels")
class Batch:
    """A target that the model was fitted on, labelled by the model wherever the user did not."""

    #: None if it had too few rows.
    cells: Condensed | None
    #: How many labels the user gave.
    n_labels: int


@saveable("student", "slope", "rest", "scale", "n_labels")
class Student:
    """What labels taught a regressor, distilled: to add `slope` times its prediction, and the fit of the `rest`."""

    slope: float
    rest: Any
    #: Of the errors that remain.
    scale: Any
    n_labels: int


@saveable("digest", "profiles", "sources", "batches", "student")
class Digest:
    #: By target, for each that has ten rows. After a fit without a target, the source stands in.
    profiles: dict[int, Profile]
    #: By source. Only the default methods keep these and the batches.
    sources: dict[int, Condensed]
    #: The oldest first.
    batches: tuple[Batch, ...]
    #: What the batches' labels have taught: a regressor's `Student`, or a classifier's model of them.
    student: Any = None

    @classmethod
    def of(cls, task: Task, row_map: Callable[[int], RowMap], *, with_cells: bool) -> Digest:
        """`task` is read, and `row_map` gives the fitted model for a domain."""

        def profiles() -> dict[int, Profile]:
            large = (each for each in task.targets if len(each.labels) >= LEAST_ROWS)
            return {each.id: profile_of(task, each, row_map(each.id)) for each in large}

        if not with_cells:
            return cls(profiles(), {}, ())
        most = max(_SOURCE_ROWS // len(task.sources), _FEWEST_ROWS)
        # Several targets are places side by side, and none of them is the batch before the next.
        only = task.targets[0] if task.has_target and len(task.targets) == 1 else None
        batch, sources, found = together(
            lambda: only and batch_of(task, only, row_map(only.id)),
            lambda: {each.id: _condensed_source(task, each, most) for each in task.sources},
            profiles,
        )
        return cls(found, {key: cells for key, cells in sources.items() if cells}, (batch,) if batch else ())

    def labelled_stand_ins(self) -> list[Domain]:
        """For the sources, and then for the batches that had labels."""
        batches = (each.cells for each in self.batches if each.n_labels and each.cells)
        return draw_together(dict(enumerate([*self.sources.values(), *batches])))

    def recoded(self, codes: Array, n_classes: int) -> Digest:
        """With each class under its code among more classes."""
        sources = {key: cells.recoded(codes, n_classes) for key, cells in self.sources.items()}
        batches = tuple(
            replace(each, cells=each.cells and each.cells.recoded(codes, n_classes)) for each in self.batches
        )
        return replace(self, sources=sources, batches=batches)


def profile_of(task: Task, target: Domain, model: RowMap) -> Profile:
    rows = sample_rows(target.rows, min(sample_size(target.rows), BATCH_ROWS))
    rows = rows[summarised_rows(rows, np.zeros(rows.shape[0]))]
    return Profile.of(rows, map_rows(model, rows), Blocks(task.intakes[-1]))


def batch_of(task: Task, target: Domain, model: RowMap) -> Batch:
    sample = target.take(sample_indices(len(target.labels), _bounded(target.rows, BATCH_ROWS)), gather=True)
    outputs = map_rows(model, sample.rows)
    labels = np.where(
        is_known(sample.labels), sample.labels, _pseudo_labels(outputs) if task.n_classes else outputs[:, 0]
    )
    cells = Condensed.of(replace(sample, labels=labels), Blocks(task.intakes[-1]), task.n_classes)
    return Batch(cells, len(target.known))


def _pseudo_labels(probabilities: Array) -> Array:
    """The likeliest classes, leaning toward the rare ones, which would otherwise get no row."""
    return (probabilities / np.sqrt(probabilities.mean(axis=0) + 0.01)).argmax(axis=1)


def _bounded(rows: Rows, most: int) -> int:
    if rows.shape[1] > WIDE and is_wide_and_empty([first_rows(rows)]):
        return most
    return min(most, max(_MOST_ENTRIES // rows.shape[1], _FEWEST_ROWS))


def _condensed_source(task: Task, source: Domain, most: int) -> Condensed | None:
    sample = source.take(source.draw(_bounded(source.rows, most)), gather=True)
    return Condensed.of(sample, Blocks(task.intakes[0]), task.n_classes)
