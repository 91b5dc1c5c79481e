"""Sums and products over all rows, dense or sparse, each in one pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.numerics.arrays import (
    Array,
    Rows,
    host_product,
    like,
    namespace,
    one_hot,
    scale_rows,
    squared_lengths,
)
from domainbridge.numerics.chunks import sum_rows


def column_sums(chunk: Rows) -> Any:
    """Of one chunk, by a product: faster than a reduction, and the same for sparse rows."""
    return chunk.T @ like(np.ones(chunk.shape[0]), chunk)


def mean_row(rows: Rows) -> Array:
    return sum_rows(column_sums, rows) / rows.shape[0]


def weighted_mean(rows: Rows, weights: Array) -> Array:
    return host_product(rows.T, weights) / max(weights.sum(), np.float32(1e-12))


def effective_count(weights: Array) -> float:
    """Kish's effective sample size: how many equal rows would give a mean as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))


def mean_squared_length(rows: Rows) -> float:
    return float(sum_rows(lambda chunk: namespace(chunk).sum(squared_lengths(chunk)), rows)) / rows.shape[0]


def weighed(rows: Rows, weights: Any) -> Rows:
    return rows if weights is None else scale_rows(rows, weights)


def class_counts(labels: Array, n_classes: int, weights: Array | None = None) -> Array:
    return np.bincount(labels + 1, weights, minlength=n_classes + 1)[1:]


def class_sums(
    rows: Rows, labels: Array, n_classes: int, weights: Array | None = None
) -> tuple[Array, Array]:
    """Each class's (weighted) count and sum of rows. Rows labelled -1 are left out."""

    def sums(chunk: Rows, labels: Any, weights: Any) -> Any:
        return weighed(one_hot(labels, n_classes, chunk), weights).T @ chunk

    return class_counts(labels, n_classes, weights), sum_rows(sums, rows, labels, weights)


def gram_product(rows: Rows, matrix: Array, weights: Array | None = None) -> Array:
    """``rows.T @ diag(weights) @ rows @ matrix``, without forming the Gram matrix."""

    def product(chunk: Rows, weights: Any) -> Any:
        return chunk.T @ weighed(chunk @ like(matrix, chunk), weights)

    return sum_rows(product, rows, weights)
