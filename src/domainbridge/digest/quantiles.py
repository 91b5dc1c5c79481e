"""Quantiles that are no row's value: each is the middle of a group of ten."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS

#: The places in a sorted group that are averaged. A plain mean would give a wild value away.
_MIDDLE = range(3, LEAST_ROWS - 3)


def group_quantiles(rows: Array, levels: Array) -> Array:
    """For each level and column, a trimmed mean of ten sorted values. NaN for a column with fewer than ten.

    Two levels have the same group or separate ones, so that no difference isolates a value.
    """
    ordered = np.sort(np.ascontiguousarray(rows.T), axis=1)
    present = len(rows) - np.isnan(ordered).sum(axis=1, keepdims=True)
    n_groups = np.maximum(present // LEAST_ROWS, 1)
    group = np.minimum((levels * n_groups).astype(np.intp), n_groups - 1)
    starts = group * np.maximum(present - LEAST_ROWS, 0) // np.maximum(n_groups - 1, 1)
    middle = [np.take_along_axis(ordered, np.minimum(starts + at, len(rows) - 1), axis=1) for at in _MIDDLE]
    # Around the first value, so that equal values give exactly that value.
    means = middle[0] + np.mean([part - middle[0] for part in middle], axis=0)
    return np.where(present >= LEAST_ROWS, means, np.nan).T
