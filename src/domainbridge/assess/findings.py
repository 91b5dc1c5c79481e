"""What a diagnosis finds whatever is predicted, and the frame of its summary."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from domainbridge.assess.details import Details, find_details
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.shift import Shift
from domainbridge.digest.novelty import UNFAMILIAR
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.wording import visible

#: The heavy tails of real tables give up to 3% of unfamiliar rows without any shift.
_GROUP_SHARE = 0.04
_FEW_LABELS = 2
#: The names of the models that do not adapt.
SOURCE_ONLY, TREES = "source-only", "trees"
#: Judgements that hold whatever is predicted.
SUSPECT = "suspect", "Do not rely on these predictions until the problem below is explained."
NOTHING_TO_JUDGE = "unknown", "Every target row was trained on, so there are no predictions to judge."


@dataclass(frozen=True)
class Problem:
    name: str
    message: str
    #: Whether the predictions should not be used until it is explained.
    is_serious: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Diagnosis:
    """How far to trust a model's predictions for a target. Printing it gives the summary, and a notebook the report.

    Each kind of outcome adds its figures, `_judgement`, `quality_lines` and `figures`.

    Attributes
    ----------
    shift : how far the domains differ, and in which columns.
    unfamiliar_share : of the target's rows, those whose novelty is above one half.
    details : pictures, listed rows and the columns that drive the predictions; None unless the diagnosis is full.
    """

    #: The report's page.
    template: ClassVar[str]

    method: str
    n_source: int
    n_target: int
    n_labelled: int
    shift: Shift
    unfamiliar_share: float
    problems: list[Problem]
    #: Why labelled target rows gave no measurement, or what a measurement rests on.
    remark: str | None
    left_out: dict[str, str]
    details: Details | None

    @property
    def _judgement(self) -> tuple[str, str]:
        """The grade and its sentence."""
        raise NotImplementedError

    @property
    def grade(self) -> str:
        """One of "good" (only if measured), "fair", "weak", "suspect" or "unknown"."""
        return self._judgement[0]

    @property
    def verdict(self) -> str:
        sentence = self._judgement[1]
        is_unmentioned = self.problems and "the problem below" not in sentence
        return sentence + (" Read the problem below first." if is_unmentioned else "")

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
            "unfamiliar_share": self.unfamiliar_share,
            "domain_separation": self.shift.separation,
            "moved_columns": [asdict(column) for column in self.shift.moved_columns],
            "driving_columns": self.details and [asdict(column) for column in self.details.drivers],
        }

    def __repr__(self) -> str:
        return "\n".join(map(visible, self.summary()))

    def _repr_html_(self) -> str:
        from domainbridge.report.page import framed_report

        return framed_report(self)


def least_group(n_rows: int) -> int:
    """Fewer unfamiliar rows are strays."""
    return max(LEAST_ROWS, round(_GROUP_SHARE * n_rows))


def unfamiliar_rows(predictor: Predictor, error_rate: float | None) -> Iterator[Problem]:
    """Unless labels of some of them are trained on, or the measured `error_rate` shows them to be harmless."""
    is_unfamiliar = predictor.novelty > UNFAMILIAR
    count, share = is_unfamiliar.sum(), is_unfamiliar.mean()
    is_answered = is_unfamiliar[predictor.task.known].sum() >= _FEW_LABELS or (
        error_rate is not None and error_rate < share / 2
    )
    if count >= least_group(len(is_unfamiliar)) and not is_answered:
        cause = (
            "a class that the source lacks" if predictor.task.n_classes else "a case that the source lacks"
        )
        yield Problem(
            "unfamiliar rows",
            f"{count:,} target rows ({share:.0%}) are unlike anything in the source, even with the overall shift "
            f"undone. They may be {cause}, or have drifted further than the rest. Their predictions may be guesses, "
            "and the estimate does not allow for that. They have a novelty above 0.5; suggest picks some to label.",
            is_serious=False,
        )


def common_findings(
    predictor: Predictor,
    predicted: Array,
    doubt: Array,
    problems: list[Problem],
    *,
    full: bool,
    error_rate: float | None = None,
) -> dict[str, Any]:
    """The fields of `Diagnosis` but `remark`, from each target row's coded prediction and any measure of doubt."""
    task, plan = predictor.task, predictor.task.intakes[-1].plan
    return {
        "method": predictor.name,
        "n_source": len(task.source_labels),
        "n_target": len(task.target_labels),
        "n_labelled": len(task.known),
        "shift": Shift.of(predictor.views, by_column=task.shares_columns),
        "unfamiliar_share": float(np.mean(predictor.novelty > UNFAMILIAR)),
        "problems": [*problems, *unfamiliar_rows(predictor, error_rate)],
        "left_out": dict(plan.left_out) if plan and predictor.is_ours else {},
        "details": find_details(predictor, predicted, doubt) if full else None,
    }
