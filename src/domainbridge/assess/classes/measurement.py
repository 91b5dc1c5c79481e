"""Predictions of classes against target labels that the fit did not see, with 95% intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from domainbridge.assess.classes.decision import Costs, Decision, Predictions
from domainbridge.assess.classes.metrics import Metrics, metric_fields
from domainbridge.assess.confidence_intervals import assisted_share, share_of, wilson_interval
from domainbridge.assess.findings import SOURCE_ONLY
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.moments import effective_count

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Measurement(Metrics):
    #: Of the accuracy.
    interval: Interval
    #: Of "auc", "average_precision" and "cost", where there are such.
    intervals: dict[str, Interval]
    #: Low and high, for each class.
    precision_intervals: Array
    recall_intervals: Array
    rows: int
    #: "answer key", "audit" or "cross-validation".
    basis: str
    #: Rows by true class and predicted class. The extra last row is for labels that are no class of the model.
    confusion: Array
    is_right: Array = field(repr=False)
    #: The same for the models that do not adapt, by name.
    unadapted: Mapping[str, Measurement] = field(default_factory=dict)

    @property
    def source_only_accuracy(self) -> float | None:
        return self.unadapted[SOURCE_ONLY].accuracy if SOURCE_ONLY in self.unadapted else None


def measure(
    truth: Array,
    predictions: Predictions,
    n_classes: int,
    decision: Decision,
    *,
    weights: Array | None = None,
    basis: str = "answer key",
    mean_confidence: float | None = None,
    variance_factor: float = 1.0,
) -> Measurement:
    """`truth` holds class numbers, and -1 for other labels.

    An audit gives its rows' `weights`, the `mean_confidence` of the rows that it stands for, and the
    `variance_factor` that their finite number brings.
    """
    weights = np.ones(len(truth)) if weights is None else weights
    codes, positive = predictions.codes, truth == (-2 if decision.positive is None else decision.positive)
    right, truth = codes == truth, truth % (n_classes + 1)
    shares = np.bincount(truth, weights, n_classes + 1)[:-1] / weights.sum()
    fields = metric_fields(predictions, right, positive, shares, weights, decision)
    if mean_confidence is None:
        accuracy = share_of(right, weights)
    else:
        accuracy = assisted_share(right, weights, predictions.confidence, mean_confidence, variance_factor)
    fields["accuracy"], intervals = accuracy.value, {}
    if ranking := fields["ranking"]:
        counts = effective_count(weights[positive]), effective_count(weights[~positive])
        intervals["auc"] = auc_interval(ranking.auc, *counts)
        intervals["average_precision"] = wilson_interval(ranking.average_precision, counts[0])
    if decision.costs:
        intervals["cost"] = _cost_interval(codes == decision.positive, positive, weights, decision.costs)
    return Measurement(
        **fields,
        interval=(accuracy.low, accuracy.high),
        intervals=intervals,
        precision_intervals=_class_intervals(fields["precision"], codes, weights),
        recall_intervals=_class_intervals(fields["recall"], truth, weights),
        rows=len(truth),
        basis=basis,
        confusion=np.bincount(truth * n_classes + codes, minlength=(n_classes + 1) * n_classes).reshape(
            -1, n_classes
        ),
        is_right=right,
    )


def allowing_for_refits(measured: Measurement, refits: Predictions, final: Predictions) -> Measurement:
    """A refit lacks some labels, so where it differs from the final model, that is more often right.

    Both predict the same unlabelled rows. An interval's top rises by half the share of those that they class
    differently or, for a ranking, of the pairs that they order differently.
    """
    if len(final.codes) < 2:
        return measured

    def raised(interval: Interval, differing: float) -> Interval:
        return interval[0], min(interval[1] + float(differing) / 2, 1.0)

    intervals = dict(measured.intervals)
    if measured.ranking:
        discordant = (1 - np.nan_to_num(stats.kendalltau(refits.risk, final.risk).statistic, nan=1)) / 2
        intervals |= {name: raised(intervals[name], discordant) for name in ("auc", "average_precision")}
    changed = np.mean(refits.codes != final.codes)
    return replace(measured, interval=raised(measured.interval, changed), intervals=intervals)


def auc_interval(auc: float, positives: float, negatives: float) -> Interval:
    """Newcombe's (2006) variance, used as Wilson uses a share's."""
    pairs = (positives + negatives) / 2 - 1
    factor = 1 + pairs * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return wilson_interval(auc, positives * negatives / factor)


def _class_intervals(shares: Array, groups: Array, weights: Array) -> Array:
    sums, squares = (np.bincount(groups, each, len(shares)) for each in (weights, weights**2))
    return np.array(
        [
            wilson_interval(share, sums[at] ** 2 / squares[at]) if sums[at] else (0, 1)
            for at, share in enumerate(shares)
        ]
    )


def _cost_interval(flagged: Array, positive: Array, weights: Array, costs: Costs) -> Interval:
    """The intervals of the two kinds of mistake, added in quadrature (Zou and Donner, 2008)."""
    both = [share_of(mistakes, weights) for mistakes in (positive & ~flagged, flagged & ~positive)]
    value, low, high = np.array([[each.value, each.low, each.high] for each in both]).T * costs
    return float(value.sum() - np.hypot(*value - low)), float(value.sum() + np.hypot(*high - value))
