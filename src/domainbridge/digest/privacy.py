"""Leaving rows out of a summary, so that two summaries of nearly the same rows do not give the difference away."""

from __future__ import annotations

import zlib

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS

_FEWEST_LEFT_OUT, _SHARE_LEFT_OUT = 3, 0.02


def summarised_rows(rows: Rows, labels: Array) -> Array:
    """The numbers of all rows but a few. Which few follows from every value and label, and so repeats."""
    values = rows.data if sparse.issparse(rows) else rows
    totals = [
        np.nansum(values, dtype=np.float64),
        np.nansum(labels.T * np.arange(len(labels)), dtype=np.float64),
    ]
    rng = np.random.default_rng([len(labels), zlib.crc32(np.array(totals).tobytes())])
    left_out = max(_FEWEST_LEFT_OUT, int(_SHARE_LEFT_OUT * len(labels)))
    return np.sort(rng.permutation(len(labels))[: max(len(labels) - left_out, LEAST_ROWS)])
