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


@saveable("clip", "low", "high")
class Clip:
    """Keep each column between its fences. Gaps stay."""

    low: Array
    high: Array

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)
        return xp.minimum(xp.maximum(rows, like(self.low, rows)), like(self.high, rows))


def fit_fences(sample: Array) -> Clip:
    """Fences around each column of a dense sample. A column that is constant or empty there has none.

    Values at the median do not count, so indicators and counts that are mostly zero keep their range.
    """
    columns, each = np.sort(sample.T.copy(), axis=1), np.arange(sample.shape[1])
    present = np.count_nonzero(~np.isnan(columns), axis=1)
    median = np.nan_to_num(columns[each, present // 2])
    distances = np.sort(np.abs(columns - median[:, None]), axis=1)
    ties = np.count_nonzero(distances == 0, axis=1)
    usual = distances[each, (ties + (present - ties - 1) * 9 // 10).clip(0)]
    reach = np.where(usual > 0, _REACH * usual, np.inf)
    return Clip(median - reach, median + reach)


def fit_robust_scaler(sample: Array) -> Chain:
    """`Clip`, `FillMissing` and `Standardise`: winsorised z-scores, with gaps and constant columns at zero."""
    fences = fit_fences(sample)
    clipped = fences(sample).astype(np.float64)
    count = np.maximum(np.count_nonzero(~np.isnan(clipped), axis=0), 1)
    mean = np.nansum(clipped, axis=0) / count
    spread = np.sqrt(np.nansum((clipped - mean) ** 2, axis=0) / count)
    varies = np.isfinite(fences.high) & (spread > 0)
    return chain(fences, FillMissing(mean), Standardise(mean, varies / np.where(varies, spread, 1)))
