"""Columns that give away the label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.assess.sample import Sample
from domainbridge.encode.intake import Intake
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.moments import class_sums, column_sums
from domainbridge.steps.columns import SparseColumns

_SUSPECTS = 24
_GIVES_AWAY, _ORDINARY = 0.93, 0.7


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


def _candidates(sample: Sample, intake: Intake) -> list[tuple[str, Array, Array]]:
    """Names, with values in the source and the target. A category's indicators count as one column."""
    features = _suspects(sample.source, sample.source_labels, sample.n_classes)
    source, target = (to_numpy(side[:, features]).T for side in (sample.source, sample.target))
    found = [(intake.column_name(each), source[at], target[at]) for at, each in enumerate(features)]
    if intake.plan:
        start = len(intake.plan.numbers)
        for name, values in intake.plan.categories.items():
            levels, start = slice(start, start + len(values)), start + len(values)
            codes = np.arange(1, len(values) + 1)
            found.append((name, sample.source[:, levels] @ codes, sample.target[:, levels] @ codes))
    return found


def leaking_columns(sample: Sample, intake: Intake) -> list[Leak]:
    """Columns that settle the label alone: by being a code for it, or by standing far above all the others."""
    best: dict[str, tuple[float, Array, Array]] = {}
    for name, source, target in _candidates(sample, intake):
        purity = _purity(source, sample.source_labels)
        if name not in best or purity >= best[name][0]:
            best[name] = purity, source, target
    strong = [name for name, (purity, _, _) in best.items() if purity > _ORDINARY]
    stands_out = len(strong) <= 2 and len(best) > len(strong) + 1
    return [
        Leak(name, len(target) >= 5 and len(np.unique(target)) == 1)
        for name, (purity, source, target) in best.items()
        if purity >= _GIVES_AWAY and (stands_out or len(np.unique(source)) <= sample.n_classes + 1)
    ][:3]
