"""How good predictions of classes are, from true labels or from each row's chance of each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.numerics.arrays import Array

_CURVE_POINTS, _BINS, _BIN_ROWS = 120, 10, 20


def ratio(top: Any, bottom: Any) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(top) / np.where(np.asarray(bottom) > 0, bottom, np.nan)


@dataclass(frozen=True)
class Ranking:
    """How well a risk score puts the positive rows first."""

    auc: float
    average_precision: float
    #: The positive rows' share, which is the average precision of a random order.
    base_rate: float
    #: Columns of recall and precision as the threshold falls.
    curve: Array
    #: Columns of mean risk and share of positives, in groups of rows of like risk.
    calibration: Array

    @classmethod
    def of(cls, risk: Array, positive: Array, weights: Array) -> Ranking | None:
        """`positive` is 0 or 1, or a chance. None unless there are rows of both kinds."""
        order = np.argsort(-risk)
        risk, weights = risk[order], weights[order].astype(np.float64)
        hits = weights * positive[order]
        ends = np.r_[np.flatnonzero(np.diff(risk)), len(risk) - 1]  # Equal risks cross a threshold together.
        true, flagged = np.cumsum(hits)[ends], np.cumsum(weights)[ends]
        if not 0 < true[-1] < flagged[-1]:
            return None
        recall, precision, alarms = true / true[-1], true / flagged, (flagged - true) / (flagged - true)[-1]
        shown = np.unique(np.searchsorted(recall, np.linspace(recall[recall > 0][0], 1, _CURVE_POINTS)))
        starts = np.linspace(0, len(risk), np.clip(len(risk) // _BIN_ROWS, 1, _BINS), endpoint=False).astype(
            int
        )
        sums = [np.add.reduceat(each, starts) for each in (weights * risk, hits, weights)]
        return cls(
            auc=float(np.trapezoid(np.r_[0, recall], np.r_[0, alarms])),
            average_precision=float(np.diff(recall, prepend=0) @ precision),
            base_rate=float(precision[-1]),
            curve=np.column_stack([recall, precision])[shown],
            calibration=np.column_stack([sums[0] / sums[2], sums[1] / sums[2]])[::-1],
        )


@dataclass(frozen=True, kw_only=True)
class Metrics:
    accuracy: float
    #: For each class; NaN for one that is never predicted, or has no row.
    precision: Array
    recall: Array
    #: Each class's true share.
    shares: Array
    #: Only with a positive class.
    ranking: Ranking | None
    #: For a row, on average; only with costs.
    cost: float | None
    #: Of flagging every row or none, whichever is less.
    trivial_cost: float | None

    @property
    def auc(self) -> float | None:
        return self.ranking.auc if self.ranking else None

    @property
    def average_precision(self) -> float | None:
        return self.ranking.average_precision if self.ranking else None


def metric_fields(
    predictions: Predictions, right: Array, positive: Array, shares: Array, weights: Array, decision: Decision
) -> dict[str, Any]:
    """The fields of `Metrics`. `right` and `positive` say of each row whether it is so, or how likely."""
    weights = weights / weights.sum()
    hits, predicted = (
        np.bincount(predictions.codes, each, len(shares)) for each in (weights * right, weights)
    )
    cost = trivial_cost = None
    if (costs := decision.costs) and (at := decision.positive) is not None:
        cost = float(costs.miss * (shares[at] - hits[at]) + costs.false_alarm * (predicted[at] - hits[at]))
        trivial_cost = float(min(costs.miss * shares[at], costs.false_alarm * (1 - shares[at])))
    return {
        "accuracy": float(np.clip(hits.sum(), 0, 1)),
        "precision": np.minimum(ratio(hits, predicted), 1),
        "recall": np.minimum(ratio(hits, shares), 1),
        "shares": shares,
        "ranking": None if decision.positive is None else Ranking.of(predictions.risk, positive, weights),
        "cost": cost,
        "trivial_cost": trivial_cost,
    }


def expected_metrics(predictions: Predictions, chances: Array, decision: Decision) -> Metrics:
    """What to expect if each row's class is drawn from its `chances` (confidence-based estimation)."""
    right, positive = chances[np.arange(len(chances)), predictions.codes], chances[:, decision.positive or 0]
    shares = chances.mean(axis=0, dtype=np.float64)
    return Metrics(**metric_fields(predictions, right, positive, shares, np.ones(len(right)), decision))
