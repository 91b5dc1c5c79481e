"""Proximal maps of the norms that the sparse and low-rank methods penalise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from domainbridge.numerics.arrays import Array, namespace, scale_rows, squared_lengths


def soft_threshold(values: Any, threshold: float) -> Any:
    """Move every entry toward zero by `threshold`."""
    return values - namespace(values).clip(values, -float(threshold), float(threshold))


def _kept_share(sizes: Array, threshold: float) -> Array:
    """What is left of each size, as a share of it, after taking `threshold` off."""
    return np.maximum(sizes - float(threshold), 0) / np.where(sizes > 0, sizes, 1)


def shrink_rows(matrix: Array, threshold: float) -> Array:
    """Shorten every row by `threshold`."""
    return scale_rows(matrix, _kept_share(np.sqrt(squared_lengths(matrix)), threshold))


def threshold_singular_values(matrix: Array, threshold: float) -> Array:
    """Lower every singular value by `threshold`, through the smaller Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return threshold_singular_values(matrix.T, threshold).T
    # No singular value exceeds the Frobenius norm, which saves the first rounds of ADMM their eigenproblem.
    if np.linalg.norm(matrix) <= threshold:
        return np.zeros_like(matrix)
    precise = matrix.astype(np.float64, copy=False)
    squares, vectors = np.linalg.eigh(precise.T @ precise)
    kept = squares > threshold**2
    vectors = vectors[:, kept].astype(matrix.dtype)
    shares = _kept_share(np.sqrt(squares[kept]), threshold).astype(matrix.dtype)
    return np.linalg.multi_dot([matrix, vectors * shares, vectors.T])


def fista(
    codes: Any,
    half_gradient: Callable[[Any], Any],
    bound: float,
    threshold: float,
    steps: int,
    *,
    tol: float,
    axis: int | None,
) -> Any:
    """FISTA with restarts. With ``axis=1`` each row restarts and stops on its own, whatever its batch."""
    xp, ahead = namespace(codes), codes
    first = pace = xp.ones_like(xp.sum(codes, axis=axis, keepdims=True))
    moving = first > 0
    for _ in range(steps):
        stepped = soft_threshold(ahead - half_gradient(ahead) / bound, threshold / bound)
        new = xp.where(moving, stepped, codes)
        overshoot, change = ahead - new, new - codes
        moving = moving & (bound * xp.max(xp.abs(overshoot), axis=axis, keepdims=True) > tol)
        pace = xp.where(xp.sum(overshoot * change, axis=axis, keepdims=True) > 0, first, pace)
        next_pace = (1 + xp.sqrt(1 + 4 * pace**2)) / 2
        codes, ahead, pace = new, new + (pace - 1) / next_pace * change, next_pace
        if not xp.any(moving):
            break
    return codes
