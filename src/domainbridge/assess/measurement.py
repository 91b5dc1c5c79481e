"""Accuracy against target labels that the fit did not see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from domainbridge.assess.predictions import (
    predict_target,
    refit,
)
from domainbridge.data.task import Task
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.baselines.source_only import SourceOnly
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import deal_folds

#: With fewer labels than this, the interval is wider than the estimate's range.
ENOUGH_LABELS = 30
_FOLDS = 5
_NORMAL_95 = 1.959964


def wilson_interval(correct: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    low, high = stats.binomtest(correct, count).proportion_ci(method="wilson")
    return float(low), float(high)


@dataclass(frozen=True)
class Measurement:
    accuracy: float
    #: At 95%.
    interval: tuple[float, float]
    rows: int
    #: "answer key" or "cross-validation".
    basis: str
    source_only_accuracy: float | None
    #: Whether no adaptation is ahead by more than chance explains (a sign test on the rows where they differ).
    is_worse_than_source_only: bool
    #: Counts by true class and predicted class. The extra last row is for labels that are no class of the model.
    confusion: Array

    @classmethod
    def of(
        cls, truth: Array, predicted: Array, baseline: Array | None, n_classes: int, basis: str
    ) -> Measurement:
        right = predicted == truth
        theirs = right if baseline is None else baseline == truth
        lost, won = int((theirs & ~right).sum()), int((right & ~theirs).sum())
        confusion = np.zeros((n_classes + 1, n_classes), np.int64)
        np.add.at(confusion, (truth, predicted), 1)
        return cls(
            accuracy=float(right.mean()),
            interval=wilson_interval(int(right.sum()), len(truth)),
            rows=len(truth),
            basis=basis,
            source_only_accuracy=None if baseline is None else float(theirs.mean()),
            is_worse_than_source_only=bool(lost - won > _NORMAL_95 * np.sqrt(lost + won)),
            confusion=confusion,
        )


def cross_validate(task: Task, model: DomainAdapter, *, with_baseline: bool) -> Measurement | None:
    """Predict each labelled target row by a refit without its label. None if those rows look hand-picked."""
    known, others = task.known, task.unknown
    truth = task.target_labels[known]
    folds = deal_folds(truth, _FOLDS)
    predicted, baseline, confidence = np.empty_like(truth), np.empty_like(truth), np.empty(len(truth))
    for fold in range(_FOLDS):
        held, rest = folds == fold, task.without_labels(known[folds == fold])
        predictions = predict_target(rest, refit(model, rest))
        predicted[held], confidence[held] = (
            predictions.codes[known[held]],
            predictions.confidence[known[held]],
        )
        if with_baseline:
            baseline[held] = predict_target(rest, refit(SourceOnly(), rest)).codes[known[held]]
    # Rows chosen for being hard, or easy, get other confidences than the rest when their labels are hidden.
    if len(others) and stats.mannwhitneyu(confidence, predictions.confidence[others]).pvalue < 0.002:
        return None
    return Measurement.of(
        truth, predicted, baseline if with_baseline else None, task.n_classes, "cross-validation"
    )
