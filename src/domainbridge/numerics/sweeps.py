"""Compiled coordinate descent on codes, for rows in main memory. Importing this loads numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from domainbridge.numerics.arrays import Array


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(function, cache=True, fastmath=True, nogil=True)
    except RuntimeError:  # No folder is writable, as in a read-only container: compile in each process.
        return njit(function, fastmath=True, nogil=True)


@_compiled
def _descend(
    code: Array, slack: Array, gram: Array, ridge: float, threshold: float, passes: int, tol: float
) -> None:
    """Lower ``code (gram + ridge) code - 2 code . slack + 2 threshold |code|_1``. Overwrites both vectors."""
    size = len(code)
    for k in range(size):
        value = code[k]
        if value != 0:
            for j in range(size):
                slack[j] -= value * gram[k, j]
    for _ in range(passes):
        largest = 0.0
        for k in range(size):
            old = code[k]
            pull = slack[k] + gram[k, k] * old
            excess = abs(pull) - threshold
            if old == 0 and excess <= 0:
                continue
            curvature = gram[k, k] + ridge
            code[k] = np.copysign(excess, pull) / curvature if excess > 0 and curvature > 1e-12 else 0.0
            change = code[k] - old
            largest = max(largest, abs(change))
            for j in range(size):
                slack[j] -= change * gram[k, j]
        if largest <= tol:
            break


@_compiled
def sweep_coupled(
    codes: Array,
    correlations: Array,
    gram: Array,
    threshold: float,
    diagonal: Array,
    starts: Array,
    slots: Array,
    loads: Array,
    strengths: Array,
    sums: Array,
) -> None:
    """Three passes on each row in turn, against the newest codes of all others.

    `starts`, `slots` and `loads` are the coupling's loads as CSR, and `sums` is their product with all
    codes, kept current. Overwrites `correlations`.
    """
    for i in range(len(codes)):
        code, slack, ridge = codes[i], correlations[i], diagonal[i]
        for entry in range(starts[i], starts[i + 1]):
            load, others, weight = loads[entry], sums[slots[entry]], strengths[slots[entry]] * loads[entry]
            ridge += weight * load
            for j in range(len(code)):
                others[j] -= load * code[j]
                slack[j] -= weight * others[j]
        _descend(code, slack, gram, ridge, threshold, 3, 0.0)
        for entry in range(starts[i], starts[i + 1]):
            load, others = loads[entry], sums[slots[entry]]
            for j in range(len(code)):
                others[j] += load * code[j]


@_compiled
def solve_alone(correlations: Array, gram: Array, threshold: float, passes: int, tol: float) -> Array:
    """Each row's own lasso, from zero. Overwrites `correlations`."""
    codes = np.zeros_like(correlations)
    for i in range(len(codes)):
        _descend(codes[i], correlations[i], gram, 0.0, threshold, passes, tol)
    return codes
