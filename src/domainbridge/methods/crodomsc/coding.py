"""Codes for a fixed codebook: by compiled sweeps in main memory, and by FISTA on other devices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.methods.crodomsc.coupling import Coupling
from domainbridge.numerics.arrays import Array, Rows, like, namespace, on_host
from domainbridge.numerics.chunks import chunk_slices, map_rows
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.proximal import soft_threshold
from domainbridge.numerics.saveable import saveable

_FISTA_STEPS = 20
_MOST_PASSES = 1000


def improve_codes(codes: Any, rows: Rows, codebook: Array, coupling: Coupling, sparsity: float) -> Any:
    """Codes with an objective no higher than that of `codes`, which may be overwritten."""
    gram, correlate = codebook @ codebook.T, Linear(np.ascontiguousarray(codebook.T))
    if not on_host(rows):
        return fista_codes(codes, map_rows(correlate, rows), gram, coupling, sparsity)
    from domainbridge.methods.crodomsc.sweeps import sweep_coupled

    loads = coupling.loads
    sums, starts, slots = loads.T @ codes, loads.indptr.astype(np.intp), loads.indices.astype(np.intp)
    for part in chunk_slices(rows):
        coupled = coupling.diagonal[part], starts[part.start :], slots, loads.data, coupling.strengths, sums
        sweep_coupled(codes[part], correlate(rows[part]), like(gram, codes), sparsity / 2, *coupled)
    return codes


def fista_codes(codes: Any, correlations: Any, gram: Array, coupling: Coupling, sparsity: float) -> Any:
    """Accelerated proximal steps on all rows at once."""
    xp, bound = namespace(codes), float(np.linalg.norm(gram, 2)) + coupling.highest
    parts = gram, coupling.diagonal[:, None], coupling.loads.toarray(), coupling.strengths[:, None]
    square, diagonal, loads, strengths = (like(part, codes) for part in parts)

    def half_gradient(V: Any) -> Any:
        return V @ square - correlations + diagonal * V + loads @ (strengths * (loads.T @ V))

    def cost(V: Any) -> float:
        return float(xp.sum(V * (half_gradient(V) - correlations) + sparsity * xp.abs(V), dtype=xp.float64))

    better = _fista(codes, half_gradient, bound, sparsity / 2, _FISTA_STEPS, tol=0.0, axis=None)
    return better if cost(better) <= cost(codes) else codes


def _fista(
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


@saveable
@dataclass(frozen=True)
class LassoCodes:
    """From a row's correlations b with the codebook to the v that minimises ``v gram v - 2 b v + sparsity |v|_1``."""

    gram: Array
    sparsity: float

    def __call__(self, correlations: Rows) -> Rows:
        gram, threshold = like(self.gram, correlations), self.sparsity / 2
        if gram.shape != (correlations.shape[1],) * 2:  # Compiled code would not check.
            raise ValueError("the codebook and its Gram matrix differ in size")
        tol = max(1e-3 * self.sparsity, 1e-6)
        if on_host(correlations):
            from domainbridge.methods.crodomsc.sweeps import solve_alone

            return solve_alone(correlations.copy(), gram, threshold, _MOST_PASSES, tol)
        bound = float(np.linalg.norm(self.gram, 2))
        return _fista(
            0 * correlations,
            lambda V: V @ gram - correlations,
            bound,
            threshold,
            _MOST_PASSES,
            tol=tol,
            axis=1,
        )
