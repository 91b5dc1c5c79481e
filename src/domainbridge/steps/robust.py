"""Scaling that a few wild cells, such as -999 for "not measured", do not disturb."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, like, namespace
from domainbridge.numerics.maps import Chain, chain
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import FillMissing, Standardise

#: The fences stand this many times as far from the median as nine tenths of the other values do.
#: For a Gaussian that is 6.6 standard deviations.
_REACH = 4
#: Fences rest on means of this many values. Among curves that do not cross, a plain median is one of the curves.
_AVERAGED = 4


@saveable("clip", "low", "high")
class Clip:
    """Keep each column between its fences. Gaps stay."""

    low: Array
    high: Array

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)
        return xp.minimum(xp.maximum(rows, like(self.low, rows)), like(self.high, rows))


def fit_fences(sample: Array) -> Clip:
    """Fences around each column of a dense sample. A column that is nearly constant or empty there has none.

    Values at the median do not count, so indicators and counts that are mostly zero keep their range.
    """
    columns = np.sort(sample.T.copy(), axis=1)
    present = np.count_nonzero(~np.isnan(columns), axis=1)
    median = np.nan_to_num(_mean_up_to(columns, np.minimum(present // 2 + 1, present - 1)))
    median = np.where(is_used := present >= min(_AVERAGED, len(sample)), median, 0)
    distances = np.sort(np.abs(columns - median[:, None]), axis=1)
    ties = np.count_nonzero(distances == 0, axis=1)
    usual = _mean_up_to(distances, ties + (present - ties - 1) * 9 // 10, ties)
    is_used &= (usual > 0) & (present - ties >= min(_AVERAGED, len(sample) // 8))
    reach = np.where(is_used, _REACH * usual, np.inf)
    return Clip(median - reach, median + reach)


def _mean_up_to(ordered: Array, last: Array, first: Array | int = 0) -> Array:
    """An order statistic of each sorted row, averaged with a few before it. Equal values give exactly that value."""
    places = np.maximum(last - np.arange(_AVERAGED)[:, None], first).clip(0, ordered.shape[1] - 1)
    values = np.take_along_axis(ordered, places.T, axis=1)
    return values[:, 0] + (values - values[:, :1]).mean(axis=1)


def fit_robust_scaler(sample: Array) -> Chain:
    """`Clip`, `FillMissing` and `Standardise`: winsorised z-scores, with gaps and constant columns at zero."""
    fences = fit_fences(sample)
    clipped = fences(sample).astype(np.float64)
    count = np.maximum(np.count_nonzero(~np.isnan(clipped), axis=0), 1)
    mean = np.nansum(clipped, axis=0) / count
    spread = np.sqrt(np.nansum((clipped - mean) ** 2, axis=0) / count)
    varies = np.isfinite(fences.high) & (spread > 0)
    mean = mean * varies
    return chain(fences, FillMissing(mean), Standardise(mean, varies / np.where(varies, spread, 1)))
