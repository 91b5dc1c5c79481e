"""What not adapting offers: the models that adaptation has to beat."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from domainbridge.assess.findings import SOURCE_ONLY, TREES
from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.baselines.source_only import SourceOnly
from domainbridge.methods.blocks.boosting import category_columns, fit_trees
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import RowMap, Softmax, chain
from domainbridge.numerics.selection import gather_rows

#: Trees are grown on at most this many cells, counted once for each tree of a round.
_MOST_CELLS = 5_000_000
#: If that leaves fewer rows than this, and not all, they would be no fair rival.
_FEWEST_ROWS = 10_000
#: On wider tables, such as spectra, embeddings and words, the linear model is the one to beat.
_MOST_COLUMNS = 256


def _tree_rows(task: Task) -> int:
    return _MOST_CELLS // (
        task.intakes[0].empty_row().shape[1] * (task.n_classes if task.n_classes > 2 else 1)
    )


class PlainTrees(DomainAdapter):
    """LightGBM on the labelled rows."""

    _needs = Needs(sees_target=False, takes_codes=True)

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return {}

    def _solve(self, task: Task) -> Solution:
        source, target = task.sides
        drawn = source.draw(_tree_rows(task))
        rows = [
            gather_rows(source.rows, drawn),
            *([gather_rows(target.rows, task.known)] * bool(len(task.known))),
        ]
        labels = np.r_[source.labels[drawn], target.labels[task.known]]
        categories = category_columns(task.intakes[0].plan)
        trees = fit_trees(stack_rows(rows), labels, task.n_classes, categories=categories)
        return Solution(chain(trees, Softmax()))


def unadapted_classifiers(task: Task) -> dict[str, tuple[DomainAdapter, Task]]:
    """By name, each with the task to fit it on."""
    rivals: dict[str, tuple[DomainAdapter, Task]] = {SOURCE_ONLY: (SourceOnly(), _without_target_words(task))}
    is_narrow = task.intakes[0].empty_row().shape[1] <= _MOST_COLUMNS
    if is_narrow and _tree_rows(task) >= min(len(task.source_labels), _FEWEST_ROWS):
        rivals[TREES] = PlainTrees(), task
    return rivals


def _without_target_words(task: Task) -> Task:
    """No adaptation means a vocabulary from the source alone, so text that has no encoder is read again."""
    plan = task.intakes[0].plan
    if not (plan and plan.text) or plan.encoded or any(each.table is None for each in task.each):
        return task
    return SourceOnly().read(replace(task.with_rows({each.id: each.table for each in task.each}), intakes=()))
