"""Finding the target's columns that are in other units: a gain and an offset that class shares cannot mimic."""

from __future__ import annotations

import numpy as np

from domainbridge.encode.statistics import column_statistics
from domainbridge.methods.auto.encoding import QUANTILE_ROWS
from domainbridge.methods.auto.quantification import nearest_mixture
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.selection import sample_rows
from domainbridge.steps.columns import Densify, Standardise
from domainbridge.steps.robust import fit_fences

#: A column has a peak for each class if they explain this much of its variance, and its kurtosis is this low.
_LEAST_EXPLAINED, _MOST_KURTOSIS = 0.6, 2.4


def unit_conversion(source: SourceSample, target: Array, factor: float) -> RowMap:
    """Give the source's mean and spread to a column that is off by `factor`, or whose peaks have all moved.

    Off means so many deviations from every class's mean, or so many times as wide or narrow as any mixture.
    """
    if source.is_text or len(target) < 3 * LEAST_ROWS or not np.isfinite(factor):
        return IDENTITY
    samples = [sample_rows(rows, QUANTILE_ROWS) for rows in (source.pooled.rows, target)]
    is_measured = _is_measured(samples[0]) & _is_measured(samples[1])
    is_measured[source.categories] = False
    if not len(columns := np.flatnonzero(is_measured)):
        return IDENTITY
    ours, theirs = (
        fit_fences(sample[:, columns])(rows[:, columns])
        for sample, rows in zip(samples, (source.pooled.rows, target), strict=True)
    )
    before, after = column_statistics(ours, IDENTITY), column_statistics(theirs, IDENTITY)
    spread, spread_after = np.sqrt(np.array([before.variance, after.variance]) + 1e-60)
    offset, gain = (after.mean - before.mean) / spread, spread_after / spread
    scores, sizes = np.nan_to_num((ours - before.mean) / spread), source.members.sum(axis=0)
    means = source.members.T @ scores / sizes[:, None]
    narrowest = np.sqrt((source.members.T @ scores**2 / sizes[:, None] - means**2).clip(0)).min(axis=0)
    beyond = np.maximum(offset - means.max(axis=0), means.min(axis=0) - offset)
    # A class that the source lacks widens a column too, but leaves its densest part nearly as it was.
    if (is_wider := gain > factor).any():
        widths = [_densest_width(rows[:, is_wider]) for rows in (ours, theirs)]
        is_wider[is_wider.copy()] = widths[1] >= np.sqrt(1.5 * factor) * widths[0]
    is_other = (beyond > factor) | is_wider | (gain * factor < narrowest)
    target_scores = np.nan_to_num((theirs - before.mean) / spread)
    # In a wide table no one column decides.
    if len(peaked := np.flatnonzero(_has_peaks(scores, source.members) & ~is_other)) <= LEAST_ROWS:
        for at in peaked:
            is_other[at] = _have_peaks_moved(scores[:, at], source.members, target_scores[:, at], factor)
    if not is_other.any() and means.any():
        # The same may hold along the line between the classes, and then the whole table has an offset.
        axis = np.linalg.svd(means, full_matrices=False)[2][0]
        along, moved = (each @ axis / (scores @ axis).std() for each in (scores, target_scores))
        if _has_peaks(along[:, None], source.members)[0] and _have_peaks_moved(
            along, source.members, moved, factor
        ):
            is_other, gain = ~is_other, np.ones_like(gain)
    if not is_other.any():
        return IDENTITY
    centre, scale = np.zeros(target.shape[1]), np.ones(target.shape[1])
    centre[columns[is_other]] = (after.mean - gain * before.mean)[is_other]
    scale[columns[is_other]] = 1 / gain[is_other]
    return chain(Densify(), Standardise(centre, scale))


def _is_measured(rows: Array) -> Array:
    """The columns of many values. Among those that are mostly ties, such as counts, spread is only frequency."""
    ordered = np.sort(rows.T.copy(), axis=1)
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    ties = np.count_nonzero(ordered == ordered[np.arange(len(present)), present // 2, None], axis=1)
    return (np.count_nonzero(np.diff(ordered) > 0, axis=1) >= LEAST_ROWS) & (2 * ties < present)


def _densest_width(rows: Array) -> Array:
    """For each column, the length of the shortest interval that holds a fifth of its values."""
    quantiles = np.nanquantile(sample_rows(rows, QUANTILE_ROWS), np.linspace(0, 1, 11), axis=0)
    return (quantiles[2:] - quantiles[:-2]).min(axis=0)


def _has_peaks(scores: Array, members: Array) -> Array:
    """For each standardised column."""
    explained = (np.square(members.T @ scores) / members.sum(axis=0)[:, None]).sum(axis=0) / len(scores)
    return (explained > _LEAST_EXPLAINED) & (np.square(np.square(scores)).mean(axis=0) < _MOST_KURTOSIS)


def _have_peaks_moved(source: Array, members: Array, target: Array, factor: float) -> bool:
    """Whether a mixture of the classes matches the target's distribution far better once that is standardised."""
    edges = np.linspace(-3, 3, 49)
    curves = (source <= edges[:, None]) @ members / members.sum(axis=0)

    def distance(values: Array, shares: Array | None) -> float:
        found = (values <= edges[:, None]).mean(axis=1)
        shares = nearest_mixture(curves.T, found) if shares is None else shares
        return float(np.abs(curves @ shares - found).max())

    noise = np.sqrt(1 / len(source) + 1 / len(target))
    aligned = distance((target - target.mean()) / (target.std() + 1e-30), members.mean(axis=0))
    return bool(distance(target, None) > max(2 * aligned, noise) and aligned < factor * noise / 2)
