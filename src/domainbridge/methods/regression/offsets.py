"""Telling an instrument's offset, or other units, from a target whose samples really differ."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from domainbridge.digest.quantiles import group_quantiles
from domainbridge.encode.preprocessing import own_share
from domainbridge.methods.regression import settings
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.moments import mean_row
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import Standardise
from domainbridge.steps.robust import Clip, fit_fences


def _percentiles(sample: Array) -> Array:
    """The 5th, 50th and 95th of each column, as means of several rows; NaN if it has under ten values."""
    return group_quantiles(sample, np.array([0.05, 0.5, 0.95]))


def _typical_sizes(sample: Array) -> Array:
    return np.fmax(_percentiles(np.abs(sample))[1], 1e-150)


def is_well_filled(sample: Array) -> Array:
    """Mark the columns that more than a few rows fill, with other values than the usual one."""
    glimpse = np.sort(sample[:: max(1, len(sample) // 64)], axis=0)
    unusual = np.count_nonzero((sample != glimpse[len(glimpse) // 2]) & ~np.isnan(sample), axis=0)
    return unusual >= min(LEAST_ROWS, max(1, len(sample) // 4))


def column_means(sample: Array) -> Array:
    """For a column that only a few rows fill, its usual value: a mean would give theirs away."""
    means = np.nansum(sample, axis=0) / np.maximum(np.count_nonzero(~np.isnan(sample), axis=0), 1)
    few = np.flatnonzero(~is_well_filled(sample))
    means[few] = np.nan_to_num(np.sort(sample[:, few], axis=0)[len(sample) // 2])
    return means


@saveable("ranges", "fences", "means", "middles", "spans", "sizes", "is_number")
class Ranges:
    """Where the source's values lie, column by column."""

    fences: Clip
    means: Array
    #: The middle and the length of the range that holds nine values in ten.
    middles: Array
    spans: Array
    sizes: Array
    is_number: Array

    @classmethod
    def of(cls, sample: Array, categories: Sequence[int]) -> Ranges:
        is_number = ~np.isin(np.arange(sample.shape[1]), categories)
        own, (low, _, high) = fit_fences(sample), _percentiles(sample)
        fences = Clip(np.where(is_number, own.low, -np.inf), np.where(is_number, own.high, np.inf))
        return cls(
            fences,
            column_means(fences(sample)),
            (low + high) / 2,
            high - low,
            _typical_sizes(sample),
            is_number,
        )

    def in_other_units(self, target: Array, n_numbers: int | None = None) -> tuple[Array, Standardise]:
        """Which columns no change of samples explains, and a map that gives those the source's range.

        Only the first `n_numbers` have units: the rest are codes, topics and an encoder's features.
        """
        low, _, high = _percentiles(target)
        spans, middles = high - low, (low + high) / 2
        # A fifth of the values at one end are a mark for "not measured", or a count's zeros: no range to go by.
        is_measured = (np.mean(target == low, axis=0) < 0.2) & (np.mean(target == high, axis=0) < 0.2)
        is_measured &= self.is_number & (self.spans > 0) & (len(target) >= LEAST_ROWS)
        is_measured[len(is_measured) if n_numbers is None else n_numbers :] = False
        is_apart = np.abs(middles - self.middles) > (spans + self.spans) / 2
        ratios = np.where(is_measured, spans / np.where(is_measured, self.spans, 1), 1)
        # A long tail can stretch a range alone. A unit also scales the values' typical size.
        sizes = _typical_sizes(target) / self.sizes
        is_scaled = np.minimum(ratios, 2 * sizes) > settings.OTHER_UNITS
        is_scaled |= np.maximum(ratios, sizes / 2) < 1 / settings.OTHER_UNITS
        # Several columns that have moved apart have moved together, which `View.belief` judges.
        is_apart &= np.count_nonzero(is_apart & is_measured) == 1 < np.count_nonzero(is_measured)
        other = is_measured & (is_scaled | is_apart)
        gains = np.where(other, 1 / ratios, 1)
        return other, Standardise(np.where(other, middles - self.middles / gains, 0), gains)

    def fences_for(self, target: Array) -> Clip:
        """The source's fences, widened by the move of each column, so that they do not cut an offset off."""
        if len(target) < LEAST_ROWS:  # Their medians would give the rows away.
            return Clip(np.full(target.shape[1], -np.inf), np.full(target.shape[1], np.inf))
        moves = np.nan_to_num(_percentiles(target)[1] - self.means)
        return Clip(self.fences.low + np.minimum(moves, 0), self.fences.high + np.maximum(moves, 0))

    def recentring(self, target: Array) -> Standardise:
        """A map that gives each column of numbers the source's mean."""
        moves = column_means(self.fences_for(target)(target) - self.means)
        return Standardise(moves * self.is_number, np.ones(len(moves)))


@saveable("ridge_view", "features", "predictor", "mean", "axes", "variances", "rest", "freedom", "count")
class View:
    """One set of features, a ridge regression on it, and how the source's rows vary in it."""

    features: RowMap
    predictor: Linear
    mean: Array
    #: The leading principal axes, as columns; the variance along each, and along any other, with the penalty.
    axes: Array
    variances: Array
    rest: float
    #: The mean squared Mahalanobis distance of a source row, and the number of those.
    freedom: float
    count: int

    def belief(self, features: Rows, variance: float) -> tuple[float, float]:
        """How far the move of the mean prediction from source to target is to be believed, and that move.

        Other samples move the mean along the axes on which samples vary. An instrument moves it along any, which
        makes a long Mahalanobis distance; its share of each axis is then the noise in the predicted move.
        A move that is large beside the labels' `variance` needs better evidence.
        """
        gap, count = mean_row(features) - self.mean, features.shape[0]
        along = gap @ self.axes
        distance = np.sum(along**2 / self.variances) + max(gap @ gap - along @ along, 0) / self.rest
        noise = max(distance / max(self.freedom, 1) - 1 / count - 1 / self.count, 0)
        move = float(gap @ self.predictor.matrix[:, 0])
        noise *= 1 + move**2 / variance
        doubt = noise / (noise + settings.LEVEL_SPREAD**2)
        return float(1 - doubt * own_share(count)), move
