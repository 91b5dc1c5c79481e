"""The moments and class sums of dense rows, from one pass: all that the linear methods need to know."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, like, one_hot
from domainbridge.numerics.chunks import sum_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap
from domainbridge.numerics.moments import class_counts, column_sums, weighed
from domainbridge.numerics.selection import first_rows


@dataclass(frozen=True)
class Moments:
    """The count, mean and scatter (sum of centred outer products) of some rows. `+` pools two sets."""

    count: float
    mean: Array
    scatter: Array

    @property
    def covariance(self) -> Array:
        return self.scatter / self.count

    @property
    def gram(self) -> Array:
        return self.scatter + self.count * np.outer(self.mean, self.mean)

    def __add__(self, other: Moments) -> Moments:
        count, gap = self.count + other.count, other.mean - self.mean
        between = self.count * other.count / count * np.outer(gap, gap)
        return Moments(count, self.mean + other.count / count * gap, self.scatter + other.scatter + between)


@dataclass(frozen=True)
class Summary:
    """The moments of some rows, and the count and sum of each class among them. `+` pools two sets."""

    moments: Moments
    class_counts: Array
    class_sums: Array

    def __add__(self, other: Summary) -> Summary:
        return Summary(
            self.moments + other.moments,
            self.class_counts + other.class_counts,
            self.class_sums + other.class_sums,
        )

    def weighted(self, weight: float) -> Summary:
        """As if every row occurred `weight` times."""
        own = self.moments
        return Summary(
            Moments(weight * own.count, own.mean, weight * own.scatter),
            weight * self.class_counts,
            weight * self.class_sums,
        )

    def mapped(self, step: Linear) -> Summary:
        """The summary of ``step(rows)``."""
        own, counts = self.moments, self.class_counts
        moved = Moments(own.count, step(own.mean), step.matrix.T @ own.scatter @ step.matrix)
        return Summary(
            moved, counts, counts[:, None] * step(self.class_sums / np.maximum(counts, 1)[:, None])
        )

    def ridge_scores(self, ridge: float, *, intercept: bool = True) -> Linear:
        """Ridge regression to the class indicators. Every row must have a label."""
        own, penalty = self.moments, ridge * np.eye(len(self.moments.mean))
        if not intercept:
            return Linear(np.linalg.solve(own.gram + penalty, self.class_sums.T))
        matrix = np.linalg.solve(own.scatter + penalty, self.label_products)
        return Linear(matrix, self.class_counts / own.count - own.mean @ matrix)

    @property
    def label_products(self) -> Array:
        """``centred rows.T @ class indicators``."""
        return self.class_sums.T - np.outer(self.moments.mean, self.class_counts)

    @property
    def between_factor(self) -> Array:
        """A factor of the between-class scatter. Every row must have a label."""
        return self.label_products / np.sqrt(np.where(self.class_counts > 0, self.class_counts, 1))

    @property
    def between_scatter(self) -> Array:
        return self.between_factor @ self.between_factor.T

    @property
    def within_scatter(self) -> Array:
        return self.moments.scatter - self.between_scatter


def summarise(
    rows: Rows,
    labels: Array | None,
    n_classes: int,
    weights: Array | None = None,
    *,
    before: RowMap = IDENTITY,
) -> Summary:
    """Of ``before(rows)``, which is never held whole. Rows labelled -1 count in the moments only."""
    # Summing around a rough mean keeps float32 products accurate.
    first = before(first_rows(rows))
    origin = first.mean(axis=0)
    if is_centred := bool((np.abs(origin) <= first.std(axis=0)).all()):
        origin = np.zeros_like(origin)
    counts = np.zeros(n_classes) if labels is None else class_counts(labels, n_classes, weights)

    def sums(chunk: Rows, labels: Any, roots: Any) -> tuple[Any, ...]:
        shifted = weighed(before(chunk) if is_centred else before(chunk) - like(origin, chunk), roots)
        total = column_sums(shifted) if roots is None else roots @ shifted
        by_class = 0.0 if labels is None else weighed(one_hot(labels, n_classes, chunk), roots).T @ shifted
        return total, shifted.T @ shifted, by_class

    roots, width = None if weights is None else np.sqrt(weights), max(len(origin), rows.shape[1])
    total, gram, by_class = sum_rows(sums, rows, labels if counts.any() else None, roots, width=width)
    count = float(rows.shape[0] if weights is None else weights.sum())
    own = Moments(count, origin + total / count, gram - np.outer(total, total) / count)
    return Summary(own, counts, by_class + np.outer(counts, origin))


def moments(rows: Rows, weights: Array | None = None) -> Moments:
    return summarise(rows, None, 0, weights).moments
