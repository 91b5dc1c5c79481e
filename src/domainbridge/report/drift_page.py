"""Drift and quality over a series of batches, as one HTML page."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.report.charts import PALETTE, round_up
from domainbridge.report.page import render, write_page

#: The plot's place in a box of 400 by 230.
_LEFT, _WIDTH, _BOTTOM, _HEIGHT = 52, 336, 196, 182
_MOST_COLUMNS, _MOST_CLASSES = 15, 6


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    #: For each batch, a value or None.
    values: Sequence[float | None]
    is_estimate: bool = False


@dataclass(frozen=True)
class Timeline:
    """Lines over the batches."""

    caption: str
    series: list[Series]
    low: float
    high: float
    #: How the axis writes a value.
    form: str

    def x(self, batch: int) -> float:
        return round(_LEFT + _WIDTH * (batch + 0.5) / len(self.series[0].values), 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - _HEIGHT * (value - self.low) / (self.high - self.low), 1)

    def points(self, series: Series) -> list[tuple[float, float]]:
        return [(self.x(at), self.y(value)) for at, value in enumerate(series.values) if value is not None]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.y(value), format(value, self.form)) for value in np.linspace(self.low, self.high, 3)]


def _fitted(caption: str, series: list[Series], form: str, *, from_zero: bool = True) -> Timeline | None:
    """With an axis that suits the values; None if there are none."""
    series = [each for each in series if any(value is not None for value in each.values)]
    if not (values := [value for each in series for value in each.values if value is not None]):
        return None
    if form != ".3g":
        return Timeline(caption, series, 0.5 * (min(values) > 0.5), round_up(max(values)), form)
    low, high = min(values) * (not from_zero), max(values)
    margin = 0.1 * (high - low or abs(high) or 1)
    return Timeline(caption, series, low - margin * (not from_zero), high + margin, form)


def _quality(batches: Sequence[BatchCheck], caption: str, figure: str, form: str) -> Timeline | None:
    measured, estimated = (
        [getattr(batch, name) for batch in batches] for name in (figure, f"estimated_{figure}")
    )
    series = [
        Series("Measured", "#0072b2", measured),
        Series("Estimated", "#7d8794", estimated, is_estimate=True),
    ]
    return _fitted(caption, series, form)


def _predictions(batches: Sequence[BatchCheck]) -> Timeline | None:
    means: list[Any] = [batch.mean_prediction for batch in batches]
    if not isinstance(means[0], dict):
        return _fitted("Mean prediction", [Series("", "#0072b2", means)], ".3g", from_zero=False)
    shares = {name: [each[name] for each in means] for name in means[0]}
    if len(shares) == 2:
        shown = [min(shares, key=lambda name: shares[name][0])]
    else:
        shown = sorted(shares, key=lambda name: -np.ptp(shares[name]))[:_MOST_CLASSES]
    caption = "Predicted shares" + (" that changed most" if len(shares) > _MOST_CLASSES else "")
    return _fitted(
        caption, [Series(str(name), PALETTE[at], shares[name]) for at, name in enumerate(shown)], ".0%"
    )


def _moves(batches: Sequence[BatchCheck]) -> dict[str, list[Any]]:
    """For the columns that moved most, how each did in each batch, or None."""
    each = [{column.name: column for column in batch.moved_columns} for batch in batches]
    farthest = sorted(
        (column for moved in each for column in moved.values()), key=lambda column: -column.distance
    )
    names = list(dict.fromkeys(column.name for column in farthest))[:_MOST_COLUMNS]
    return {name: [moved.get(name) for moved in each] for name in names}


def write_drift_report(
    batches: Sequence[BatchCheck],
    path: str | os.PathLike[str],
    verdict: str,
    tolerance: float,
    *,
    title: str = "",
    notes: Sequence[str] = (),
) -> None:
    sizes = [batch.drift or 0.0 for batch in batches]
    drift = Timeline("Drift", [Series("", "#7d8794", sizes)], 0, round_up(max(*sizes, 2 * tolerance)), "g")
    others = [
        _quality(batches, "Accuracy", "accuracy", ".0%"),
        _quality(batches, "AUC", "auc", "g"),
        _quality(batches, "RMSE", "rmse", ".3g"),
        _predictions(batches),
    ]
    values = {
        "batches": batches,
        "verdict": verdict,
        "tolerance": tolerance,
        "notes": notes,
        "moves": _moves(batches),
    }
    write_page(render("drift.html", title=title, drift=drift, timelines=filter(None, others), **values), path)
