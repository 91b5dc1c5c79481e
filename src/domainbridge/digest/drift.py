"""Drift: how far a table's columns and predictions are from a profile's, by effect size.

A change counts if sampling cannot explain it, and is an alarm only if it is also large. So a small batch raises
none by chance, and a huge one none over a trifle.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.profile import ALL_COLUMNS, Profile, Shares, sample_size
from domainbridge.encode.intake import Intake
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.selection import sample_rows

#: The largest drift that is no alarm. It is what a shift of a quarter of a standard deviation gives.
TOLERANCE = 0.1
#: The chance that sampling alone moves any column, and that it moves the predictions.
_FALSE_ALARMS = 0.005
_MOST_MOVED = 10
#: A category's change, when most of it is in the rows without a known value.
UNKNOWN_VALUES = "more often missing or unknown"


@dataclass(frozen=True)
class MovedColumn:
    name: str
    #: From 0 (alike) to 1 (no overlap): the Kolmogorov-Smirnov distance, or a category's total variation.
    distance: float
    #: How the new rows differ, such as "higher" or "more often missing".
    change: str


@dataclass(frozen=True)
class Drift:
    #: The columns that moved more than sampling explains, the farthest first; ten at most.
    columns: list[MovedColumn]
    #: How far the mean prediction moved, on the columns' scale; 0 if sampling explains it.
    predictions: float
    #: The output that moved most.
    output: int

    @property
    def size(self) -> float:
        return max([self.predictions, *(column.distance for column in self.columns)])


def measure_drift(profile: Profile, shares: Shares, intake: Intake, n_classes: int) -> Drift:
    """How the rows that `shares` counts differ from the profile's. A quantity has no classes."""
    old = profile.shares
    if n_classes:
        middle = (old.outputs + shares.outputs) / 2
        gaps, spreads = shares.outputs - old.outputs, np.sqrt(middle * (1 - middle).clip(0))
    else:
        variances = [each.squares[:1] - each.outputs[:1] ** 2 for each in (old, shares)]
        gaps, spreads = shares.outputs[:1] - old.outputs[:1], np.sqrt(np.maximum(*variances).clip(0))
    # Cohen's d. Half of it is the gap between two shares near one half.
    effects = np.abs(gaps) / np.maximum(spreads, 1e-6 * np.abs(old.outputs[: len(gaps)]) + 1e-30)
    noise = -ndtri(_FALSE_ALARMS / 2 / len(gaps)) * np.sqrt(_variance(old, shares))
    moved = min(effects.max() / 2, 1.0) if effects.max() > noise else 0.0
    return Drift(_moved(profile, shares, Blocks(intake)), float(moved), int(effects.argmax()))


def moved_columns(source: Rows, target: Rows, intake: Intake) -> list[MovedColumn]:
    """The columns that differ between two tables as read, the farthest first."""
    source, target = (sample_rows(rows, sample_size(rows)) for rows in (source, target))
    nothing, blocks = np.empty((1, 0)), Blocks(intake)
    profile = Profile.of(source, nothing, blocks)
    return _moved(profile, profile.bins.count(target, nothing), blocks)


def _variance(old: Shares, new: Shares) -> float:
    """Of a difference of means, for values of variance one."""
    return 1 / old.sampled + 1 / new.sampled


def _moved(profile: Profile, new: Shares, blocks: Blocks) -> list[MovedColumn]:
    # By the Dvoretzky-Kiefer-Wolfowitz inequality, a gap between shares has tails of exp(-2 gap^2 / variance).
    surprise = np.log(2 * (blocks.n_numbers + len(blocks.categories) + 1) / _FALSE_ALARMS)
    found = [
        *_numbers(profile, new, blocks, surprise),
        *_categories(profile, new, blocks, surprise),
        *_groups(profile, new, blocks),
    ]
    return sorted(found, key=lambda column: -column.distance)[:_MOST_MOVED]


def _numbers(profile: Profile, new: Shares, blocks: Blocks, surprise: float) -> Iterator[MovedColumn]:
    old, own = profile.shares, profile.bins.places < blocks.n_numbers
    present = 1 - old.missing[own], 1 - new.missing[own]
    before, after = (
        each.above[:, own] / np.maximum(share, 1e-6) for each, share in zip((old, new), present, strict=True)
    )
    gaps, missing = (after - before) * np.minimum(*present), present[0] - present[1]
    up, down = gaps.max(axis=0, initial=0), -gaps.min(axis=0, initial=0)
    distances = np.maximum(np.maximum(up, down), np.abs(missing))
    farthest = np.argsort(-distances, kind="stable")[:_MOST_MOVED]
    farthest = farthest[distances[farthest] > np.sqrt(surprise / 2 * _variance(old, new))]
    for at, name in zip(farthest, blocks.names(profile.bins.places[farthest]), strict=True):
        if abs(missing[at]) == distances[at]:
            change = (
                "less often missing"
                if missing[at] < 0
                else "more often missing"
                if present[1][at] > 1e-6
                else "empty"
            )
        elif min(up[at], down[at]) > distances[at] / 2:
            change = "more spread out" if gaps[:, at].argmax() > gaps[:, at].argmin() else "less spread out"
        else:
            change = "higher" if up[at] > down[at] else "lower"
        yield MovedColumn(name, float(distances[at]), change)


def _categories(profile: Profile, new: Shares, blocks: Blocks, surprise: float) -> Iterator[MovedColumn]:
    values = profile.bins.values
    ends = np.cumsum([len(codes) + 2 for codes in values.values()], dtype=np.intp)
    each = np.split(new.values - profile.shares.values, ends)
    for name, gaps in zip(blocks.names(np.array(list(values))), each, strict=False):
        distance = float(np.abs(gaps).sum() / 2)
        # Total variation is the largest gap over all sets of bins.
        n_sets = np.count_nonzero(gaps) - 1
        if distance > np.sqrt((surprise + n_sets * np.log(2)) / 2 * _variance(profile.shares, new)):
            yield MovedColumn(
                name, distance, UNKNOWN_VALUES if gaps[-1] > distance / 2 else "another mix of values"
            )


def _groups(profile: Profile, new: Shares, blocks: Blocks) -> Iterator[MovedColumn]:
    """Many features can each move a little: the root mean square of their effects, a linear-kernel MMD."""
    old, middle = profile.shares, len(profile.shares.above) // 2
    for (name, positions), freedom in zip(profile.bins.groups(blocks).items(), profile.freedom, strict=True):
        before, after = old.above[middle, positions], new.above[middle, positions]
        pooled: Array = (old.sampled * before + new.sampled * after) / (old.sampled + new.sampled)
        squared = np.square(after - before).sum() / max((pooled * (1 - pooled)).sum(), 1e-12)
        # Without drift it is the variance times a chi-squared over its degrees of freedom.
        if squared > (noise := _variance(old, new)) * (1 + 9 / np.sqrt(freedom)):
            change = "moved" if name == ALL_COLUMNS else "other content"
            yield MovedColumn(name, float(min(np.sqrt(squared - noise), 1)), change)
