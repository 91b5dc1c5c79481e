"""Codes for a fixed codebook: by compiled sweeps in main memory, and by FISTA on other devices."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.methods.crodomsc.coupling import Coupling
from domainbridge.numerics.arrays import Array, Rows, like, namespace, on_host, to_numpy
from domainbridge.numerics.chunks import chunk_slices, map_rows
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.proximal import fista
from domainbridge.numerics.threads import in_threads

_FISTA_STEPS = 20


def improve_codes(codes: Any, rows: Rows, codebook: Array, coupling: Coupling, sparsity: float) -> Any:
    """Codes with an objective no higher than that of `codes`, which may be overwritten."""
    gram, correlate = codebook @ codebook.T, Linear(np.ascontiguousarray(codebook.T))
    if not on_host(rows):
        return fista_codes(codes, map_rows(correlate, rows), gram, coupling, sparsity)
    from domainbridge.numerics.sweeps import repays_tiles, sweep_coupled

    loads, gram = coupling.loads, like(gram, codes)
    pulls = coupling.strengths[:, None] * coupling.sums(codes)
    starts, slots = loads.indptr.astype(np.intp), loads.indices.astype(np.intp)
    parts = chunk_slices(rows, len(gram))
    tiled = len(parts) > 1 and repays_tiles(*codes.shape)

    def sweep(job: tuple[slice, Array]) -> None:
        part, gains = job
        coupled = coupling.diagonal[part], starts[part.start :], slots, loads.data, pulls.copy(), gains
        sweep_coupled(codes[part], correlate(rows[part]), gram, sparsity / 2, *coupled, tiled)

    list(in_threads(sweep, list(zip(parts, coupling.gains(parts), strict=True))))
    return codes


def fista_codes(codes: Any, correlations: Any, gram: Array, coupling: Coupling, sparsity: float) -> Any:
    """Accelerated proximal steps on all rows at once."""
    xp, bound = namespace(codes), float(np.linalg.norm(gram, 2)) + coupling.highest
    parts = gram, coupling.diagonal[:, None], coupling.loads.toarray(), coupling.strengths[:, None]
    square, diagonal, loads, strengths = (like(part, codes) for part in parts)

    def half_gradient(V: Any) -> Any:
        return V @ square - correlations + diagonal * V + loads @ (strengths * (loads.T @ V))

    def cost(V: Any) -> float:
        by_row = xp.sum(V * (half_gradient(V) - correlations) + sparsity * xp.abs(V), axis=1)
        return float(to_numpy(by_row).sum(dtype=np.float64))

    better = fista(codes, half_gradient, bound, sparsity / 2, _FISTA_STEPS, tol=0.0, axis=None)
    return better if cost(better) <= cost(codes) else codes
