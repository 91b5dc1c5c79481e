"""Logistic regression by scikit-learn, for rows in main memory."""

from __future__ import annotations

import warnings

import numpy as np

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.maps import Linear


def fit_logistic(rows: Rows, labels: Array, costs: Array, *, tol: float = 1e-4) -> Linear:
    """Minimise ``|W|^2 / 2 + sum(cost * log loss)``. The scores are log-probabilities, up to a shift."""
    from sklearn.linear_model import LogisticRegression

    # Row weights set the strength, because scikit-learn's parameter for it changes name between releases.
    with warnings.catch_warnings():  # The labels are known to be classes, however many there are.
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        model = LogisticRegression(max_iter=1000, tol=tol).fit(rows, labels, sample_weight=costs)
    matrix, offset = model.coef_.T, model.intercept_
    if matrix.shape[1] == 1:
        matrix, offset = np.hstack([-matrix, matrix]) / 2, np.hstack([-offset, offset]) / 2
    return Linear(matrix, offset)
