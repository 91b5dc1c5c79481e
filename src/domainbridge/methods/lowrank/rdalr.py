"""Robust domain adaptation with low-rank reconstruction."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.methods.lowrank.common import principal_sample, spanning_atoms
from domainbridge.methods.rules import POSITIVE
from domainbridge.numerics.admm import LowRankReconstruction, run_admm
from domainbridge.numerics.arrays import Array, unit_rows
from domainbridge.numerics.maps import Linear, chain
from domainbridge.numerics.spectral import polar

_GROWTH = 1.2


class RDALRProblem(LowRankReconstruction):
    """``min |Z|_* + noise |E|_21`` subject to ``source W = Z target + E`` and ``W'W = I``."""

    def __init__(self, source: Array, target: Array, *, noise: float) -> None:
        self.source, self.rotated, self.atoms = source, source, spanning_atoms(target)
        self.rotation = np.eye(source.shape[1])
        # Nothing in the objective knows the classes, so an undamped rotation would scramble them.
        self.damping = np.linalg.eigvalsh(source.T @ source)[-1]
        super().__init__(source, self.atoms, low_rank=1.0, noise=noise)

    def step(self, penalty: float) -> tuple[Array, Array]:
        copy_residual = self.rebuild(self.rotated, self.atoms, penalty)
        rebuilt = self.coefficients @ self.atoms + self.errors
        self.rotation = polar(self.source.T @ (rebuilt - self.multipliers[0]) + self.damping * self.rotation)
        self.rotated = self.source @ self.rotation
        return self.rotated - rebuilt, copy_residual


def _spanning(target: Array, source: Array) -> Array:
    """The target, and the source's part in the directions that so few rows cannot reach: that is no noise."""
    span = unit_rows(spanning_atoms(target))
    return np.vstack([target, source - source @ span.T @ span])


@with_parameters
class RDALR(RepresentationAdapter):
    """Robust domain adaptation with low-rank reconstruction (Jhuo, Liu, Lee and Chang, 2012).

    Rotates the source until the target's rows rebuild it with coefficients of low rank, sets aside what
    they cannot rebuild, and trains on the rest, ``Xs W - E``. Target rows are not rotated. It minimises::

        |Z|_* + noise |E|_2,1   subject to  Xs W = Z Xt + E  and  W'W = I

    It works on 100 principal components of at most 4,096 rows a domain, and trains on that sample.

    Parameters
    ----------
    noise : float
        The price of setting a part of a source row aside (the paper's alpha). Well below 1, most of the
        source is set aside, and the fit warns.
    max_iter, tol : int, float
        Stop after this many rounds, or when the constraints hold to within `tol`.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is the nearest neighbour.

    Attributes
    ----------
    discarded_share_ : float
        The share of the source's squared length that E holds.
    history_, n_iter_, stop_reason_
        The largest violation of a constraint in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - The dictionary is cut to one atom a column, which is exact for the nuclear norm.
    - Each rotation is pulled toward the last: the objective knows no classes, and a free rotation scrambles
      them.
    - A target of too few rows to span the components is completed by the source's part in the other directions.

    Examples
    --------
    >>> from domainbridge import RDALR
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> RDALR().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    _rules: ClassVar = {"noise": POSITIVE}
    _saved = ("discarded_share_",)

    _: KW_ONLY
    noise: float = 2.0
    max_iter: int = 60
    tol: float = 1e-5
    random_state: int = 0

    def _solve(self, task: Task) -> Solution:
        reduce, sample = principal_sample(task, self.random_state)
        problem = RDALRProblem(sample.source, _spanning(sample.target, sample.source), noise=self.noise)
        self._record(run_admm(problem, growth=_GROWTH, max_iter=self.max_iter, tol=self.tol))
        self.discarded_share_ = float(np.sum(problem.errors**2) / (np.sum(sample.source**2) or 1.0))
        if self.discarded_share_ > 0.5:
            warnings.warn(
                f"RDALR set aside {self.discarded_share_:.0%} of the source as noise, so its predictions may be "
                "poor; raise noise",
                stacklevel=4,
            )
        head = fit_head(self._classifier(task), sample.with_source(problem.rotated - problem.errors))
        return Solution(head, task.by_side(chain(reduce, Linear(problem.rotation)), reduce))
