"""What a diagnosis finds whatever is predicted, and the frame of its summary."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from domainbridge.assess.details import Details, find_details
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.shift import Shift
from domainbridge.assess.views import shares_columns
from domainbridge.numerics.arrays import Array
from domainbridge.wording import visible


@dataclass(frozen=True)
class Problem:
    name: str
    message: str
    #: Whether the predictions should not be used until it is explained.
    is_serious: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Diagnosis:
    """How far to trust a model's predictions for a target. Printing it gives the summary, and a notebook the report.

    Each kind of outcome adds its figures, `grade`, `verdict`, `quality_lines` and `figures`.

    Attributes
    ----------
    shift : how far the domains differ, and in which columns.
    details : pictures, listed rows and the columns that drive the predictions; None unless the diagnosis is full.
    """

    #: The report's page.
    template: ClassVar[str]

    method: str
    n_source: int
    n_target: int
    n_labelled: int
    shift: Shift
    problems: list[Problem]
    #: Why labelled target rows gave no measurement, or what a measurement rests on.
    remark: str | None
    left_out: dict[str, str]
    details: Details | None

    @property
    def grade(self) -> str:
        """One of "good" (only if measured), "fair", "weak", "suspect" or "unknown"."""
        raise NotImplementedError

    @property
    def verdict(self) -> str:
        raise NotImplementedError

    def quality_lines(self) -> list[str]:
        """The summary's lines on how good the predictions are."""
        raise NotImplementedError

    def figures(self) -> dict[str, Any]:
        """The same, for JSON."""
        raise NotImplementedError

    @property
    def has_serious_problem(self) -> bool:
        return any(problem.is_serious for problem in self.problems)

    def summary(self) -> list[str]:
        """A few lines of plain text. They can hold column and class names."""
        moved = ", ".join(f"{column.name} ({column.change})" for column in self.shift.moved_columns[:3])
        return [
            self.verdict,
            *(f"Problem: {problem.message}" for problem in self.problems),
            *self.quality_lines(),
            *([self.remark] if self.remark else []),
            str(self.shift) + (f" Moved most: {moved}." if moved else ""),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The summary as values for JSON. Shares run from 0 to 1; what is not known is None."""
        return {
            "verdict": self.verdict,
            "grade": self.grade,
            "problems": [asdict(problem) for problem in self.problems],
            **self.figures(),
            "domain_separation": self.shift.separation,
            "moved_columns": [asdict(column) for column in self.shift.moved_columns],
            "driving_columns": self.details and [asdict(column) for column in self.details.drivers],
        }

    def __repr__(self) -> str:
        return "\n".join(map(visible, self.summary()))

    def _repr_html_(self) -> str:
        from domainbridge.report.page import framed_report

        return framed_report(self)


def common_findings(
    predictor: Predictor, predicted: Array, doubt: Array, problems: list[Problem], *, full: bool
) -> dict[str, Any]:
    """The fields of `Diagnosis` but `remark`, from each target row's coded prediction and any measure of doubt."""
    task, plan = predictor.task, predictor.task.intakes[-1].plan
    return {
        "method": predictor.name,
        "n_source": len(task.source_labels),
        "n_target": len(task.target_labels),
        "n_labelled": len(task.known),
        "shift": Shift.of(predictor.views, by_column=shares_columns(task)),
        "problems": problems,
        "left_out": dict(plan.left_out) if plan and predictor.is_ours else {},
        "details": find_details(predictor, predicted, doubt) if full else None,
    }
