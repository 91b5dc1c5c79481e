"""`sample_weight`, for the methods that take it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from domainbridge.data.arguments import as_domain_ids, task_from_arguments
from domainbridge.data.pairing import in_step
from domainbridge.data.task import SOURCE, Task
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.numerics.arrays import Array, to_numpy


class WeightedAdapter(Adapter):
    """An `Adapter` whose solver heeds the `weights` of its sources."""

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from labelled source rows and from target rows with few labels or none.

        Parameters
        ----------
        X, y, X_target, y_target, sample_domain
            As for every method.
        sample_weight : array of shape (n_rows,), optional
            A weight of 0 or more for each row of `X`. Only their ratios count, and only on source rows.
        """
        self._check_parameters()
        X, y, sample_weight, sample_domain = in_step(
            X, y=y, sample_weight=sample_weight, sample_domain=sample_domain
        )
        task = task_from_arguments(X, y, X_target, y_target, sample_domain, self._outcome, self.target_labels)
        return self.fit_task(task if sample_weight is None else _weighted(task, sample_weight, sample_domain))


def _weighted(task: Task, sample_weight: Any, sample_domain: Any) -> Task:
    count = sum(len(each.labels) for each in (task.sources if sample_domain is None else task.each))
    ids = as_domain_ids(SOURCE if sample_domain is None else sample_domain, count)
    weights = _as_weights(sample_weight, ids >= 0)
    weights = weights / weights[ids >= 0].mean()
    return replace(
        task, sources=tuple(replace(each, weights=weights[ids == each.id]) for each in task.sources)
    )


def _as_weights(given: Any, is_source: Array) -> Array:
    try:
        weights = to_numpy(given).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape not in ((), is_source.shape):
        raise InputError(
            f"sample_weight must hold one number for each of {len(is_source)} rows; its shape is {weights.shape}"
        )
    weights = np.where(is_source, weights, 0)
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"sample_weight of row {wrong.argmax() + 1} is {weights[wrong][0]}; weights must be 0 or more"
        )
    if not weights.any():
        raise InputError("every source row has a sample_weight of zero, so there is nothing to learn from")
    return weights
