"""Low-rank transfer subspace learning."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.lowrank.common import DiscriminantAdapter, principal_sample, spanning_atoms
from domainbridge.numerics.admm import LowRankReconstruction, run_admm
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.spectral import descending_eigh, matrix_power, polar

_GROWTH = 1.2
_BASIS_STEPS = 3


class LTSLProblem(LowRankReconstruction):
    """``min tr(P' cost P) + low_rank |Z|_* + noise |E|_21`` subject to ``target P = Z source P + E``, ``P'P = I``."""

    def __init__(
        self, source: Array, target: Array, cost: Array, n_components: int, *, low_rank: float, noise: float
    ) -> None:
        self.atoms, self.target, self.cost = spanning_atoms(source), target, cost
        self.basis = descending_eigh(-cost, n_components)[1]
        super().__init__(target @ self.basis, self.atoms, low_rank=low_rank, noise=noise)

    def step(self, penalty: float) -> tuple[Array, Array]:
        copy_residual = self.rebuild(self.target @ self.basis, self.atoms @ self.basis, penalty)
        rest = self.target - self.coefficients @ self.atoms
        curvature = self.cost + penalty / 2 * (rest.T @ rest)
        pull = penalty / 2 * rest.T @ (self.errors - self.multipliers[0])
        # Over orthonormal bases this bound makes each step a Procrustes problem that cannot raise the cost.
        bound = 1.001 * np.linalg.eigvalsh(curvature)[-1]
        for _ in range(_BASIS_STEPS):
            self.basis = polar(bound * self.basis - curvature @ self.basis + pull)
        return rest @ self.basis - self.errors, copy_residual


@with_parameters
class LTSL(DiscriminantAdapter):
    """Low-rank transfer subspace learning (Shao, Kit and Fu, 2014), in its LDA form.

    Finds a discriminant subspace in which the source's rows rebuild the target's with coefficients of low
    rank. With Sw and St the labelled rows' within-class and total scatter, it minimises::

        tr(P' Sw P) + low_rank |Z|_* + noise |E|_2,1   subject to  Xt P = Z Xs P + E  and  P' St P = I

    It works on 100 principal components of at most 4,096 rows a domain, and Z has one column a component
    rather than one a source row, which changes nothing in the solution.

    Parameters
    ----------
    n_components : int or "auto"
        The subspace's size. "auto" is one less than the number of classes.
    low_rank, noise : float
        The weights of the two norms. Near 1 they outweigh the labels, and accuracy falls sharply.
    max_iter, tol : int, float
        Stop after this many rounds, or when the constraints hold to within `tol`.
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

    - Both scatters get the mean variance added to their diagonal, since few rows make them singular.
    - The paper's abstract confirms only the low-rank reconstruction of the target from the source.

    Examples
    --------
    >>> from domainbridge import LTSL
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> LTSL().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    n_components: int | str = "auto"
    _: KW_ONLY
    low_rank: float = 0.1
    noise: float = 0.1
    max_iter: int = 60
    tol: float = 1e-5
    random_state: int = 0

    def _represent(self, task: Task) -> RowMap:
        reduce, sample = principal_sample(task, self.random_state)
        labelled = sample.summary()
        between, within = labelled.between_scatter, labelled.within_scatter
        floor = (np.trace(between + within) / len(within) or 1.0) * np.eye(len(within))
        whiten = matrix_power(between + within + floor, -0.5)
        problem = LTSLProblem(
            sample.labelled @ whiten,
            sample.target @ whiten,
            whiten @ (within + floor) @ whiten,
            max(1, task.n_classes - 1) if isinstance(self.n_components, str) else self.n_components,
            low_rank=self.low_rank,
            noise=self.noise,
        )
        self._record(run_admm(problem, growth=_GROWTH, max_iter=self.max_iter, tol=self.tol))
        return chain(reduce, Linear(whiten @ problem.basis))
