"""A one-against-the-rest linear SVM that solves all classes in the same products and can resume."""

from __future__ import annotations

import numpy as np
from scipy import optimize

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.maps import Linear


def fit_svm(rows: Rows, labels: Array, costs: Array, start: Linear | None = None) -> Linear:
    """For each class, minimise ``(|w|^2 + b^2) / 2 + sum(cost * max(0, 1 - sign * (row @ w + b))^2)``.

    `rows` are in main memory and of about unit length.
    """
    rows = rows.astype(np.float64, copy=False)
    n_classes = int(labels.max()) + 1
    signs = np.where(np.arange(n_classes)[:, None] == labels, 1.0, -1.0)
    mean = rows.T @ costs / costs.sum()
    # The intercept is solved for at the mean row and in smaller units, where it is as stiff as the weights.
    unit = rows.shape[1] ** -0.5

    def unpack(flat: Array) -> tuple[Array, Array]:
        packed = flat.reshape(n_classes, -1)
        return packed[:, :-1], unit * packed[:, -1] - packed[:, :-1] @ mean

    def objective(flat: Array) -> tuple[float, Array]:
        matrix, offset = unpack(flat)
        shortfall = np.maximum(1 - signs * (matrix @ rows.T + offset[:, None]), 0)
        charged = shortfall * costs
        value = (np.vdot(matrix, matrix) + offset @ offset) / 2 + np.vdot(charged, shortfall)
        charged *= signs
        by_offset = offset - 2 * charged.sum(axis=1)
        by_matrix = matrix - 2 * (charged @ rows) - np.outer(by_offset, mean)
        return value, np.column_stack([by_matrix, unit * by_offset]).ravel()

    first = np.zeros((n_classes, rows.shape[1] + 1))
    if start is not None:
        first = np.column_stack([start.matrix.T, start(mean) / unit])
    found = optimize.minimize(
        objective, first.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-7, "maxiter": 300}
    )
    matrix, offset = unpack(found.x)
    return Linear(np.ascontiguousarray(matrix.T), offset)
