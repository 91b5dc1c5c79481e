"""Final classifiers: each turns labelled features into a map from features to probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from domainbridge.data.task import Task
from domainbridge.errors import InputError
from domainbridge.methods.rules import Rule, one_of
from domainbridge.numerics.arrays import Array, Rows, indicators, like, softmax, to_numpy
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.logistic import fit_logistic
from domainbridge.numerics.maps import Linear, RowMap, Softmax, UnitRows, chain
from domainbridge.numerics.moments import mean_row, mean_squared_length
from domainbridge.numerics.neighbours import distances_to_others
from domainbridge.numerics.ridge import fit_ridge
from domainbridge.numerics.selection import gather_rows, sample_rows, stratified_indices
from domainbridge.numerics.summaries import Summary
from domainbridge.numerics.svm import fit_svm
from domainbridge.steps.nearest import NearestScores

#: Fits a map from rows to class scores, given rows, labels and weights (or None).
ScoreFitter = Callable[[Rows, Array, Array | None], RowMap]

_CALIBRATION_ROWS = 1500
# Classifiers from scikit-learn need their rows in main memory, and learn little from more than this.
_HOST_ROWS = 200_000
_SVM_COST = 0.2
_SELF_LABEL_WEIGHTS = (0.01, 0.03, 0.1, 0.3, 1.0)


def held_out_softmax(fit: ScoreFitter, rows: Rows, labels: Array, weights: Array | None = None) -> Softmax:
    """A softmax calibrated on rows that a refit on a sample did not see."""
    chosen = stratified_indices(labels, _CALIBRATION_ROWS)
    rows, labels = gather_rows(rows, chosen), labels[chosen]
    order = np.argsort(labels, kind="stable")
    # Every third row of each class from its second on, so that the refit still sees every class.
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    held, kept = order[rank % 3 == 1], order[rank % 3 != 1]
    if not len(held):
        return Softmax()
    scores = fit(rows[kept], labels[kept], None if weights is None else weights[chosen][kept])
    return fit_softmax(scores(rows[held]), labels[held])


def _spread(rows: Rows) -> float:
    """The mean squared distance to the mean row: the unit of every penalty here."""
    sample = sample_rows(rows, _CALIBRATION_ROWS).astype(np.float64)
    mean, length = mean_row(sample), mean_squared_length(sample)
    return max(length - float(mean @ mean), 1e-12 * length) or 1.0


def _in_memory(task: Task, weights: Array | None) -> tuple[Rows, Array, Array | None]:
    chosen = np.union1d(stratified_indices(task.labels, _HOST_ROWS), _target_positions(task)[:_HOST_ROWS])
    return (
        gather_rows(task.labelled, chosen),
        task.labels[chosen],
        None if weights is None else weights[chosen],
    )


def _target_positions(task: Task) -> Array:
    return np.arange(len(task.source_labels), len(task.labels))


def _nearest(task: Task, weights: Array | None) -> RowMap:
    scores = NearestScores.of(task.labelled, task.labels, task.n_classes, _target_positions(task))
    probes, distances = distances_to_others(scores.gallery, 500)
    labels = np.searchsorted(scores.bounds, probes, side="right") - 1
    return chain(scores, fit_softmax(scores.by_class(distances), labels))


def _cosine(task: Task, weights: Array | None) -> RowMap:
    return chain(UnitRows(), _nearest(task.mapped(UnitRows()), weights))


def _ridge(task: Task, weights: Array | None, summary: Summary | None = None) -> RowMap:
    strength = _spread(task.labelled)

    def fit(rows: Rows, labels: Array, weights: Array | None) -> RowMap:
        return fit_ridge(rows, labels, task.n_classes, strength, weights=weights)

    training = task.labelled, task.labels, weights
    scores = fit(*training) if summary is None else summary.ridge_scores(strength)
    return chain(scores, held_out_softmax(fit, *training))


def ridge_head_after(step: Linear, source: Summary, task: Task, before: RowMap) -> RowMap:
    """The "ridge" classifier of ``step(before(source rows))``, from the summary of ``before(source rows)``."""
    sample = task.without_unlabelled().sample(_CALIBRATION_ROWS)
    return _ridge(sample.mapped(chain(before, step)), None, source.mapped(step))


def _logistic(task: Task, weights: Array | None) -> RowMap:
    rows, labels, weights = _in_memory(task, weights)
    costs = 10 / _spread(rows) * (np.ones(len(labels)) if weights is None else weights)
    return chain(fit_logistic(rows, labels, costs), Softmax())


def _fit_svm(rows: Rows, labels: Array, weights: Array | None, start: Linear | None = None) -> Linear:
    return fit_svm(rows, labels, _SVM_COST * (np.ones(len(labels)) if weights is None else weights), start)


def _svm(task: Task, weights: Array | None, stages: tuple[float, ...] = ()) -> RowMap:
    """A linear SVM on unit rows. In each stage the unlabelled rows join it, under its own labels and that weight."""
    task = task.mapped(UnitRows())
    rows, labels, weights = _in_memory(task, weights)
    scores = _fit_svm(rows, labels, weights)
    if stages and task.has_target and len(task.known) < len(task.target_labels):
        unlabelled = sample_rows(task.unlabelled, _HOST_ROWS)
        everything = stack_rows([rows, unlabelled])
        known_weights = np.ones(len(labels)) if weights is None else weights
        for stage in stages:
            all_weights = np.concatenate([known_weights, np.full(unlabelled.shape[0], stage)])
            for _ in range(3):
                guesses = scores(unlabelled).argmax(axis=1)
                scores = _fit_svm(everything, np.concatenate([labels, guesses]), all_weights, scores)
                if np.array_equal(guesses, scores(unlabelled).argmax(axis=1)):
                    break
    return chain(UnitRows(), scores, held_out_softmax(_fit_svm, rows, labels, weights))


def _transductive_svm(task: Task, weights: Array | None) -> RowMap:
    return _svm(task, weights, _SELF_LABEL_WEIGHTS)


def own_scores(model: Any, table: Any) -> Array:
    """A score for each of a fitted classifier's classes, from its `decision_function`."""
    scores = to_numpy(model.decision_function(table))
    if scores.ndim == 1:
        return np.column_stack([-scores, scores]) / 2
    last = model
    while hasattr(last, "best_estimator_") or hasattr(last, "steps"):
        last = last.best_estimator_ if hasattr(last, "best_estimator_") else last.steps[-1][1]
    if getattr(last, "decision_function_shape", None) != "ovo":
        return scores
    # One score for each pair of classes: count the wins, and let the margins break ties.
    count = len(model.classes_)
    first, second = (indicators(side, count, np.float64) for side in np.triu_indices(count, 1))
    margins = scores @ (first - second)
    return (scores >= 0) @ first + (scores < 0) @ second + margins / (3 * (np.abs(margins) + 1))


def own_probabilities(model: Any, table: Any) -> Array:
    """A probability for each of a fitted classifier's classes, from whichever method it has."""
    if hasattr(model, "predict_proba"):
        return to_numpy(model.predict_proba(table))
    if hasattr(model, "decision_function"):
        return softmax(own_scores(model, table))
    return (to_numpy(model.predict(table)).reshape(-1, 1) == np.asarray(model.classes_)).astype(np.float64)


@dataclass(frozen=True)
class OwnClassifier:
    """A fitted scikit-learn classifier that the user chose."""

    model: Any
    is_thread_safe: ClassVar = False

    def __call__(self, rows: Rows) -> Rows:
        return like(own_probabilities(self.model, gather_rows(rows)), rows)


def _own(classifier: Any, task: Task, weights: Array | None) -> RowMap:
    if isinstance(classifier, FrozenEstimator):
        raise InputError(
            "this method makes features of its own, which a FrozenEstimator was not trained on; pass the "
            "classifier unfitted, or adapt a fitted one with AutoAdapter(estimator=FrozenEstimator(model))"
        )
    rows, labels, weights = _in_memory(task, weights)
    weighted = weights is not None and has_fit_parameter(classifier, "sample_weight")
    return OwnClassifier(
        clone(classifier).fit(rows, labels, **({"sample_weight": weights} if weighted else {}))
    )


_HEADS = {
    "nearest": _nearest,
    "cosine": _cosine,
    "ridge": _ridge,
    "logistic": _logistic,
    "svm": _svm,
    "transductive_svm": _transductive_svm,
}
CLASSIFIER = one_of("auto", *_HEADS) | Rule(
    "a scikit-learn classifier", lambda x: hasattr(x, "fit") and hasattr(x, "predict")
)


def fit_head(classifier: Any, task: Task, source_weights: Array | None = None) -> RowMap:
    """Fit a named classifier, or the user's own, on the labelled rows of `task`."""
    if task.n_classes == 1:  # A regressor has asked the method for its features or weights alone.
        return Linear(np.zeros((task.sources[0].rows.shape[1], 1)), np.ones(1))
    weights = task.weights
    if source_weights is not None:
        named = isinstance(classifier, str)
        if classifier in ("nearest", "cosine") or not (
            named or has_fit_parameter(classifier, "sample_weight")
        ):
            raise InputError(
                f"this method weighs rows, which classifier={classifier!r} cannot; try 'logistic'"
            )
        weights = (
            source_weights
            if weights is None
            else np.concatenate([source_weights, weights[len(source_weights) :]])
        )
    if isinstance(classifier, str):
        return _HEADS[classifier](task, weights)
    return _own(classifier, task, weights)
