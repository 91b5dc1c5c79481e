"""The numbers behind the charts of a regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.assess.quantity.findings import Curves, figure, level
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import sample_indices

__all__ = ["figure", "level", "mean_curves", "predicted_against_measured"]

_MOST_POINTS = 500
#: The edges of the plotting area in a picture of 400 by 300.
_LEFT, _RIGHT, _BOTTOM, _TOP = 76, 376, 254, 14


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int
    end: int

    @classmethod
    def of(cls, values: Array, start: int, end: int) -> Axis:
        low, high = np.nanmin(values), np.nanmax(values)
        margin = 0.03 * (high - low) or abs(low) / 10 or 1.0
        return cls(low - margin, high + margin, start, end)

    def __call__(self, values: Array) -> Array:
        return np.round(
            self.start + (values - self.low) / (self.high - self.low) * (self.end - self.start), 1
        )

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to five round values, and their places."""
        rough = (self.high - self.low) / 5
        step = next(
            each for each in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if each >= rough
        )
        values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) + 0.0
        return list(zip(self(values).tolist(), map(_short, values), strict=True))


def _short(value: float) -> str:
    unit, suffix = next(
        each for each in ((1e9, "G"), (1e6, "M"), (1e4, "k"), (0, "")) if abs(value) >= each[0]
    )
    return f"{value / (1e3 if suffix == 'k' else unit or 1):.7g}{suffix}"


@dataclass(frozen=True)
class Plot:
    across: Axis
    up: Axis
    #: For each series, its points' places.
    series: list[list[tuple[float, float]]]


def _plot(across: Axis, up: Axis, *series: tuple[Array, Array]) -> Plot:
    placed = (np.column_stack([across(x), up(y)]) for x, y in series)
    return Plot(
        across, up, [[tuple(point) for point in each[~np.isnan(each[:, 1])].tolist()] for each in placed]
    )


def predicted_against_measured(residuals: Residuals) -> Plot:
    """The line on which they are equal, and then the rows."""
    rows = sample_indices(residuals.rows, _MOST_POINTS)
    both = residuals.labels[rows], residuals.answers[rows, 0]
    across, up = Axis.of(np.array(both), _LEFT, _RIGHT), Axis.of(np.array(both), _BOTTOM, _TOP)
    ends = np.array([across.low, across.high])
    return _plot(across, up, (ends, ends), both)


def mean_curves(curves: Curves, *, as_difference: bool = False) -> Plot:
    every = slice(None, None, -(-len(curves.axis) // _MOST_POINTS))
    lines = [curves.target - curves.source] if as_difference else [curves.source, curves.target]
    across, up = Axis.of(curves.axis, _LEFT, _RIGHT), Axis.of(np.array(lines), _BOTTOM, _TOP)
    return _plot(across, up, *((curves.axis[every], line[every]) for line in lines))
