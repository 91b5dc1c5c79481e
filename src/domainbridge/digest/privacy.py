"""Which rows to leave out of a summary, so that it gives none away."""

from __future__ import annotations

import zlib

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows

#: Two summaries then differ by about ten rows or more.
_FEWEST_LEFT_OUT, _SHARE_LEFT_OUT = LEAST_ROWS // 2, 0.02
#: Rows coincide by chance only in this many columns at most, and if they are at most e^3 times rarer than most.
_FEW_COLUMNS, _CHANCE = 64, 3.0


def originals(rows: Rows) -> Array:
    """For each row, its own number or, if it is a copy, that of the first. Ten copies would fill a summary.

    Rows of a few common values, such as two flags and a region, are equal without being copies.
    """
    same = distinct_rows(rows)
    firsts = np.unique(same, return_index=True)[1]
    if len(firsts) == len(same) or rows.shape[1] > _FEW_COLUMNS:
        return firsts[same]
    codes = (pd.factorize(column, use_na_sentinel=False)[0] for column in to_numpy(rows[firsts]).T)
    surprise = sum(np.log(len(each) / np.bincount(each))[each] for each in codes)
    return np.where(
        np.asarray(surprise)[same] > np.log(len(firsts)) + _CHANCE, firsts[same], np.arange(len(same))
    )


def summarised_rows(rows: Rows, labels: Array) -> Array:
    """The numbers of all rows but a few, so that summaries of nearly the same rows do not differ by just one.

    Which few follows from every value and label.
    """
    values = rows.data if sparse.issparse(rows) else rows
    total = values.sum(dtype=np.float64)
    totals = [
        np.nansum(values, dtype=np.float64) if np.isnan(total) else total,
        np.nansum(labels.T * np.arange(len(labels)), dtype=np.float64),
    ]
    rng = np.random.default_rng([len(labels), zlib.crc32(np.array(totals).tobytes())])
    left_out = max(_FEWEST_LEFT_OUT, int(_SHARE_LEFT_OUT * len(labels)))
    return np.sort(rng.permutation(len(labels))[: max(len(labels) - left_out, LEAST_ROWS)])
