"""Ridge regression from rows to class indicators."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.moments import class_sums, gram_product
from domainbridge.numerics.summaries import summarise

# Wider than this, some dozens of thin products cost less than the Gram matrix.
_DIRECT_WIDTH = 1024


def conjugate_gradients(
    times: Callable[[Array], Array], right: Array, *, tol: float = 1e-6, max_iter: int = 200
) -> Array:
    """Solve a positive definite system for every column of `right`, sharing each pass over the rows."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    energy = np.einsum("ij,ij->j", residual, residual)
    goal, tiny = tol**2 * energy, np.finfo(right.dtype).tiny
    for _ in range(max_iter):
        if (energy <= goal).all():
            break
        product = times(direction)
        step = energy / np.maximum(np.einsum("ij,ij->j", direction, product), tiny)
        solution += step * direction
        residual -= step * product
        energy, previous = np.einsum("ij,ij->j", residual, residual), energy
        direction = residual + energy / np.maximum(previous, tiny) * direction
    return solution


def fit_ridge(
    rows: Rows,
    labels: Array,
    n_classes: int,
    ridge: float,
    *,
    weights: Array | None = None,
    intercept: bool = True,
) -> Linear:
    """Minimise ``sum(weight * |row @ W + b - one_hot(label)|^2) + ridge * |W|^2``."""
    if rows.shape[1] <= _DIRECT_WIDTH and not sparse.issparse(rows):
        return summarise(rows, labels, n_classes, weights).ridge_scores(ridge, intercept=intercept)
    counts, sums = class_sums(rows, labels, n_classes, weights)
    total = counts.sum()
    mean = sums.sum(axis=0) / total if intercept else np.zeros(rows.shape[1])
    matrix = conjugate_gradients(
        lambda W: gram_product(rows, W, weights) - total * np.outer(mean, mean @ W) + ridge * W,
        sums.T - np.outer(mean, counts),
    )
    return Linear(matrix, counts / total - mean @ matrix if intercept else None)
