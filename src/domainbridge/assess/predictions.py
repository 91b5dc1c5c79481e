"""All that the checks ask of a model: its predictions for a task's rows, and a refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from domainbridge.data.arguments import map_domains, task_from_arguments
from domainbridge.data.outcome import UNLABELLED, Classes
from domainbridge.data.task import Domain, Task
from domainbridge.encode.intake import read_task
from domainbridge.errors import InputError
from domainbridge.methods.base import DomainAdapter
from domainbridge.numerics.arrays import Array, Rows, namespace, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.selection import gather_rows


@dataclass(frozen=True)
class Predictions:
    """For each target row, the number of its predicted class and that class's probability."""

    codes: Array
    confidence: Array

    @classmethod
    def of(cls, probabilities: Rows) -> Predictions:
        def top(chunk: Rows) -> Rows:
            xp = namespace(chunk)
            return xp.stack([xp.astype(xp.argmax(chunk, axis=1), chunk.dtype), xp.max(chunk, axis=1)], axis=1)

        both = to_numpy(map_rows(top, probabilities))
        return cls(both[:, 0].astype(np.int64), both[:, 1])


def with_target(task: Task) -> Task:
    if not task.has_target:
        raise InputError("there are no target rows; pass X_target, or sample_domain with negative values")
    return task


def model_task(model: Any, X: Any, y: Any, X_target: Any, y_target: Any, sample_domain: Any) -> Task:
    """The task that `model` was fitted on, read and coded as the model does."""
    if not isinstance(model, DomainAdapter):
        raise InputError(
            f"model must be one of domainbridge's estimators, not a {type(model).__name__}; of a search "
            "pass best_estimator_, and of a Pipeline the last step with the rows that it receives"
        )
    check_is_fitted(model)
    task = task_from_arguments(X, y, X_target, y_target, sample_domain, model.outcome_, model.target_labels)
    return read_task(with_target(task), *model.intakes_)


def refit(model: DomainAdapter, task: Task) -> DomainAdapter:
    """A copy of `model`, fitted on those of the task's classes that still have a labelled row."""
    kept, codes = np.unique(task.labels), np.full(task.n_classes + 1, UNLABELLED)
    codes[kept] = np.arange(len(kept))
    sources, targets = (
        tuple(replace(each, labels=codes[each.labels]) for each in side)
        for side in (task.sources, task.targets)
    )
    outcome = Classes(task.outcome.names[kept])
    return clone(model).fit_task(
        replace(task, sources=sources, targets=targets, outcome=outcome), digest=False
    )


def ids_of(task: Task, side: Domain) -> Array:
    """The domain id of each row of one of the task's `sides`."""
    members = task.targets if side.id < 0 else task.sources
    return np.repeat([each.id for each in members], [len(each.labels) for each in members])


def outputs(task: Task, model: DomainAdapter, side: Domain, indices: Array, *, head: bool = True) -> Rows:
    """The model's probabilities for some rows or, without its `head`, what its classifier sees of them."""
    stand_in = next(key for key in model.heads_ if (key < 0) == (side.id < 0))

    def run(rows: Rows, asked: int) -> Rows:
        return map_rows(model.row_map(asked if asked in model.heads_ else stand_in, head=head), rows)

    return map_domains(run, gather_rows(side.rows, indices), ids_of(task, side)[indices])


def predict_target(task: Task, model: DomainAdapter) -> Predictions:
    """The model's predictions for the target, numbered by the task's classes."""
    each = [Predictions.of(map_rows(model.row_map(target.id), target.rows)) for target in task.targets]
    codes = task.outcome.code(model.classes_)[np.concatenate([part.codes for part in each])]
    return Predictions(codes, np.concatenate([part.confidence for part in each]))
