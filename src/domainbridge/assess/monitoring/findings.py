"""What a check finds in one batch."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from domainbridge.digest.drift import MovedColumn
from domainbridge.wording import visible

Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True, repr=False)
class BatchCheck:
    """Whether a batch is still like the fitted target, and how well the model does on it. Print it for a summary.

    A figure that is not known, or does not suit what is predicted, is None.

    Attributes
    ----------
    drifted : whether `drift` is over the tolerance.
    drift : from 0 to 1, the largest change of a column or of the predictions that sampling does not explain.
    moved_columns : each with its `name`, `distance` and `change`, the farthest first.
    moved_predictions : how the predictions changed, if by more than the tolerance.
    mean_prediction : the mean probability of each class, or the mean predicted number.
    accuracy, auc, rmse : measured on `labelled_rows`.
    estimated_accuracy, estimated_auc, estimated_rmse : expected without labels.
    """

    name: str = ""
    rows: int
    drifted: bool | None = None
    drift: float | None = None
    moved_columns: tuple[MovedColumn, ...] = ()
    moved_predictions: str | None = None
    mean_prediction: dict[Any, float] | float | None = None
    labelled_rows: int = 0
    accuracy: float | None = None
    accuracy_interval: Range | None = None
    auc: float | None = None
    rmse: float | None = None
    estimated_accuracy: float | None = None
    estimated_accuracy_range: Range | None = None
    estimated_auc: float | None = None
    estimated_rmse: float | None = None

    def changes(self, most: int = 3) -> str:
        """The largest changes, in a few words."""
        columns = [f"{column.name} ({column.change})" for column in self.moved_columns[:most]]
        return ", ".join(columns + ([self.moved_predictions] if self.moved_predictions else []))

    @property
    def quality(self) -> str:
        """The measured figures or else the estimated ones, in a few words; empty if there are neither."""
        if self.labelled_rows:
            start, accuracy, auc, rmse = "", self.accuracy, self.auc, self.rmse
        else:
            start, accuracy, auc, rmse = (
                "about ",
                self.estimated_accuracy,
                self.estimated_auc,
                self.estimated_rmse,
            )
        figures = (
            ("accuracy", accuracy, ".1%" if self.labelled_rows else ".0%"),
            ("AUC", auc, ".2f"),
            ("RMSE", rmse, ".3g"),
        )
        return ", ".join(
            f"{name} {start}{value:{form}}" for name, value, form in figures if value is not None
        )

    def drift_sentence(self) -> str:
        claim = f"rows are unlike those that the model was fitted for (drift {self.drift:.2f})"
        return f"These {claim}: {self.changes()}." if self.drifted else f"No sign that these {claim}."

    def quality_sentence(self) -> str:
        if self.labelled_rows:
            return f"Measured on the labelled rows ({self.labelled_rows:,}): {self.quality}."
        if self.quality:
            return f"Estimated, not measured: {self.quality}."
        return "Only labels can tell how well this method's model does on them."

    def to_dict(self) -> dict[str, Any]:
        """As values for JSON."""
        return asdict(self)

    def __repr__(self) -> str:
        drift = [] if self.drift is None else [self.drift_sentence()]
        return "\n".join(map(visible, [*drift, self.quality_sentence()]))
