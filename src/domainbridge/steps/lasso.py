"""Sparse codes for a fixed codebook."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, like, on_host
from domainbridge.numerics.proximal import fista
from domainbridge.numerics.saveable import saveable

_MOST_PASSES = 1000


@saveable("lasso_codes", "gram", "sparsity")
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
            from domainbridge.numerics.sweeps import repays_tiles, solve_by_row, solve_by_tile

            solve = solve_by_tile if repays_tiles(*correlations.shape) else solve_by_row
            return solve(correlations.copy(), gram, threshold, _MOST_PASSES, tol)
        bound = float(np.linalg.norm(self.gram, 2))
        return fista(
            0 * correlations,
            lambda V: V @ gram - correlations,
            bound,
            threshold,
            _MOST_PASSES,
            tol=tol,
            axis=1,
        )
