"""Logistic regression for rows in main memory, by L-BFGS in coordinates where the loss is nearly round."""

from __future__ import annotations

import numpy as np
from scipy import optimize, sparse

from domainbridge.numerics.arrays import Array, Rows, like
from domainbridge.numerics.chunks import sum_rows
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.spectral import inverse_root
from domainbridge.numerics.summaries import moments

# Up to this many columns for each score and in all, the Gram matrix costs less than the steps that it saves.
_WHITENED_EACH, _WHITENED_MOST = 128, 600
# The relative error of float32 products, which must not pass for a direction without variance.
_ROUNDING = 1e-5


def fit_logistic(rows: Rows, labels: Array, costs: Array, *, tol: float = 1e-4) -> Linear:
    """Minimise ``|W|^2 / 2 + sum(cost * log loss)``. The scores are log-probabilities, up to a shift.

    There is a score for each class among the `labels`. Two classes share one vector of weights. `tol` is about
    the loss that is left to gain, for each unit of cost.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    n_classes, penalty = int(labels.max()) + 1, 1 / costs.sum(dtype=np.float64)
    n_scores, shares = 1 if n_classes == 2 else n_classes, like(costs * penalty, rows)
    priors = np.maximum(np.bincount(labels, shares), _ROUNDING)
    # A rare class has little curvature, and a small gradient that must not pass for none.
    curvature = priors.min() / 2
    is_narrow = rows.shape[1] <= min(len(labels), _WHITENED_EACH * n_scores, _WHITENED_MOST)
    mean, root = _coordinates(
        rows, shares, curvature, penalty, whiten=is_narrow and not sparse.issparse(rows)
    )
    own = labels * len(labels) + np.arange(len(labels))

    def unpack(flat: Array) -> tuple[Array, Array]:
        packed = flat.reshape(n_scores, -1)
        matrix = _times(packed[:, :-1], root.T)
        return matrix, packed[:, -1] / curvature**0.5 - matrix @ mean

    def objective(flat: Array) -> tuple[float, Array]:
        matrix, offset = unpack(flat)
        # A row for each class, so that every sum over classes adds long vectors.
        scores = np.zeros((n_classes, len(labels)), rows.dtype)
        np.add((rows @ like(matrix.T, rows)).T, like(offset, rows)[:, None], out=scores[-n_scores:])
        scores -= scores.max(axis=0)
        errors = np.exp(scores)
        totals = errors.sum(axis=0)
        loss = np.sum(shares * (np.log(totals) - scores.flat[own]), dtype=np.float64)
        errors *= shares / totals
        errors.flat[own] -= shares
        by_offset = errors[-n_scores:].sum(axis=1, dtype=np.float64)
        by_matrix = errors[-n_scores:] @ rows - np.outer(by_offset, mean) + penalty * matrix
        gradient = np.column_stack([_times(by_matrix, root), by_offset / curvature**0.5])
        return loss + penalty * np.vdot(matrix, matrix) / 2, gradient.ravel()

    start = np.zeros((n_scores, rows.shape[1] + 1))
    start[:, -1] = np.log(priors / priors[0])[-n_scores:] * curvature**0.5
    options = {"gtol": 10 * tol, "maxiter": 1000}
    matrix, offset = unpack(
        optimize.minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
    )
    if n_classes == 2:
        matrix, offset = np.vstack([-matrix, matrix]) / 2, np.hstack([-offset, offset]) / 2
    return Linear(like(matrix.T, rows), like(offset, rows))


def _times(matrix: Array, root: Array) -> Array:
    return matrix @ root if root.ndim == 2 else matrix * root


def _coordinates(
    rows: Rows, shares: Array, curvature: float, penalty: float, *, whiten: bool
) -> tuple[Array, Array]:
    """The mean row, and an inverse root of the Hessian, or of its diagonal, for a loss of even `curvature`."""
    if not whiten:
        mean, squares = sum_rows(lambda chunk, own: (own @ chunk, own @ (chunk * chunk)), rows, shares)
        return mean, 1 / np.sqrt(curvature * np.maximum(squares - mean**2, _ROUNDING * squares) + penalty)
    own = moments(rows, shares)
    hessian = curvature * own.covariance
    return own.mean, inverse_root(hessian + np.diag(penalty + _ROUNDING * hessian.diagonal()))
