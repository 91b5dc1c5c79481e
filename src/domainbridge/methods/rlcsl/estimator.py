"""RLCSL as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import ClassVar

from domainbridge.data.task import Task
from domainbridge.encode.intake import Intake
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import fit_head, held_out_softmax
from domainbridge.methods.rlcsl.reconstruction import Penalty
from domainbridge.methods.rlcsl.solver import solve_rlcsl
from domainbridge.methods.rlcsl.subspace import SubspaceProblem
from domainbridge.methods.rules import FRACTION, NON_NEGATIVE, one_of
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.ridge import fit_ridge
from domainbridge.steps.columns import PadColumns


@with_parameters
class RLCSL(RepresentationAdapter):
    """Robust latent common subspace learning.

    Finds a subspace in which a linear model fits the labels and the source's rows rebuild the target's.
    On its paper's benchmarks it ties ridge regression. With F the class indicators, it minimises::

        |F - Xs Q P|^2 + low_rank |Z|_* + sparsity |Z|_2,1 + noise |E|_1 + ridge |P|^2
        subject to  Xt Q = Z' Xs Q + E  and  Q'Q = I

    A round costs twelve products of the data with `n_components` columns; Z is never formed.

    Parameters
    ----------
    n_components : int or "auto"
        The subspace's size (the paper's dim). "auto" is the number of classes, which is as many as
        the classifier can use.
    low_rank, sparsity, noise, ridge : float
        The paper's lambda 1 to 4. ``noise=None`` removes E.
    group_norm : "rows", "columns" or "frobenius"
        The paper defines the l2,1 norm over Z's rows (source samples) but shrinks its columns (target
        samples). "frobenius" puts the squared Frobenius norm in its place.
    projections : "shared" or "separate"
        "separate" gives each side its own part of Q, so that source and target may have different
        columns. It needs labelled target rows.
    min_spread : float
        Projecting the target to zero minimises the reconstruction terms. The solver stops before the
        target's scores shrink to this share of their starting size. 0 turns that off.
    max_iter, tol : int, float
        Stop after this many rounds, or when the objective has varied by less than this share for ten.
    classifier : str or scikit-learn classifier
        Trained on the class scores ``X Q P``. "auto" takes the largest score; "nearest" is the paper's rule.

    Attributes
    ----------
    Q_ : ndarray of shape (n_prepared_features, n_components)
        With separate projections, the source's part above the target's.
    P_ : ndarray of shape (n_components, n_classes)
    W_ : ndarray of shape (n_prepared_features, n_classes)
    Z_factors_ : (U, V)
        ``Z = U @ V.T``, labelled rows by target rows. Not kept in a model file.
    E_ : ndarray of shape (n_target_rows, n_components)
        Not kept in a model file.
    objective_, target_spread_ : float
        At the point returned.
    history_, n_iter_, stop_reason_
        The objective in each round, the first being the ridge solution's.
    """

    _needs = Needs(takes_sparse=True)
    _rules: ClassVar = {
        "noise": NON_NEGATIVE | one_of(None),
        "group_norm": one_of("rows", "columns", "frobenius"),
        "projections": one_of("shared", "separate"),
        "min_spread": FRACTION,
    }
    _saved = ("Q_", "P_", "objective_", "target_spread_")

    n_components: int | str = "auto"
    _: KW_ONLY
    low_rank: float = 0.1
    sparsity: float = 0.01
    noise: float | None = 0.1
    ridge: float = 5.0
    group_norm: str = "rows"
    projections: str = "shared"
    min_spread: float = 0.7
    max_iter: int = 300
    tol: float = 1e-5

    @property
    def W_(self) -> Array:
        return self.Q_ @ self.P_

    def _fit_intakes(self, task: Task) -> tuple[Intake, Intake]:
        if self.projections == "shared" or not task.targets:
            return super()._fit_intakes(task)
        return Intake.of(task, task.sources), Intake.of(task, task.targets)

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        if self.projections == "shared":
            return super()._prepare(task)
        if not len(task.known):
            raise InputError(
                "projections='separate' needs labelled target rows: nothing else links the two sides"
            )
        maps, widths = dict[int, RowMap](), []
        for side, intake in zip((task.sources, task.targets), task.intakes, strict=True):
            # Both sides come out dense, so that they can share a matrix whatever each one holds.
            maps |= fit_preparation(
                {each.id: each.rows for each in side},
                Needs(),
                scale=bool(self.preprocess),
                spread=intake.one_hot,
            )
            widths.append(maps[side[0].id](intake.one_hot(intake.empty_row())).shape[1])
        pads = task.by_side(PadColumns(0, widths[1]), PadColumns(widths[0], 0))
        return {key: chain(step, pads[key]) for key, step in maps.items()}

    def _represent(self, task: Task) -> RowMap:
        width = task.source.shape[1]
        size = min(task.n_classes, width) if isinstance(self.n_components, str) else self.n_components
        if size > width:
            raise InputError(f"n_components={size} is more than the {width} columns in use")
        problem = SubspaceProblem(
            task.labelled,
            task.labels,
            task.weights,
            task.target,
            n_components=size,
            ridge=self.ridge,
        )
        penalty = Penalty(self.low_rank, self.sparsity, self.noise, self.group_norm)
        point = self._record(
            solve_rlcsl(problem, penalty, min_spread=self.min_spread, max_iter=self.max_iter, tol=self.tol)
        )
        self.Q_, self.P_, self.E_ = map(to_numpy, (point.subspace.Q, point.subspace.P, point.E))
        self.Z_factors_ = to_numpy(point.U), to_numpy(point.V)
        self.objective_, self.target_spread_ = point.objective, point.spread
        return Linear(self.Q_)

    def _solve(self, task: Task) -> Solution:
        features, scores = self._represent(task), Linear(self.P_)
        if self.classifier != "auto":
            scored = task.mapped(chain(features, scores))
            return Solution(chain(scores, fit_head(self.classifier, scored)), features)

        # Q has seen every label, so calibrate on the ridge regression that the scores stay close to.
        def refit(rows: Rows, labels: Array, weights: Array | None) -> RowMap:
            return fit_ridge(rows, labels, task.n_classes, self.ridge, weights=weights, intercept=False)

        softmax = held_out_softmax(refit, task.labelled, task.labels, task.weights)
        return Solution(chain(scores, softmax), features)
