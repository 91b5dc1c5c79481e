"""Ridge regression to class indicators on one view, with leave-one-out scores in closed form."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.settings import Settings
from domainbridge.numerics.arrays import Array, indicators, squared_lengths, unit_rows
from domainbridge.numerics.cells import cell_means, group_into_cells
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.moments import weighted_mean
from domainbridge.numerics.spectral import inverse_root
from domainbridge.steps.kernels import RadialBasis

#: The scale of the linear features beside the kernel's, which few landmarks would leave too coarse.
_LINEAR_SCALE = 0.35


def correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


@dataclass(frozen=True, eq=False)
class Features:
    """A view's rows or, with a kernel, their Nyström features beside them. Landmarks are means of cells."""

    view: Encoding
    kernel: RadialBasis | None = None
    whitener: Array | None = None

    @classmethod
    def of(cls, view: Encoding, landmarks: int) -> Features:
        if not landmarks or (cells := group_into_cells(view.stacked, most=landmarks)).max() < 1:
            return cls(view)
        kernel = RadialBasis(centres := unit_rows(cell_means(view.stacked, cells)), 1.0)
        gram = kernel(centres.astype(np.float64)) + 1e-4 * np.eye(len(centres))
        return cls(view, kernel, inverse_root(gram).astype(np.float32))

    def _of(self, rows: Array) -> Array:
        return np.hstack([self.kernel(rows) @ self.whitener, _LINEAR_SCALE * rows]) if self.kernel else rows

    @cached_property
    def source(self) -> Array:
        return self._of(self.view.source)

    @cached_property
    def target(self) -> Array:
        return self._of(self.view.target)

    def scorers(self, matrix: Array, offset: Array | None) -> list[RowMap]:
        """Maps of the last domain's rows, as read, that add up to ``features @ matrix + offset``."""
        before, matrix = self.view.last_map, matrix.astype(np.float32)
        if self.kernel is None or self.whitener is None:
            return [chain(before, Linear(matrix, offset))]
        on_kernel, on_rows = np.split(matrix, [len(self.whitener)])
        return [
            chain(before, self.kernel, Linear(self.whitener @ on_kernel)),
            chain(before, Linear(_LINEAR_SCALE * on_rows, offset)),
        ]


class Centred:
    """Weighted rows about their own mean: each domain has an intercept of its own."""

    def __init__(self, rows: Array, weights: Array) -> None:
        self.weights = weights.astype(np.float32)
        self.mean = weighted_mean(rows, self.weights)
        self.rows = rows - self.mean
        scaled = self.rows if (weights == 1).all() else self.rows * np.sqrt(self.weights)[:, None]
        self.gram = (scaled.T @ scaled).astype(np.float64)

    def centred(self, goals: Array) -> Array:
        return goals - weighted_mean(goals, self.weights)

    def leverage(self, whitened: Array) -> Array:
        return np.minimum(self.weights * (squared_lengths(whitened) + 1 / self.weights.sum()), 0.999)[:, None]


def _whitener(gram: Array, count: float, ridge: float) -> Array:
    """``W`` such that ``W @ W.T`` is the inverse of the regularised Gram matrix of `count` rows."""
    penalty = np.trace(gram) * (ridge / np.sqrt(1000 * count) + 1e-6) + 1e-6  # more than float32 rounding
    return inverse_root(gram + penalty * np.eye(len(gram))).astype(np.float32)


class SourceRidge:
    """The model of the source's labels alone. Rare classes are weighted halfway to equal."""

    def __init__(self, features: Features, members: Array, weights: Array, settings: Settings) -> None:
        balanced = weights / np.sqrt(members @ (weights @ members))
        self.features, self.members = features, members
        self.source = source = Centred(features.source, balanced / balanced.mean())
        # More classes need more directions, so a lighter penalty.
        self.ridge = (settings.kernel_ridge if features.kernel else settings.linear_ridge) * np.sqrt(
            10 / members.shape[1]
        )
        whitener, goals = _whitener(source.gram, len(members), self.ridge), source.centred(members)
        self.moment = source.rows.T @ (goals * source.weights[:, None])
        self.matrix = whitener @ (whitener.T @ self.moment)
        leverage = source.leverage(source.rows @ whitener)
        #: Each source row's scores by the model that has not seen it, about the source's mean.
        self.held_out = (source.rows @ self.matrix - leverage * goals) / (1 - leverage)

    @cached_property
    def offset(self) -> Array:
        """How the target's mean scores differ from the source's: by other class shares, or by drift."""
        return (self.features.target.mean(axis=0) - self.source.mean) @ self.matrix

    @cached_property
    def scores(self) -> Array:
        """The target's, about their own mean."""
        scores = self.features.target @ self.matrix
        return scores - scores.mean(axis=0)

    @cached_property
    def validation(self) -> float:
        """How well it predicts held-out labels, times how clearly it sorts the target's rows."""
        decided = indicators((self.scores + self.offset / 2).argmax(axis=1), len(self.offset))
        return max(correlation(self.held_out, self.members), 0.01) * max(
            correlation(self.scores, decided), 0.01
        )


class JointRidge:
    """The model of the source's labels and the target's pseudo-labels, factored once: a refit is two thin products."""

    def __init__(
        self, first: SourceRidge, moment: Array, source_weight: float, weights: Array, ridge: float
    ) -> None:
        self.features, self._target = first.features, Centred(first.features.target, weights)
        count = source_weight * len(first.members) + weights.sum()
        self._whitener = _whitener(source_weight * first.source.gram + self._target.gram, count, ridge)
        self._whitened = self._target.rows @ self._whitener
        self._leverage = self._target.leverage(self._whitened)
        self._from_source = np.float32(source_weight) * self._whitener.T @ moment

    def refit(self, pseudo_labels: Array) -> tuple[Array, Array]:
        """The whitened matrix, and target scores in which no row confirms its own pseudo-label."""
        goals = self._target.centred(pseudo_labels)
        solution = self._from_source + self._whitened.T @ (goals * self._target.weights[:, None])
        return solution, (self._whitened @ solution - self._leverage * goals) / (1 - self._leverage)

    def unwhitened(self, solution: Array) -> Array:
        return self._whitener @ solution
