"""Joint feature selection and subspace learning."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np
from scipy import linalg

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.lowrank.common import DiscriminantAdapter
from domainbridge.methods.rules import POSITIVE
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, SolverResult
from domainbridge.numerics.maps import RowMap, centred_projection, chain


def class_embedding(counts: Array) -> Array:
    """A point for each class, such that the rows' points make centred, orthonormal columns."""
    roots = np.sqrt(counts)
    return linalg.null_space(roots[None]) / roots[:, None] if len(counts) > 1 else np.zeros((1, 1))


def solve_fssl(
    scatter: Array, right: Array, *, sparsity: float, max_iter: int, tol: float
) -> SolverResult[Array]:
    """Minimise ``|X P - Y|^2 + sparsity * |P|_21`` for orthonormal Y, given X'X and X'Y, by reweighting."""
    # Scaling the columns, rather than dividing the penalty, lets a row of P reach zero.
    scales, history = np.ones((len(scatter), 1)), [np.inf]
    for _ in range(max_iter):
        system = scales * scatter * scales.T + sparsity * np.eye(len(scatter))
        projection = scales * np.linalg.solve(system, scales * right)
        lengths = np.linalg.norm(projection, axis=1, keepdims=True)
        loss = right.shape[1] + np.vdot(projection, scatter @ projection - 2 * right)
        history.append(float(loss + sparsity * lengths.sum()))
        if history[-2] - history[-1] <= tol * history[-1]:
            return SolverResult(projection, tuple(history[1:]), CONVERGED)
        scales = np.sqrt(2 * lengths)
    return SolverResult(projection, tuple(history[1:]), OUT_OF_ROUNDS)


@with_parameters
class FSSL(DiscriminantAdapter):
    """Joint feature selection and subspace learning (Gu, Li and Han, 2011), with the LDA graph.

    A discriminant projection that uses few columns. It is a baseline: beyond preprocessing it learns
    nothing from unlabelled rows. With Y an orthonormal basis of the centred class indicators, it minimises::

        |(Xs - mean) P - Y|^2 + sparsity |P|_2,1

    It costs one Gram matrix, then one solve of that size a round.

    Parameters
    ----------
    sparsity : float
        Larger values switch off more columns.
    max_iter, tol : int, float
        Stop after this many rounds, or when one gains less than this share.
    classifier : str or scikit-learn classifier
        "auto" is the nearest neighbour, or logistic regression for two classes.

    Attributes
    ----------
    column_weights_ : ndarray of shape (n_prepared_features,)
        The length of each row of P; those of unused columns tend to zero.
    history_, n_iter_, stop_reason_
        The objective after each round.

    Notes
    -----
    Departures from the paper, and limits:

    - Only the LDA graph is offered. Text is first cut to principal components, so those are what it selects.

    Examples
    --------
    >>> from domainbridge import FSSL
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> FSSL().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    _rules: ClassVar = {"sparsity": POSITIVE}
    _saved = ("column_weights_",)

    _: KW_ONLY
    sparsity: float = 0.1
    max_iter: int = 10
    tol: float = 1e-4

    def _represent(self, task: Task) -> RowMap:
        scale = Space.of(task).scaling
        labelled = task.summary(scale)
        total, right = labelled.moments, labelled.label_products @ class_embedding(labelled.class_counts)
        projection = self._record(
            solve_fssl(total.scatter, right, sparsity=self.sparsity, max_iter=self.max_iter, tol=self.tol)
        )
        self.column_weights_ = np.linalg.norm(projection, axis=1)
        return chain(scale, centred_projection(total.mean, projection))
