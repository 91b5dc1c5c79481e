"""Refitting a model on its own pseudo-labels for the target."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, Answer, SolverResult

ALTERNATING = "labels alternate between two answers"
# Fewer pseudo-labels than this never showed that the target has a class.
_FEWEST_ROWS = 5


def iterate_pseudo_labels(
    refit: Callable[[Array], Answer],
    relabel: Callable[[Answer, int], Array],
    known: Array,
    *,
    start: Array | None = None,
    max_iter: int,
) -> SolverResult[Answer]:
    """Alternate ``refit(labels)`` and ``relabel(model, round)`` until a full set of labels repeats.

    A label of -1 means none. Those in `known` never change. The last model is returned, and the history
    holds the share of labels that changed in each round.
    """

    def settled(pseudo_labels: Array) -> Array:
        return np.where(known >= 0, known, pseudo_labels)

    labels = previous = known if start is None else settled(start)
    history, reason, seen = [], OUT_OF_ROUNDS, _common_classes(labels)
    for number in range(1, max_iter + 1):
        model = refit(labels)
        earlier, previous, labels = previous, labels, settled(relabel(model, number))
        history.append(float(np.mean(labels != previous)))
        seen |= _common_classes(labels)
        if (labels >= 0).all() and (not history[-1] or np.array_equal(labels, earlier)):
            reason = ALTERNATING if history[-1] else CONVERGED
            break
    if lost := len(seen - set(labels.tolist())):
        warnings.warn(
            f"{lost} of the classes lost all their target rows as the method refined its pseudo-labels. If the "
            "target does hold every class, label a few rows of each",
            stacklevel=2,
        )
    return SolverResult(model, tuple(history), reason)


def _common_classes(labels: Array) -> set[int]:
    return set(np.flatnonzero(np.bincount(labels[labels >= 0]) >= _FEWEST_ROWS).tolist())
