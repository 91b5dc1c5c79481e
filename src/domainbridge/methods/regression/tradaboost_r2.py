"""Boosting for regression transfer."""

from __future__ import annotations

from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import brentq

from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.regression.classic import ClassicRegressor, labelled_rows, require_target_labels
from domainbridge.methods.regression.intervals import fit_error_scale, recalibrated
from domainbridge.methods.regression.learners import (
    REGRESSOR,
    cross_validated,
    fit_and_judge,
    fit_learner,
    require_weights,
)
from domainbridge.methods.rules import COUNT, FLAG
from domainbridge.methods.weighting.tradaboost import BOOSTED_ROWS, boost, odds_of
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.steps.quantities import SideBySide, WeightedMedian

_STEPS = 10


def faded(weights: Array, errors: Array, is_target: Array, share: float) -> Array:
    """Weights of mean 1, the source's multiplied by ``beta ** error`` so that the target's make up `share`."""
    wanted = weights[is_target].sum() * (1 - share) / share

    def source_weights(log_beta: float) -> Array:
        return weights[~is_target] * np.exp(log_beta * errors[~is_target])

    changed = weights.copy()
    # Rows without any error never fade, and then all must be scaled down together.
    if source_weights(-700).sum() < wanted < source_weights(0).sum():
        changed[~is_target] = source_weights(brentq(lambda at: source_weights(at).sum() - wanted, -700, 0))
    changed[~is_target] *= wanted / changed[~is_target].sum()
    return changed / changed.mean()


@with_parameters
class TrAdaBoostR2(ClassicRegressor):
    """TrAdaBoost.R2 (Pardoe and Stone, 2010), for a target with some labelled rows.

    It is `TrAdaBoost` with each row's error taken as its residual over the largest. The prediction is the
    weighted median of the later half of the rounds. With no target at all it fits the source alone.

    Parameters
    ----------
    regressor : "ridge", "trees" or scikit-learn regressor
        It must take row weights.
    n_estimators : int
        The number of rounds.
    two_stage : bool
        The paper's second form, at ten times the cost. In ten steps the source's share of the weight falls to
        nothing. At each, AdaBoost.R2 reweighs only the target's rows, and the step with the least
        cross-validated error on those is kept.
    """

    _rules: ClassVar = {"regressor": REGRESSOR, "n_estimators": COUNT, "two_stage": FLAG}

    regressor: Any = "ridge"
    _: KW_ONLY
    n_estimators: int = 10
    two_stage: bool = False

    def _regress(self, task: Task) -> Solution:
        require_target_labels(task, "TrAdaBoost.R2")
        require_weights(self.regressor)
        alone, judged, held_out = fit_and_judge(self.regressor, task.sides[0])
        scale = fit_error_scale(held_out, task.source_labels[judged])
        if not task.has_target:
            return Solution(chain(alone, scale))
        sample = task.without_unlabelled().sample(BOOSTED_ROWS)
        rows, known = labelled_rows(sample), np.arange(len(sample.source_labels), len(sample.labels))
        model, held_out = (self._in_two_stages if self.two_stage else self._in_one_stage)(rows, known)
        return Solution(
            task.by_side(chain(alone, scale), chain(model, recalibrated(scale, held_out, rows.labels[known])))
        )

    def _round(self, rows: Domain, weights: Array) -> tuple[RowMap, Array]:
        model = fit_learner(self.regressor, Domain(SOURCE, rows.rows, rows.labels, weights=weights))
        residuals = np.abs(model(rows.rows)[:, 0] - rows.labels)
        return model, residuals / (residuals.max() or 1.0)

    def _in_one_stage(self, rows: Domain, known: Array) -> tuple[RowMap, Array]:
        """The model, and held-out predictions of the `known` rows, which are the target's and come last."""

        def fit(part: Domain) -> RowMap:
            is_target = np.arange(len(part.labels)) >= known[0]
            if not is_target.any():
                return fit_learner(self.regressor, part)
            models, says, _ = boost(lambda weights: self._round(part, weights), is_target, self.n_estimators)
            return chain(SideBySide(tuple(models)), WeightedMedian(says))

        return fit(rows), cross_validated(fit, rows, known)

    def _in_two_stages(self, rows: Domain, known: Array) -> tuple[RowMap, Array]:
        def fit(part: Domain) -> RowMap:
            return self._boost_target(part, np.arange(len(part.labels)) >= known[0])

        weights, is_target = np.ones(len(rows.labels)), np.arange(len(rows.labels)) >= known[0]
        steps: list[tuple[Domain, Array]] = []
        for share in np.linspace(is_target.mean(), 1 - 1e-9, _STEPS):
            if steps:
                weights = faded(weights, self._round(rows, weights)[1], is_target, share)
            steps.append((weighted := replace(rows, weights=weights), cross_validated(fit, weighted, known)))
        best, held_out = min(steps, key=lambda step: np.square(step[1] - rows.labels[known]).sum())
        return fit(best), held_out

    def _boost_target(self, rows: Domain, is_target: Array) -> RowMap:
        """AdaBoost.R2 (Drucker, 1997) in which the source's weights, and the target's share, stay as they are."""
        weights, models, says = np.array(rows.weights), list[RowMap](), []
        for _ in range(self.n_estimators if is_target.any() else 1):
            model, errors = self._round(rows, weights / weights.mean())
            error = np.average(errors, weights=weights)
            if models and error >= 0.5:
                break
            models.append(model)
            says.append(-np.log(odds := odds_of(error)))
            changed = weights[is_target] * odds ** (1 - errors[is_target])
            weights[is_target] = changed * (weights[is_target].sum() / (changed.sum() or 1.0))
        return chain(SideBySide(tuple(models)), WeightedMedian(np.array(says) / sum(says)))
