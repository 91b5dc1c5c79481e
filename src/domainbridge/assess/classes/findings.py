"""What a diagnosis of predicted classes found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from domainbridge.assess.classes import verdict
from domainbridge.assess.classes.decision import Decision
from domainbridge.assess.classes.measurement import Measurement
from domainbridge.assess.classes.metrics import Metrics
from domainbridge.assess.confidence_intervals import Estimate
from domainbridge.assess.findings import NOTHING_TO_JUDGE, SOURCE_ONLY, SUSPECT, TREES, Diagnosis
from domainbridge.numerics.arrays import Array
from domainbridge.wording import quoted

_BASES = {"answer key": "the answer key", "audit": "the audit"}


@dataclass(frozen=True, repr=False, kw_only=True)
class ClassDiagnosis(Diagnosis):
    """A `Diagnosis` of predicted classes.

    Attributes
    ----------
    estimate, source_only_estimate : Estimate or None
        The accuracy to expect on the unlabelled rows, with this model and with no adaptation.
    expected : Metrics or None
        The other measures to expect there: each class's precision and recall, AUC, average precision and cost.
    measured : Measurement or None
        All of these with 95% intervals, only from labels that the fit did not see.
    source_accuracy : float
        Of a quick classifier, cross-validated on the source.
    source_counts, target_counts : for each of `classes`; the target's are predicted, but for its labelled rows.
    """

    template: ClassVar = "classes.html"

    classes: Array
    decision: Decision
    #: Whether the verdict goes by the ranking of the positive class, and not by accuracy.
    by_ranking: bool
    estimate: Estimate | None
    source_only_estimate: Estimate | None
    expected: Metrics | None
    measured: Measurement | None
    source_accuracy: float
    source_counts: Array
    target_counts: Array

    @property
    def positive(self) -> Any:
        return None if self.decision.positive is None else self.classes.tolist()[self.decision.positive]

    @cached_property
    def _judgement(self) -> tuple[str, str]:
        if self.measured:
            return verdict.from_measurement(
                self.measured, self.positive, by_ranking=self.by_ranking, has_problem=bool(self.problems)
            )
        if self.has_serious_problem:
            return SUSPECT
        if self.problems:
            return "unknown", "Not measured, and the problem below puts any estimate in doubt."
        if self.estimate is None or self.expected is None:
            return NOTHING_TO_JUDGE
        return verdict.from_estimate(self.estimate, self.expected, self.positive, by_ranking=self.by_ranking)

    @property
    def labels_to_settle(self) -> int | None:
        """The size of an audit that would settle it, unless something is measured."""
        if self.measured or self.estimate is None or self.expected is None:
            return None
        ranking = self.expected.ranking if self.by_ranking else None
        return min(verdict.audit_size(self.estimate, ranking), self.n_target - self.n_labelled)

    @property
    def caution(self) -> str | None:
        """What could make the estimate wrong, and what would settle it."""
        if self.labels_to_settle is None:
            return None
        shares = [counts / counts.sum() for counts in (self.source_counts, self.target_counts)]
        risks = {
            "the domains hardly overlap": self.shift.separation >= 0.95 and self.shift.rows >= 20,
            "the predicted class shares are far from the source's": np.abs(shares[0] - shares[1]).sum() > 0.5,
        }
        here = " and ".join(risk for risk, applies in risks.items() if applies)
        return (
            f"The estimate cannot see a change in what the labels mean{here and f', and is less sure because {here}'}. "
            f"About {self.labels_to_settle:,} labels would settle it: suggest --audit --rows {self.labels_to_settle}."
        )

    def quality_lines(self) -> list[str]:
        lines = []
        if measured := self.measured:
            basis = _BASES.get(measured.basis, measured.basis)
            rivals = [f"{each.accuracy:.1%} ({name})" for name, each in measured.unadapted.items()]
            lines.append(
                f"Measured accuracy: {measured.accuracy:.1%} (95% interval {verdict.span(*measured.interval, 1)}), "
                f"by {basis} on {measured.rows:,} rows{_without_adaptation(rivals)}."
            )
            lines += self._risk_lines(measured, "Measured")
        if estimate := self.estimate:
            plain = self.source_only_estimate
            caveat = ", and perhaps misled by the problem" if self.problems and not measured else ""
            lines.append(
                f"Estimated accuracy (not measured{caveat}): {verdict.span(estimate.low, estimate.high)}"
                f"{_without_adaptation([verdict.span(plain.low, plain.high)] if plain else [])}."
            )
        if self.expected and not measured:
            lines += self._risk_lines(self.expected, "Estimated")
        return [*lines, *([self.caution] if self.caution else [])]

    def _risk_lines(self, metrics: Metrics, how: str) -> list[str]:
        if (ranking := metrics.ranking) is None:
            return []
        at, threshold = self.decision.positive, self.decision.threshold
        intervals, rivals = getattr(metrics, "intervals", {}), getattr(metrics, "unadapted", {})

        def figure(name: str, value: float) -> str:
            ends = intervals.get(name)
            return f"{value:.3f} ({ends[0]:.3f} to {ends[1]:.3f})" if ends else f"{value:.2f}"

        rule = (
            "Where it is the most probable class"
            if threshold is None
            else f"From a probability of {threshold:.3g}"
        )
        precision, recall = metrics.precision[at], metrics.recall[at]
        found = (
            "no row is flagged" if np.isnan(precision) else f"precision {precision:.0%}, recall {recall:.0%}"
        )
        if metrics.cost is not None:
            found += f", cost {figure('cost', metrics.cost)} a row; {metrics.trivial_cost:.3f} by flagging all or none"
        return [
            f"{how} for {quoted(self.positive)}: AUC {figure('auc', ranking.auc)}"
            f"{_without_adaptation([f'{each.auc:.3f} ({name})' for name, each in rivals.items()])}. "
            f"Average precision {figure('average_precision', ranking.average_precision)}, "
            f"where chance gives {ranking.base_rate:.3f}.",
            f"{rule}: {found}.",
        ]

    def class_figures(self) -> list[dict[str, Any]]:
        """For each class, its precision and recall: measured, with intervals, and estimated."""
        measured, columns = self.measured, dict[str, Any]()
        for name in "precision", "recall":
            columns[name] = measured and getattr(measured, name)
            columns[f"{name}_interval"] = measured and getattr(measured, f"{name}_intervals")
            columns[f"estimated_{name}"] = self.expected and getattr(self.expected, name)

        def cell(values: Array | None, at: int) -> Any:
            return None if values is None or np.isnan(values[at]).any() else values[at].tolist()

        return [
            {"class": label, **{name: cell(values, at) for name, values in columns.items()}}
            for at, label in enumerate(self.classes.tolist())
        ]

    def figures(self) -> dict[str, Any]:
        estimate, plain, measured, expected = (
            self.estimate,
            self.source_only_estimate,
            self.measured,
            self.expected,
        )
        figures = {
            "estimated_accuracy": estimate and estimate.value,
            "estimated_accuracy_range": estimate and [estimate.low, estimate.high],
            "estimated_source_only_accuracy": plain and plain.value,
            "estimated_source_only_accuracy_range": plain and [plain.low, plain.high],
            "labels_to_settle": self.labels_to_settle,
            "accuracy": measured and measured.accuracy,
            "accuracy_interval": measured and list(measured.interval),
            "accuracy_rows": measured and measured.rows,
            "accuracy_basis": measured and measured.basis,
            "source_accuracy": self.source_accuracy,
            "positive": self.positive,
            "threshold": self.decision.threshold,
        }
        for name in "auc", "average_precision", "cost":
            ends = measured.intervals.get(name) if measured else None
            figures[name], figures[f"{name}_interval"] = (
                measured and getattr(measured, name),
                ends and list(ends),
            )
            figures[f"estimated_{name}"] = expected and getattr(expected, name)
        for name in SOURCE_ONLY, TREES:
            rival, key = measured.unadapted.get(name) if measured else None, name.replace("-", "_")
            figures[f"{key}_accuracy"], figures[f"{key}_auc"] = rival and rival.accuracy, rival and rival.auc
        return figures | {"classes": self.class_figures()}


def _without_adaptation(figures: list[str]) -> str:
    return f"; {', '.join(figures)} with no adaptation" if figures else ""
