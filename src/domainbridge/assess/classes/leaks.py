"""Columns that give away the label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.blocks.boosting import category_columns
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.moments import class_sums, column_sums
from domainbridge.steps.columns import SparseColumns

_SUSPECTS = 24
_GIVES_AWAY = 0.93
#: A code's variance within the classes is below this share of its whole variance.
_CODE_NOISE = 0.02


@dataclass(frozen=True)
class Leak:
    name: str
    is_constant_in_target: bool


def _suspects(rows: Rows, labels: Array, n_classes: int) -> Array:
    """The features whose class means explain most of their variance."""
    if rows.shape[1] <= _SUSPECTS:
        return np.arange(rows.shape[1])
    if rows.shape[1] > WIDE:
        rows = SparseColumns(np.arange(rows.shape[1]))(rows).sign()
    else:
        rows = to_numpy(rows)
        lowest = np.nan_to_num(np.fmin.reduce(rows, axis=0))
        span = np.nan_to_num(np.fmax.reduce(rows, axis=0)) - lowest
        rows = np.fmax((rows - lowest) / np.where(span > 0, span, 1), -1)  # missing becomes -1
    counts, sums = class_sums(rows, labels, n_classes)
    common = sums.sum(axis=0) ** 2 / len(labels)
    between = (1 / np.maximum(counts, 1)) @ sums**2 - common
    return np.argsort(-between / (np.abs(column_sums(rows * rows) - common) + 0.01))[:_SUSPECTS]


def _purity(values: Array, labels: Array) -> float:
    """1 if sorting by the values gathers each class into one run, and 0 if it does no better than shuffling."""
    shuffled = np.random.default_rng(0).permutation(len(labels))  # or ties would keep a file's own sorting
    ordered = labels[shuffled][np.argsort(values[shuffled], kind="stable")]
    counts = np.bincount(labels)
    fewest = np.count_nonzero(counts) - 1
    spare = len(labels) - counts @ counts / len(labels) - fewest
    return float(1 - (np.count_nonzero(np.diff(ordered)) - fewest) / spare) if spare >= 15 else 0.0


def _is_code(values: Array, labels: Array) -> bool:
    """Whether the values hardly vary within a class, as no measurement does however strong it is."""
    values = np.nan_to_num(values.astype(np.float64), nan=np.nanmin(values, initial=0) - 1)
    means = np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)
    is_discrete = len(np.unique(values)) <= 2 * np.count_nonzero(np.bincount(labels))
    return bool(is_discrete or np.var(values - means[labels]) < _CODE_NOISE * np.var(values))


def leaking_columns(sample: Task) -> list[Leak]:
    """Columns that settle the label alone, and are a code for it or have nothing to say in the target."""
    intake, labels = sample.intakes[0], sample.source_labels
    suspects = _suspects(sample.source, labels, sample.n_classes)
    features = np.union1d(suspects, category_columns(intake.plan)).astype(np.intp)
    source, target = (to_numpy(side[:, features]).T for side in (sample.source, sample.target))
    purities = np.array([_purity(values, labels) for values in source])
    leaks = {}
    for at in np.flatnonzero(purities >= _GIVES_AWAY):
        name = intake.feature_columns[features[at]]
        is_constant = len(target[at]) >= 5 and len(np.unique(target[at])) == 1
        if _is_code(source[at], labels) or is_constant:
            leaks[name] = Leak(name, is_constant)
    return list(leaks.values())[:3]
