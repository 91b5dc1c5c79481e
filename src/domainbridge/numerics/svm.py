"""A one-against-the-rest linear SVM that solves all classes in the same products and can resume."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import optimize, sparse

from domainbridge.numerics.arrays import Array, Rows, indicators, like
from domainbridge.numerics.chunks import sum_rows
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.moments import weighted_mean

# Larger tables keep their own precision: float32 halves the time, and the chunks are added up in float64.
_FULL_PRECISION_ENTRIES = 2**20


def _squared_hinge(matrix: Array, offset: Array, rows: Rows, signs: Array, costs: Array) -> tuple[Array, ...]:
    """The loss of some rows, and minus half its gradient in the weights and in the intercepts."""
    shortfall = np.maximum(1 - signs.T * (matrix @ rows.T + offset[:, None]), 0)
    charged = shortfall * costs
    loss = (charged * shortfall).sum(dtype=np.float64)
    charged *= signs.T
    return loss, charged @ rows, charged.sum(axis=1)


def fit_svm(rows: Rows, labels: Array, costs: Array, start: Linear | None = None) -> Linear:
    """For each class, minimise ``(|w|^2 + b^2) / 2 + sum(cost * max(0, 1 - sign * (row @ w + b))^2)``.

    `rows` are in main memory and of about unit length.
    """
    if rows.size <= _FULL_PRECISION_ENTRIES or sparse.issparse(rows):
        rows = rows.astype(np.float64, copy=False)
    n_classes = int(labels.max()) + 1
    signs = np.asfortranarray(2 * indicators(labels, n_classes, rows.dtype) - 1)
    mean, costs = weighted_mean(rows, costs).astype(np.float64), like(costs, rows)
    # The intercept is solved for at the mean row and in smaller units, where it is as stiff as the weights.
    unit = rows.shape[1] ** -0.5

    def unpack(flat: Array) -> tuple[Array, Array]:
        packed = flat.reshape(n_classes, -1)
        return packed[:, :-1], unit * packed[:, -1] - packed[:, :-1] @ mean

    def objective(flat: Array) -> tuple[float, Array]:
        matrix, offset = unpack(flat)
        hinge = partial(_squared_hinge, like(matrix, rows), like(offset, rows))
        loss, by_rows, by_ones = sum_rows(hinge, rows, signs, costs)
        value = (np.vdot(matrix, matrix) + offset @ offset) / 2 + loss
        by_offset = offset - 2 * by_ones
        by_matrix = matrix - 2 * by_rows - np.outer(by_offset, mean)
        return value, np.column_stack([by_matrix, unit * by_offset]).ravel()

    first = np.zeros((n_classes, rows.shape[1] + 1))
    if start is not None:
        first = np.column_stack([start.matrix.T, start(mean) / unit])
    found = optimize.minimize(
        objective, first.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-7, "maxiter": 300}
    )
    matrix, offset = unpack(found.x)
    return Linear(np.ascontiguousarray(matrix.T), offset)
