"""Finding the labels that are slips, such as -999 or a lost decimal point."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.data.task import Task
from domainbridge.numerics.arrays import Array
from domainbridge.steps.robust import fit_fences

#: Wild values are this many times as far from the median as any other. A long tail has no such gap.
_GAP = 3
#: They are at most this share of all, or one.
_MOST_SHARE = 0.05
_FEWEST_VALUES = 5
_CODES = (*(10**digits - 1 for digits in range(1, 10)), 99.9, 999.9, 9999.9)


def is_wild(values: Array, spread: float = 0) -> Array:
    """Which values stand alone, beyond the fences and far beyond all the others.

    A few values can stand apart by chance, so none counts that is within six of a known `spread`.
    """
    # A code for "not measured" is one slip, however many rows have it.
    if (is_code := np.isin(np.abs(values), _CODES)).any():
        kept = np.r_[values[~is_code], np.unique(values[is_code])]
        return np.isin(values, kept[_stand_alone(kept, spread)])
    return _stand_alone(values, spread)


def _stand_alone(values: Array, spread: float) -> Array:
    if len(values) < _FEWEST_VALUES:
        return np.zeros(len(values), bool)
    distances = np.abs(values - np.median(values))
    tail = np.sort(distances)[-max(1, int(_MOST_SHARE * len(values))) - 1 :]
    fences = fit_fences(
        np.minimum(distances, tail[0])[:, None] * np.sign(values - np.median(values))[:, None]
    )
    reach = max(float(fences.high[0] - fences.low[0]) / 2, 6 * spread)
    beyond = tail[1:][(tail[1:] > _GAP * tail[:-1]) & (tail[1:] > reach)]
    return distances >= beyond.min(initial=np.inf)


def is_slip(labels: Array, predictions: Array, spread: float) -> Array:
    """A label that is far from the others, but near its prediction, is none."""
    return is_wild(labels, spread) & (is_wild(labels - predictions) | np.isin(np.abs(labels), _CODES))


def usable_source_rows(task: Task) -> tuple[Array, Array]:
    """The numbers of the source rows to learn from, and of those left out for a wild label."""
    weights, count = task.source_weights, len(task.source_labels)
    rows = np.arange(count) if weights is None else np.flatnonzero(weights)
    wild = is_wild(task.source_labels[rows])
    return rows[~wild], rows[wild]


def without_wild_labels(task: Task) -> Task:
    """The task without such source rows, and with such target labels hidden. Each source is judged on its own."""
    sources = tuple(each.take(np.flatnonzero(~is_wild(each.labels))) for each in task.sources)
    wild = is_wild(task.target_labels[task.known], sources[0].labels.std())
    return replace(task.without_labels(task.known[wild]), sources=sources)
