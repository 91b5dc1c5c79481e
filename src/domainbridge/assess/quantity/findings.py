"""The diagnosis of a model that predicts a number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from domainbridge.assess.findings import NOTHING_TO_JUDGE, SOURCE_ONLY, SUSPECT, TREES, Diagnosis
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.numerics.arrays import Array
from domainbridge.wording import listed

#: The least R² that is reliable, the least that its interval may reach, and the least that is useful.
_GOOD, _GOOD_LOW, _USEFUL = 0.9, 0.8, 0.5
_FEWEST_ROWS = 5
#: Below this share of the gap, an offset is not worth a sentence.
_NOTABLE_OFFSET = 0.3


def figure(value: float) -> str:
    """Three significant digits, or every whole one."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"


class Level(NamedTuple):
    mean: float
    spread: float


class Curves(NamedTuple):
    """Each domain's mean row, where rows are spectra."""

    #: The columns' names if those are numbers, such as wavelengths, or else their positions.
    axis: Array
    source: Array
    target: Array


@dataclass(frozen=True, repr=False, kw_only=True)
class QuantityDiagnosis(Diagnosis):
    """A `Diagnosis` for a numeric label.

    Attributes
    ----------
    measured : `rmse`, `mae`, `bias`, `r2` and `coverage` on labels that the fit did not see, or None.
    estimated_rmse : what the model's intervals imply for the target; None for a model that has none.
    """

    template: ClassVar = "quantity.html"

    measured: Residuals | None
    estimated_rmse: float | None
    source_rmse: float | None
    #: Of the source's labels, and of the target's predictions.
    source_level: Level
    target_level: Level
    curves: Curves | None
    offset_share: float | None
    rescaled_columns: list[str]
    n_wild_labels: int

    @property
    def _judgement(self) -> tuple[str, str]:
        if self.measured:
            return self._from_measurement(self.measured)
        if self.has_serious_problem:
            return SUSPECT
        if self.n_labelled == self.n_target:
            return NOTHING_TO_JUDGE
        if self.estimated_rmse is None:
            return (
                "unknown",
                "Not measured: label some target rows to learn how far off these predictions are.",
            )
        spread = max(self.target_level.spread, self.source_level.spread)
        is_useful = self.n_labelled >= _FEWEST_ROWS and self.estimated_rmse**2 < (1 - _USEFUL) * spread**2
        doubt = "" if self.n_labelled else ", unless the target has a level of its own"
        return "fair" if is_useful else "unknown", (
            f"Not measured: by our estimate, predictions are off by about {figure(self.estimated_rmse)}{doubt}."
        )

    def _from_measurement(self, measured: Residuals) -> tuple[str, str]:
        found = f"RMSE {figure(measured.rmse)} on {measured.rows:,} checked rows"
        if (r2 := measured.r2) is None or measured.rows < _FEWEST_ROWS:
            return "unknown", f"Too few different labels were checked to judge by: {found}."
        lowest = 1 - (1 - r2) * (measured.interval[1] / (measured.rmse or 1)) ** 2
        if r2 >= _GOOD and lowest >= _GOOD_LOW and not self.problems:
            return "good", f"The predictions are reliable: {found}."
        if r2 >= _USEFUL:
            return "fair", f"The predictions are useful, with errors: {found}."
        if measured.bias**2 > measured.rmse**2 / 2:
            side = "high" if measured.bias > 0 else "low"
            return "weak", (
                f"The predictions are too {side}, by {figure(abs(measured.bias))} on average: {found}. "
                "Training on a few target labels would mend that."
            )
        return (
            "weak",
            f"The predictions are {'weak' if r2 > 0 else 'no better than the mean label'}: {found}.",
        )

    @property
    def caution(self) -> str | None:
        if self.n_labelled or self.measured:
            return None
        return (
            "Without target labels a new level cannot be seen: if like rows have higher or lower values there, "
            "every prediction and interval is off by as much. Ten labels would show it: suggest --rows 10."
        )

    @property
    def actions(self) -> list[str]:
        """What the model did on its own account."""
        lines = []
        if self.offset_share is not None and self.offset_share >= _NOTABLE_OFFSET and not self.n_labelled:
            lines.append(
                f"The domains differ in ways that the source's own rows do not, so {self.offset_share:.0%} of the "
                "predicted change of level is taken for an instrument's offset, and removed."
            )
        if self.rescaled_columns:
            lines.append(
                f"Taken to be in other units in the target, and converted: {listed(self.rescaled_columns)}."
            )
        if self.n_wild_labels:
            lines.append(
                f"Labels that stand far from all others ({self.n_wild_labels:,}) were not learned from."
            )
        return lines

    def quality_lines(self) -> list[str]:
        lines = []
        if measured := self.measured:
            rivals = ", ".join(f"{figure(each.rmse)} ({name})" for name, each in measured.unadapted.items())
            low, high = map(figure, measured.interval)
            lines += [
                f"Measured RMSE: {figure(measured.rmse)} (95% interval {low} to {high}), by {measured.basis} on "
                f"{measured.rows:,} rows{rivals and f'; {rivals} with no adaptation'}.",
                f"MAE {figure(measured.mae)}, bias {figure(measured.bias)}"
                + ("" if measured.r2 is None else f", R² {measured.r2:.2f}")
                + (
                    "."
                    if measured.coverage is None
                    else f". The 90% intervals hold {measured.coverage:.0%} of the labels."
                ),
            ]
        elif self.estimated_rmse is not None and self.source_rmse is not None:
            lines.append(
                f"Estimated RMSE (not measured): {figure(self.estimated_rmse)}; within the source, "
                f"{figure(self.source_rmse)}."
            )
        (mean, spread), (own_mean, own_spread) = self.source_level, self.target_level
        lines.append(
            f"Predictions have a mean of {level(own_mean, own_spread)} and a standard deviation of "
            f"{figure(own_spread)}; the source's labels, {level(mean, spread)} and {figure(spread)}."
        )
        return [*lines, *self.actions, *([self.caution] if self.caution else [])]

    def figures(self) -> dict[str, Any]:
        measured = self.measured
        figures = {
            name: measured and getattr(measured, name) for name in ("rmse", "mae", "bias", "r2", "coverage")
        }
        for name in SOURCE_ONLY, TREES:
            rival = measured.unadapted.get(name) if measured else None
            figures[f"{name.replace('-', '_')}_rmse"] = rival and rival.rmse
        return figures | {
            "rmse_interval": measured and list(measured.interval),
            "rmse_rows": measured and measured.rows,
            "rmse_basis": measured and measured.basis,
            "estimated_rmse": self.estimated_rmse,
            "source_rmse": self.source_rmse,
            "mean_prediction": self.target_level.mean,
            "source_mean": self.source_level.mean,
            "offset_share": self.offset_share,
            "rescaled_columns": self.rescaled_columns,
            "wild_labels": self.n_wild_labels,
        }


def level(value: float, spread: float) -> str:
    """A value with as many digits as show a hundredth of the `spread`."""
    decimals = 2 - int(f"{spread or value:e}".partition("e")[2])
    return f"{value:,.{max(decimals, 0)}f}" if decimals < 10 else f"{value:.6g}"
