"""Final regressors: each turns labelled features into a map to one column of predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from domainbridge.data.task import Domain
from domainbridge.errors import InputError
from domainbridge.methods.blocks.boosting import fit_trees
from domainbridge.methods.regression.linear import fit_ridge_cv, ridge_sample
from domainbridge.methods.rules import Rule, one_of
from domainbridge.numerics.arrays import Array, Rows, like
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.numerics.selection import deal_folds, gather_rows, sample_indices

REGRESSOR = one_of("ridge", "trees") | Rule(
    "a scikit-learn regressor",
    lambda x: hasattr(x, "predict") and hasattr(x, "__sklearn_tags__") and not is_classifier(x),
)
#: Trees and the user's own regressor need their rows in main memory, and get at most this many.
HOST_ROWS = 1_000_000
_JUDGED_ROWS, _FOLDS = 1500, 3


@dataclass(frozen=True)
class OwnRegressor:
    """A fitted scikit-learn regressor that the user chose."""

    model: Any
    is_thread_safe: ClassVar = False

    def __call__(self, rows: Rows) -> Rows:
        return like(np.asarray(self.model.predict(gather_rows(rows)), np.float64).reshape(-1, 1), rows)


def fit_number_trees(rows: Rows, labels: Array, weights: Array | None, **options: Any) -> RowMap:
    """Boosted trees to one column. LightGBM holds labels in single precision, so it gets their z-scores."""
    level, spread = labels.mean(), labels.std() or 1.0
    trees = fit_trees(rows, (labels - level) / spread, weights=weights, **options)
    return chain(trees, Linear(np.array([[spread]]), np.array([level])))


def with_last(chosen: Array, count: int, last: int) -> Array:
    """The row numbers `chosen`, and some of the `last` of `count` rows, which are the target's."""
    return np.union1d(chosen, count - last + sample_indices(last, _JUDGED_ROWS))


def fit_learner(regressor: Any, rows: Domain) -> RowMap:
    """Fit a named regressor, or the user's own, on rows that all have a label."""
    if regressor == "ridge":
        return fit_ridge_cv(IDENTITY, rows.rows, rows.labels, rows.weights).predictor
    part = rows.take(sample_indices(len(rows.labels), HOST_ROWS), gather=True)
    if regressor == "trees":
        return fit_number_trees(part.rows, part.labels, part.weights)
    weighted = part.weights is not None and has_fit_parameter(regressor, "sample_weight")
    return OwnRegressor(
        clone(regressor).fit(part.rows, part.labels, **({"sample_weight": part.weights} if weighted else {}))
    )


def require_weights(regressor: Any) -> None:
    if not isinstance(regressor, str) and not has_fit_parameter(regressor, "sample_weight"):
        raise InputError(
            f"this method weighs rows, which regressor={regressor!r} cannot; try 'ridge' or 'trees'"
        )


def cross_validated(
    fit: Callable[[Domain], RowMap], rows: Domain, judged: Array, n_folds: int = _FOLDS
) -> Array:
    """Predictions of the `judged` rows, which are in main memory, by fits that did not see them."""
    folds, predictions = deal_folds(np.zeros(len(judged)), n_folds), np.empty(len(judged))
    for fold in np.unique(folds):
        held = judged[folds == fold]
        seen = np.setdiff1d(np.arange(len(rows.labels)), held)
        predictions[folds == fold] = fit(rows.take(seen if len(seen) else held))(rows.rows[held])[:, 0]
    return predictions


def fit_and_judge(regressor: Any, rows: Domain, n_target: int = 0) -> tuple[RowMap, Array, Array]:
    """As `fit_learner`, with the numbers of some rows and their held-out predictions. The target's come last."""
    count = len(rows.labels)
    if regressor == "ridge":
        sample = with_last(ridge_sample(*rows.rows.shape), count, n_target)
        fit = fit_ridge_cv(IDENTITY, rows.rows, rows.labels, rows.weights, sample=sample)
        return fit.predictor, sample, fit.held_out
    sample = with_last(sample_indices(count, _JUDGED_ROWS), count, n_target)
    held_out = cross_validated(
        lambda part: fit_learner(regressor, part), rows.take(sample, gather=True), np.arange(len(sample))
    )
    return fit_learner(regressor, rows), sample, held_out
