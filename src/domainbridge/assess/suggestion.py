"""Choosing the target rows most worth labelling."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.assess.predictions import (
    model_task,
    outputs,
)
from domainbridge.assess.sample import Sample, model_reader
from domainbridge.assess.second_opinion import SecondOpinion, aligned_products
from domainbridge.data.task import Task
from domainbridge.errors import InputError
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.rules import COUNT
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.threads import one_thread_pool

MOST_ROWS = 1000
_CANDIDATES = 2000
#: The share of pairs of rows that are near enough for one's label to say much about the other's.
_REACH = 0.3


def check_rows(rows: int) -> None:
    COUNT.check("rows", rows)
    if rows > MOST_ROWS:
        raise InputError(f"rows must be at most {MOST_ROWS:,}; label those first, and then ask for more")


def suggest(
    model: DomainAdapter,
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    rows: int = 20,
) -> Array:
    """The unlabelled target rows whose labels should help the model most.

    Each resembles many doubtful rows that no label speaks for yet; with two classes, they mirror the
    target as a whole. They are no random sample, so accuracy on them says nothing about the rest.

    Parameters
    ----------
    model : a fitted or loaded domainbridge estimator
    X, y, X_target, y_target, sample_domain
        As given to `fit`.
    rows : int
        How many to pick, at most 1,000. Fewer come back if fewer are unlabelled.

    Returns
    -------
    ndarray of int
        Positions among the target's rows, from 0, the most useful first.
    """
    check_rows(rows)
    task = model_task(model, X, y, X_target, y_target, sample_domain)
    return task.positions(suggest_rows(task, model, rows))


@one_thread_pool()
def suggest_rows(task: Task, model: DomainAdapter, rows: int) -> Array:
    """As `suggest`, for a task that has been read."""
    if not len(task.unknown):
        raise InputError("every target row already has a label, so there is none to suggest")
    sample = Sample.of(task, model_reader(task, model), _CANDIDATES)
    n_known = len(sample.labels) - sample.n_source
    similarity = _similarity(aligned_products(sample)[sample.n_source :, sample.n_source :])
    if sample.n_classes == 2:  # Here most mistakes come from wrong class shares, which typical rows reveal.
        return sample.asked[herd(similarity, rows, n_known) - n_known]
    probabilities = outputs(task, model, task.sides[1], sample.asked)
    classes = np.concatenate([sample.labels[sample.n_source :], probabilities.argmax(axis=1)])
    similarity *= classes[:, None] == classes  # A label speaks only for rows that are put in the same class.
    covered = similarity[:n_known, n_known:].max(axis=0, initial=0)
    doubt = _doubt(probabilities, SecondOpinion(sample).probabilities)
    return sample.asked[cover(similarity[n_known:, n_known:], doubt, covered, rows)]


def _doubt(model: Array, second: Array) -> Array:
    """From 0, where both classifiers are sure of the model's class, to 1, where both prefer another."""
    both, chosen = (model + second) / 2, (np.arange(len(model)), model.argmax(axis=1))
    own = both[chosen]
    both[chosen] = 0
    return (1 - own + both.max(axis=1)) / 2 + 1e-4


def _similarity(gram: Array) -> Array:
    """A Gaussian kernel from inner products."""
    lengths = gram.diagonal()
    distances = np.maximum(lengths[:, None] + lengths - 2 * gram, 0)
    return np.exp(distances / -max(float(np.quantile(distances[::5], _REACH)), 1e-3))


def cover(similarity: Array, weights: Array, covered: Array, count: int) -> Array:
    """Greedily, the rows that most raise the weighted sum of each row's similarity to its nearest chosen one."""

    def gains_from(rows: Array, level: Array) -> Array:
        return (weights[rows] @ np.maximum(similarity[rows] - level[rows, None], 0)).astype(np.float64)

    gains, chosen = gains_from(np.arange(len(weights)), covered), list[int]()
    for _ in range(min(count, len(weights))):
        chosen.append(best := int(gains.argmax()))
        raised = np.maximum(covered, similarity[best])
        changed = np.flatnonzero(raised > covered)
        gains += gains_from(changed, raised) - gains_from(changed, covered)
        gains[best], covered = -np.inf, raised
    return np.array(chosen)


def herd(similarity: Array, count: int, n_known: int) -> Array:
    """Greedily, the rows that bring the labelled ones' distribution nearest to that of all rows."""
    typical, near_chosen = similarity.mean(axis=0), similarity[:n_known].sum(axis=0)
    chosen = list(range(n_known))
    for _ in range(min(count, len(similarity) - n_known)):
        gains = typical - near_chosen / (len(chosen) + 1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        near_chosen += similarity[chosen[-1]]
    return np.array(chosen[n_known:])
