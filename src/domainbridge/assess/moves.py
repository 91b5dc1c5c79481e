"""Columns that moved between the domains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.assess.sample import Sample
from domainbridge.encode.intake import Intake
from domainbridge.encode.statistics import filled_counts
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.selection import sample_rows

_MOST_MOVED = 10
_CUTS = np.array([0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98])


@dataclass(frozen=True)
class MovedColumn:
    name: str
    #: From 0 (alike) to 1 (no overlap): the largest gap between the shares of rows below a value, or missing.
    distance: float
    #: How the target differs, such as "higher" or "more often missing".
    change: str


def _gaps(source: Rows, target: Rows) -> tuple[Array, Array]:
    """For each feature, how much larger a share of the target is above some value, and is missing."""
    if source.shape[1] > WIDE:
        above = filled_counts(target) / target.shape[0] - filled_counts(source) / source.shape[0]
        return above, np.zeros_like(above)
    sides = to_numpy(source), to_numpy(target)
    ordered = np.sort(np.vstack([sample_rows(side, 50) for side in sides]), axis=0)
    cuts = np.take_along_axis(
        ordered, (_CUTS[:, None] * (~np.isnan(ordered)).sum(axis=0)).astype(int), axis=0
    )
    present = [len(side) - np.isnan(side).sum(axis=0, dtype=np.int16) for side in sides]
    ours, theirs = (
        np.array([(side > cut).sum(axis=0, dtype=np.int16) for cut in cuts]) / np.maximum(count, 1)
        for side, count in zip(sides, present, strict=True)
    )
    shares = [count / len(side) for side, count in zip(sides, present, strict=True)]
    gaps = (theirs - ours) * np.minimum(*shares)
    return gaps[np.abs(gaps).argmax(axis=0), np.arange(gaps.shape[1])], shares[0] - shares[1]


def moved_columns(sample: Sample, intake: Intake) -> list[MovedColumn]:
    """The columns that moved most, of those that moved more than sampling explains."""
    above, missing = _gaps(sample.source, sample.target)
    distances = np.maximum(np.abs(above), np.abs(missing))
    # The Kolmogorov-Smirnov bound, at 1% for all features together.
    noise = np.sqrt(np.log(200 * len(above)) / 2 * (1 / sample.n_source + 1 / sample.target.shape[0]))
    n_numbers = len(intake.plan.numbers) if intake.plan else len(above)
    moved: dict[str, MovedColumn] = {}
    for feature in np.argsort(-distances, kind="stable")[: min(10 * _MOST_MOVED, (distances > noise).sum())]:
        if feature >= n_numbers:
            change = "another mix of values"
        elif abs(missing[feature]) >= abs(above[feature]):
            change = "more often missing" if missing[feature] > 0 else "less often missing"
        else:
            change = "higher" if above[feature] > 0 else "lower"
        name = intake.column_name(feature)
        moved.setdefault(name, MovedColumn(name, float(distances[feature]), change))
        if len(moved) == _MOST_MOVED:
            break
    return list(moved.values())
