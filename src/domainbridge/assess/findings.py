"""What a diagnosis found, and the same in plain words."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from domainbridge.assess.details import Details
from domainbridge.assess.estimate import Estimate
from domainbridge.assess.measurement import Measurement
from domainbridge.assess.moves import MovedColumn
from domainbridge.assess.problems import Problem
from domainbridge.numerics.arrays import Array
from domainbridge.wording import visible

_SHIFTS = (
    (0.6, "look alike"),
    (0.8, "differ somewhat"),
    (0.95, "differ clearly"),
    (np.inf, "differ strongly"),
)


def _span(low: float, high: float, digits: int = 0) -> str:
    return f"{100 * low:.{digits}f}% to {100 * high:.{digits}f}%"


def _how_many(errors: float) -> str:
    if errors < 0.05:
        return "few rows are"
    return (
        f"about {round(10 * errors)} rows in 10 are"
        if errors > 0.28
        else f"about 1 row in {1 / errors:.0f} is"
    )


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """How far to trust a model's predictions for a target. Printing it gives the summary.

    Attributes
    ----------
    estimate, source_only_estimate : Estimate or None
        The accuracy to expect on the unlabelled rows, with this model and with no adaptation.
    measured : Measurement or None
        Only from labels that the fit did not see.
    source_accuracy : float
        Of a quick classifier, cross-validated on the source.
    separation : float
        How often a classifier tells a source row from a target row: 0.5 for domains that are alike.
    source_counts, target_counts : for each of `classes`; the target's are predicted, but for its labelled rows.
    details : Details or None
        Pictures and listed rows, from a full diagnosis.
    """

    method: str
    classes: Array
    estimate: Estimate | None
    source_only_estimate: Estimate | None
    measured: Measurement | None
    source_accuracy: float
    separation: float
    separation_rows: int
    moved_columns: list[MovedColumn]
    source_counts: Array
    target_counts: Array
    n_labelled: int
    problems: list[Problem]
    #: Why labelled target rows gave no measurement.
    remark: str | None
    left_out: dict[str, str]
    details: Details | None

    @property
    def has_serious_problem(self) -> bool:
        return any(problem.is_serious for problem in self.problems)

    @property
    def grade(self) -> str:
        """One of "good", "fair", "weak", "suspect" or "unknown"."""
        if self.has_serious_problem and not self.measured:
            return "suspect"
        if (figures := self._figures()) is None:
            return "unknown"
        accuracy, low, guess = figures
        if accuracy >= 0.9 and low >= max(0.8, (1 + guess) / 2) and not self.problems:
            return "good"
        return "fair" if accuracy >= max(0.65, guess + (1 - guess) / 4) else "weak"

    def _figures(self) -> tuple[float, float, float] | None:
        """The best figure for accuracy, its lower end, and the accuracy of always naming the commonest class."""
        if self.measured:
            commonest = self.measured.confusion[:-1].sum(axis=1).max() / self.measured.rows
            return self.measured.accuracy, self.measured.interval[0], commonest
        if self.estimate:
            return self.estimate.value, self.estimate.low, self.source_counts.max() / self.source_counts.sum()
        return None

    @property
    def verdict(self) -> str:
        grade, figures = self.grade, self._figures()
        if grade == "suspect":
            return "Do not rely on these predictions until the problem below is explained."
        if figures is None:
            return "Every target row was trained on, so there are no predictions to judge."
        accuracy, _, guess = figures
        rating = {"good": "reliable", "fair": "useful, with mistakes", "weak": "weak"}[grade]
        if grade == "weak" and accuracy < guess + (1 - guess) / 4:
            rating = "little better than naming" if accuracy > guess else "no better than naming"
            rating += " the commonest class"
        check = " Read the problem below first." if self.problems else ""
        if self.measured:
            rows = self.measured.rows
            found = f"{round((1 - accuracy) * rows):,} wrong in {rows:,} checked"
            return f"The predictions are {rating}: {found}.{check}"
        return (
            f"The predictions are probably {rating}: by our estimate, {_how_many(1 - accuracy)} wrong.{check}"
        )

    @property
    def shift(self) -> str:
        """How different the domains are, as a sentence."""
        if self.separation_rows < 20:
            return "There are too few rows to say how far the domains differ."
        is_noise = self.separation < 0.5 + 1.5 / np.sqrt(self.separation_rows)
        words = next(words for limit, words in _SHIFTS if is_noise or self.separation < limit)
        return f"The domains {words}: a classifier tells them apart {self.separation:.0%} of the time (guessing: 50%)."

    def _accuracy_lines(self) -> list[str]:
        lines = []
        if measured := self.measured:
            theirs = measured.source_only_accuracy
            basis = "the answer key" if measured.basis == "answer key" else "cross-validation"
            lines.append(
                f"Measured accuracy: {measured.accuracy:.1%} (95% interval {_span(*measured.interval, 1)}), by {basis} "
                f"on {measured.rows:,} rows"
                + ("." if theirs is None else f"; {theirs:.1%} with no adaptation.")
            )
        if estimate := self.estimate:
            plain = self.source_only_estimate
            caveat = ", and perhaps misled by the problem" if self.has_serious_problem else ""
            lines.append(
                f"Estimated accuracy (not measured{caveat}): {_span(estimate.low, estimate.high)}"
                + (f"; {_span(plain.low, plain.high)} with no adaptation." if plain else ".")
            )
        return lines

    def summary(self) -> list[str]:
        """A few lines of plain text. They can hold column and class names."""
        moved = ", ".join(f"{column.name} ({column.change})" for column in self.moved_columns[:3])
        return [
            self.verdict,
            *(f"Problem: {problem.message}" for problem in self.problems),
            *self._accuracy_lines(),
            *([self.remark] if self.remark else []),
            self.shift + (f" Moved most: {moved}." if moved else ""),
        ]

    def __repr__(self) -> str:
        return "\n".join(map(visible, self.summary()))

    def to_dict(self) -> dict[str, Any]:
        """The summary as values for JSON. Accuracies run from 0 to 1; what is not known is None."""
        estimate, plain, measured = self.estimate, self.source_only_estimate, self.measured
        return {
            "verdict": self.verdict,
            "grade": self.grade,
            "problems": [asdict(problem) for problem in self.problems],
            "estimated_accuracy": estimate and estimate.value,
            "estimated_accuracy_range": estimate and [estimate.low, estimate.high],
            "estimated_source_only_accuracy": plain and plain.value,
            "estimated_source_only_accuracy_range": plain and [plain.low, plain.high],
            "accuracy": measured and measured.accuracy,
            "accuracy_interval": measured and list(measured.interval),
            "accuracy_rows": measured and measured.rows,
            "accuracy_basis": measured and measured.basis,
            "source_only_accuracy": measured and measured.source_only_accuracy,
            "source_accuracy": self.source_accuracy,
            "domain_separation": self.separation,
            "moved_columns": [asdict(column) for column in self.moved_columns],
        }
