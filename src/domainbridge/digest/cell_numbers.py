"""The numeric columns of cells of rows: each cell's means and spreads, and the covariance that all share."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.digest.marginals import Marginals
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.range_finder import leading_span
from domainbridge.numerics.saveable import saveable

_MOST_AXES, _MOST_AXIS_ENTRIES = 128, 2**19
#: With as many axes as rows, their span would show whether a given row was among them.
_ROWS_AN_AXIS = 4


def _sums(values: Array, cells: Array) -> Array:
    return sparse.csc_array((np.ones(len(cells), np.float32), cells, np.arange(len(cells) + 1))) @ values


def _centred_noise(cells: Array, width: int, rng: np.random.Generator) -> Array:
    """Standard normal values that add up to zero in each cell, as residuals do."""
    noise, counts = rng.standard_normal((len(cells), width), np.float32), np.bincount(cells)[:, None]
    noise -= (_sums(noise, cells) / counts).astype(np.float32)[cells]
    return noise / np.sqrt(1 - len(counts) / len(cells), dtype=np.float32)


def _axes(residuals: Array, *, keep_last: bool) -> Array:
    """Rows whose products give the covariance, or its leading part and all of it with the last column."""
    count, width = residuals.shape
    rank = max(2, min(_MOST_AXES, _MOST_AXIS_ENTRIES // width, count // _ROWS_AN_AXIS))
    if width > rank:
        scores = residuals @ leading_span(residuals, rank - keep_last)
        residuals = np.linalg.qr(np.c_[scores, residuals[:, width - keep_last :]])[0].T @ residuals
    return (np.linalg.qr(residuals, mode="r") / np.sqrt(count)).astype(np.float32)


@saveable("cell_numbers", "marginals", "means", "spreads", "gaps", "axes", "noise")
class CellNumbers:
    """All on the normal scale of `marginals`. The first three arrays have a row for each cell."""

    marginals: Marginals
    means: Array
    #: As a power of two of the column's usual spread. Exact, it would give away a cell's one odd row.
    spreads: Array
    #: The share of values that are missing, in percent.
    gaps: Array
    axes: Array
    #: Each column's spread that the axes leave over.
    noise: Array

    @classmethod
    def of(cls, marginals: Marginals, normal: Array, cells: Array, *, last_is_label: bool) -> CellNumbers:
        counts, is_gap = np.bincount(cells)[:, None], np.isnan(normal)
        present, normal = counts - _sums(is_gap.astype(np.float32), cells), np.where(is_gap, 0, normal)
        # A mean of the few values that a cell has in a column would be those values.
        is_full, divisor = present >= LEAST_ROWS / 2, np.maximum(present, 1)
        means = np.where(is_full, _sums(normal, cells) / divisor, 0).astype(np.float32)
        residuals = np.where(is_gap | ~is_full[cells], 0, normal - means[cells])
        variances = _sums(residuals**2, cells) / divisor
        ratios = variances / np.maximum(np.average(variances, 0, counts[:, 0]), 1e-12)
        spreads = np.where(marginals.by_rank & is_full, np.round(np.log2(ratios + 1e-6) / 2), 0).astype(
            np.int8
        )
        residuals = np.ldexp(residuals, -spreads[cells])
        # An outlying row would become an axis of its own.
        lengths = np.linalg.norm(residuals, axis=1) + 1e-12
        residuals *= np.minimum(1, np.sort(lengths)[-LEAST_ROWS // 2] / lengths)[:, None]
        axes = _axes(residuals, keep_last=last_is_label)
        noise = np.sqrt(np.maximum((residuals**2).mean(axis=0) - (axes**2).sum(axis=0), 0))
        return cls(
            marginals, means, spreads, np.round(100 - 100 * present / counts).astype(np.int8), axes, noise
        )

    def draw(self, cells: Array, rng: np.random.Generator) -> Array:
        """A row for each entry of `cells`. Together they have exactly the means and axes that are kept."""
        scores = np.linalg.qr(_centred_noise(cells, len(self.axes), rng))[0] * np.float32(np.sqrt(len(cells)))
        residuals = scores @ self.axes + _centred_noise(cells, len(self.noise), rng) * self.noise
        normal = self.means[cells] + np.ldexp(residuals, self.spreads[cells])
        if self.gaps.any():
            normal[100 * rng.random(normal.shape, np.float32) < self.gaps[cells]] = np.nan
        return self.marginals.restore(normal)
