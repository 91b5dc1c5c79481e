"""Each column's distribution, and a scale on which it is roughly standard normal: a Gaussian copula."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, ndtri

from domainbridge.digest.quantiles import group_quantiles
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import SignedRoot

_MOST_KNOTS, _MOST_RANKED = 48, 128
#: A column is bell-shaped if its quantiles correlate this well with the normal's, and few of them are tied.
_BELL_FIT, _BELL_TIES = 0.9, 0.1
#: In standard deviations. It bounds what one wild value adds to a mean.
_FENCE = 6


@saveable("marginals", "scores", "knots", "is_bell")
class Marginals:
    #: Normal scores, from that of the lowest ten rows to that of the highest ten.
    scores: Array
    #: For each score and each column, the quantile there.
    knots: Array
    #: These columns are only standardised, which keeps linear relations as exact as spectra need them.
    is_bell: Array

    @classmethod
    def of(cls, rows: Array) -> Marginals:
        n_groups = max(len(rows) // LEAST_ROWS, 2)
        edge = ndtri(0.5 / n_groups)
        groups = np.unique((ndtr(np.linspace(edge, -edge, _MOST_KNOTS)) * n_groups).astype(int))
        levels = (groups + 0.5) / n_groups
        scores, knots = ndtri(levels), np.nan_to_num(group_quantiles(rows, levels))
        centred = knots - knots.mean(axis=0, dtype=np.float64)
        is_straight = scores @ centred > _BELL_FIT * np.linalg.norm(scores) * np.linalg.norm(centred, axis=0)
        return cls(scores, knots, is_straight & ((np.diff(knots, axis=0) == 0).mean(axis=0) <= _BELL_TIES))

    @property
    def by_rank(self) -> Array:
        """The other columns go by rank or, in a wide table such as one of counts or pixels, by their roots."""
        return ~self.is_bell & (len(self.is_bell) <= _MOST_RANKED)

    def _rooted(self, rows: Array) -> Array:
        is_root = ~self.is_bell & ~self.by_rank
        return np.where(is_root, SignedRoot()(rows), rows) if is_root.any() else rows

    def _line(self) -> tuple[Array, Array]:
        knots = self._rooted(self.knots).astype(np.float64)
        return knots.mean(axis=0), knots.std(axis=0) / self.scores.std() * (np.ptp(knots, axis=0) > 0)

    def normalise(self, rows: Array) -> Array:
        centre, scale = self._line()
        normal = (self._rooted(rows) - centre) / np.where(scale > 0, scale, np.inf)
        normal, density = normal.clip(-_FENCE, _FENCE).astype(np.float32), np.exp(-(self.scores**2) / 2)
        for at in np.flatnonzero(self.by_rank):
            values, tie = np.unique(self.knots[:, at], return_inverse=True)
            scores = np.bincount(tie, density * self.scores) / np.bincount(tie, density)
            normal[:, at] = np.interp(rows[:, at], values, scores)
        return np.where(np.isnan(rows), np.nan, normal)

    def restore(self, normal: Array) -> Array:
        """The way back. By rank, a column's zeros and whole numbers return."""
        centre, scale = self._line()
        rows, levels = centre + scale * normal, ndtr(self.scores)
        rows = np.where(self.is_bell, rows, rows * np.abs(rows))
        for at in np.flatnonzero(self.by_rank):
            order = np.argsort(normal[:, at])[: np.count_nonzero(~np.isnan(normal[:, at]))]
            rows[order, at] = np.interp((np.arange(len(order)) + 0.5) / len(order), levels, self.knots[:, at])
        return rows.astype(self.knots.dtype)
