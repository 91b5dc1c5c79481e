"""How far predictions are from measured values."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtri

from domainbridge.methods.regression.intervals import error_variances, intervals
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.moments import effective_count


@dataclass(frozen=True)
class Residuals:
    """Predictions of some target rows beside their labels."""

    labels: Array
    #: A prediction, and the scale of its error or NaN.
    answers: Array
    #: How many target rows each stands for.
    weights: Array
    basis: str
    #: Of the models that do not adapt, on the same rows.
    unadapted: dict[str, Residuals] = field(default_factory=dict)

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    @property
    def rows(self) -> int:
        return len(self.labels)

    @property
    def errors(self) -> Array:
        return self.answers[:, 0] - self.labels

    @property
    def rmse(self) -> float:
        return self._mean(self.errors**2) ** 0.5

    @property
    def mae(self) -> float:
        return self._mean(np.abs(self.errors))

    @property
    def bias(self) -> float:
        """Above zero if the predictions are too high."""
        return self._mean(self.errors)

    @property
    def r2(self) -> float | None:
        """None if the labels are all equal."""
        variance = self._mean((self.labels - self._mean(self.labels)) ** 2)
        return 1 - self.rmse**2 / variance if np.ptp(self.labels) else None

    @property
    def coverage(self) -> float | None:
        """The share of labels within their 90% intervals, if the model gives any."""
        low, high = intervals(self.answers).T
        return None if np.isnan(low).any() else self._mean((low <= self.labels) & (self.labels <= high))

    @property
    def interval(self) -> tuple[float, float]:
        """95%, for the RMSE: chi-squared, with fewer degrees of freedom for heavier tails (Satterthwaite)."""
        squares, shares = self.errors**2, self.weights / self.weights.sum()
        variance = shares**2 @ (squares - self.rmse**2) ** 2
        freedom = effective_count(self.weights)
        freedom = min(freedom, 2 * self.rmse**4 / variance) if variance else freedom
        low, high = self.rmse * np.sqrt(freedom / chdtri(freedom, [0.025, 0.975]))
        return float(low), float(high)

    def is_worse_than(self, other: Residuals) -> bool:
        """By a tenth or more, and by over two standard errors of the paired difference."""
        gaps, shares = self.errors**2 - other.errors**2, self.weights / self.weights.sum()
        mean = self._mean(gaps)
        is_clear = self.rows >= 10 and mean > 2 * np.sqrt(shares**2 @ (gaps - mean) ** 2)
        return bool(is_clear and self.rmse > 1.1 * other.rmse)


def expected_rmse(answers: Array) -> float | None:
    """What a model's own error scales imply; None if it has none."""
    if not len(answers) or np.isnan(answers[:, 1]).any():
        return None
    return float(np.sqrt(np.mean(error_variances(answers))))
