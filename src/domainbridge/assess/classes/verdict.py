"""From figures to a grade and a sentence. Nothing is called reliable unless it was measured."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.assess.classes.measurement import Measurement
from domainbridge.assess.classes.metrics import Metrics, Ranking
from domainbridge.assess.confidence_intervals import NORMAL_95, Estimate
from domainbridge.wording import quoted

RATINGS = {"good": "reliable", "fair": "useful, with mistakes", "weak": "weak"}
#: The least accuracy or AUC that is reliable, the least lower end of its interval, and the least that is useful.
_GOOD, _GOOD_LOW, _USEFUL_ACCURACY, _USEFUL_AUC = 0.9, 0.8, 0.65, 0.7
#: An audit settles the matter if it gives accuracy to within this, or meets this many rows of a rare class.
_SETTLED, _SETTLED_POSITIVES = 0.08, 30
_TOO_WIDE = 0.4


def span(low: float, high: float, digits: int = 0) -> str:
    return f"{100 * low:.{digits}f}% to {100 * high:.{digits}f}%"


def _how_many(errors: float) -> str:
    if errors < 0.05:
        return "few rows are"
    if errors > 0.28:
        return f"about {round(10 * errors)} rows in 10 are"
    return f"about 1 row in {1 / errors:.0f} is"


def _useful_accuracy(metrics: Metrics) -> float:
    """It has to be well above that of always naming the commonest class."""
    guess = float(metrics.shares.max())
    return max(_USEFUL_ACCURACY, guess + (1 - guess) / 4)


def from_measurement(
    measured: Measurement, positive: Any, *, by_ranking: bool, has_problem: bool
) -> tuple[str, str]:
    accuracy, guess, auc = measured.accuracy, measured.shares.max(), measured.auc
    if auc is not None and by_ranking:
        return _from_ranking(measured, auc, positive, has_problem)
    found = f"{np.count_nonzero(~measured.is_right):,} wrong in {measured.rows:,} checked"
    if measured.basis == "audit":  # Its rows are harder than most, so their count would mislead.
        found = f"{accuracy:.0%} right, by an audit of {measured.rows:,} rows"
    if measured.interval[1] - measured.interval[0] > _TOO_WIDE:
        return "unknown", f"Too few rows are checked to judge by: {found}."
    is_plain = guess > 1 - 1e-9  # With one class among the labels, naming it is no rival.
    if accuracy >= _GOOD and measured.interval[0] >= max(_GOOD_LOW, 0 if is_plain else (1 + guess) / 2):
        grade = "fair" if has_problem or is_plain else "good"
    else:
        grade = (
            "fair" if accuracy >= (_USEFUL_ACCURACY if is_plain else _useful_accuracy(measured)) else "weak"
        )
    rating = RATINGS[grade]
    if grade == "weak" and auc is not None and auc >= _USEFUL_AUC:
        return "fair", (
            f"The probabilities rank the rows usefully (AUC {auc:.2f}), but the predicted classes are weak: "
            f"{found}. Set a threshold, or label a few rows."
        )
    if grade == "weak" and not is_plain and accuracy < guess + (1 - guess) / 4:
        rating = f"{'little' if accuracy > guess else 'no'} better than naming the commonest class"
    return grade, f"The predictions are {rating}: {found}."


def _from_ranking(measured: Measurement, auc: float, positive: Any, has_problem: bool) -> tuple[str, str]:
    low, high = measured.intervals["auc"]
    found = f"AUC {auc:.2f} on {measured.rows:,} checked rows"
    saves = measured.cost is None or measured.cost < (measured.trivial_cost or 0)
    if auc >= _GOOD and low >= _GOOD_LOW and saves and not has_problem:
        grade = "good"
    elif low <= 0.5 and high >= _USEFUL_AUC:
        return "unknown", f"Too few of the checked rows are {quoted(positive)}, or not, to judge by: {found}."
    else:
        grade = "fair" if auc >= _USEFUL_AUC else "weak"
    rating = "no better than chance" if low <= 0.5 else RATINGS[grade]
    remark = "" if saves else " At this threshold it costs no less than flagging every row or none."
    return grade, f"The risk score for {quoted(positive)} is {rating}: {found}.{remark}"


def from_estimate(
    estimate: Estimate, expected: Metrics, positive: Any, *, by_ranking: bool
) -> tuple[str, str]:
    """An estimate is too rough to praise or to condemn by, so the sentence only gives it."""
    auc = expected.auc
    if auc is not None and by_ranking:
        grade = "fair" if auc >= _USEFUL_AUC else "unknown"
        return (
            grade,
            f"Not measured: by our estimate, the risk score for {quoted(positive)} has "
            f"an AUC of about {auc:.2f}.",
        )
    grade = "fair" if estimate.value >= _useful_accuracy(expected) else "unknown"
    if estimate.high < _USEFUL_ACCURACY and auc is None:
        grade = "weak"
    return grade, f"Not measured: by our estimate, {_how_many(1 - estimate.value)} wrong."


def audit_size(estimate: Estimate, ranking: Ranking | None) -> int:
    """In steps of 50."""
    worst = max(estimate.low, 0.5)
    rows = worst * (1 - worst) * (NORMAL_95 / _SETTLED) ** 2
    if ranking:
        rows = _SETTLED_POSITIVES / min(ranking.base_rate, 1 - ranking.base_rate)
    return 50 * max(1, round(rows / 50))
