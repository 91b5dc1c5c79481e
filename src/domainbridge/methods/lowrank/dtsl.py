"""Discriminative transfer subspace learning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.lowrank.common import DiscriminantAdapter
from domainbridge.methods.spaces import Space
from domainbridge.numerics.admm import least_coefficients, run_admm
from domainbridge.numerics.arrays import Array, Rows, like, namespace, one_hot
from domainbridge.numerics.chunks import sum_rows
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.moments import weighed
from domainbridge.numerics.proximal import soft_threshold, threshold_singular_values
from domainbridge.numerics.summaries import moments

_GROWTH = 1.01
# Z has an entry for each pair of rows, and its l1 norm allows no smaller dictionary.
_REBUILT_ROWS = 1000


class RelaxedRegression:
    """Ridge regression to class indicators, at no cost for a score above 1 in its class or below 0 outside it."""

    def __init__(
        self, rows: Rows, labels: Array, weights: Array | None, n_classes: int, ridge: float
    ) -> None:
        self.rows, self.labels, self.weights, self.n_classes = rows, labels, weights, n_classes
        self.system = moments(rows, weights).gram + ridge * np.eye(rows.shape[1])

    def right_side(self, projection: Array) -> Array:
        """The rows times the indicators, relaxed toward the scores that `projection` gives."""
        n_classes = self.n_classes

        def product(chunk: Rows, labels: Any, weights: Any) -> Any:
            members = one_hot(labels, n_classes, chunk)
            signs = 2 * members - 1
            slack = namespace(chunk).clip(signs * (chunk @ like(projection, chunk) - members), 0.0, None)
            return chunk.T @ weighed(members + signs * slack, weights)

        return sum_rows(product, self.rows, self.labels, self.weights)


class DTSLProblem:
    """The regression plus ``|Z|_* + sparsity |Z|_1 + noise |E|_1``, subject to ``target P = Z atoms P + E``."""

    def __init__(
        self, regression: RelaxedRegression, atoms: Array, target: Array, *, sparsity: float, noise: float
    ) -> None:
        self.regression, self.atoms, self.target = regression, atoms, target
        self.sparsity, self.noise = sparsity, noise
        self.projection = np.zeros((atoms.shape[1], regression.n_classes))
        self.errors = np.zeros((len(target), regression.n_classes), target.dtype)
        # Z, its copy of low rank and its sparse copy.
        self.coefficients = self.low = self.thin = np.zeros((len(target), len(atoms)), target.dtype)
        self.multipliers: Sequence[Array] = [
            np.zeros_like(each) for each in (self.errors, self.low, self.thin)
        ]

    def step(self, penalty: float) -> tuple[Array, Array, Array]:
        of_rows, of_low, of_thin = self.multipliers
        rest = self.target - self.coefficients @ self.atoms
        system = self.regression.system + penalty / 2 * (rest.T @ rest)
        right = self.regression.right_side(self.projection) + penalty / 2 * (rest.T @ (self.errors - of_rows))
        self.projection = np.linalg.solve(system, right)
        atoms, rows = (Linear(self.projection)(each) for each in (self.atoms, self.target))
        self.errors = soft_threshold(rows - self.coefficients @ atoms + of_rows, self.noise / penalty)
        prior = (self.low - of_low + self.thin - of_thin) / 2
        Z = self.coefficients = least_coefficients(prior, rows - self.errors + of_rows, atoms, pull=2.0)
        self.low = threshold_singular_values(Z + of_low, 1 / penalty)
        self.thin = soft_threshold(Z + of_thin, self.sparsity / penalty)
        return rows - Z @ atoms - self.errors, Z - self.low, Z - self.thin


@with_parameters
class DTSL(DiscriminantAdapter):
    """Discriminative transfer subspace learning (Xu, Fang, Wu, Li and Zhang, 2016).

    Regresses on relaxed class indicators while the source's scores rebuild the target's with sparse
    coefficients of low rank. It is about as accurate as ridge regression. With Y the indicators,
    B = 2Y - 1 and slack M >= 0, it minimises::

        |Xs P - (Y + B * M)|^2 + ridge |P|^2 + |Z|_* + sparsity |Z|_1 + noise |E|_1
        subject to  Xt P = Z Xs P + E

    The regression sees every labelled row, and Z links at most 1,000 rows of each domain.

    Parameters
    ----------
    sparsity, noise, ridge : float
        The paper's alpha, beta and lambda.
    max_iter, tol : int, float
        Stop after this many rounds, which is usual, or when the constraints hold to within `tol`.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is the nearest neighbour, or logistic regression for two classes.

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The largest violation of a constraint in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - It starts from the regression. The paper's start, a PCA basis, depends on the signs of the axes and the
      order of the classes.

    Examples
    --------
    >>> from domainbridge import DTSL
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> DTSL().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    _: KW_ONLY
    sparsity: float = 0.01
    noise: float = 0.01
    ridge: float = 1.0
    max_iter: int = 10
    tol: float = 1e-5
    random_state: int = 0

    def _represent(self, task: Task) -> RowMap:
        scale = Space.of(task).scaling
        scaled = task.mapped(scale)
        regression = RelaxedRegression(
            scaled.labelled, scaled.labels, scaled.weights, scaled.n_classes, self.ridge
        )
        sample = scaled.sample(_REBUILT_ROWS, self.random_state)
        atoms, target = sample.source.astype(np.float32), sample.target.astype(np.float32)
        problem = DTSLProblem(regression, atoms, target, sparsity=self.sparsity, noise=self.noise)
        self._record(run_admm(problem, growth=_GROWTH, max_iter=self.max_iter, tol=self.tol))
        return chain(scale, Linear(problem.projection))
