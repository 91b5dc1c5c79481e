"""Prediction intervals, from the errors that a model makes on rows that it was not fitted on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from domainbridge.numerics.arrays import Array
from domainbridge.steps.quantities import WithErrorScale

#: The share of rows that an interval should hold, unless another is asked for.
COVERAGE = 0.9
#: Errors are taken to follow Student's t with this many degrees of freedom: real ones have heavy tails.
TAILS = 5
#: A trend in the errors' size is believed by half on this many rows.
_EVEN_TRUST_ROWS = 100
#: No row's errors are taken to be smaller than this share of the average.
_LEAST_SHARE = 0.3


def half_width(coverage: float = COVERAGE) -> float:
    """Of an interval, in units of the error's scale."""
    return float(stdtrit(TAILS, (1 + coverage) / 2))


def intervals(outputs: Array, coverage: float = COVERAGE, lowest: float = -np.inf) -> Array:
    """Low and high for each row of a regressor's head. No label is below `lowest`."""
    predictions, reach = outputs[:, 0], half_width(coverage) * outputs[:, 1]
    return np.column_stack(
        [np.maximum(predictions - reach, np.minimum(predictions, lowest)), predictions + reach]
    )


def error_variances(outputs: Array) -> Array:
    """The squared error to expect of each row of a regressor's head."""
    return np.square(outputs[:, 1]) * TAILS / (TAILS - 2)


def conformal_factor(errors: Array) -> float:
    """What scales must be multiplied by for `COVERAGE` to hold, given held-out `errors` in their units.

    It is the conformal quantile (Lei et al., 2018), which with under ten errors would be beyond the largest.
    """
    sizes, rank = np.abs(errors), COVERAGE * (len(errors) + 1)
    quantile = np.interp(rank, np.arange(1, len(sizes) + 1), np.sort(sizes))
    return float(quantile * max(1, half_width() / half_width(len(sizes) / (len(sizes) + 1))) / half_width())


def times(scale: WithErrorScale, factor: float) -> WithErrorScale:
    return WithErrorScale(
        *(factor * part for part in (scale.intercept, scale.slope, scale.least, scale.doubt))
    )


def fit_error_scale(predictions: Array, labels: Array) -> WithErrorScale:
    """From held-out predictions. Errors often grow with the prediction, as those of prices and counts do."""
    sizes, centred = np.abs(labels - predictions), predictions - predictions.mean()
    usual = float(sizes.mean()) or 1e-9 * (float(np.abs(labels).max()) or 1.0)
    trust = len(labels) / (len(labels) + _EVEN_TRUST_ROWS)
    slope = float(trust * (centred @ sizes) / (centred @ centred or 1.0))
    shape = WithErrorScale(usual - slope * float(predictions.mean()), slope, _LEAST_SHARE * usual)
    return times(shape, conformal_factor(sizes / shape.at(predictions)) or 1.0)


def recalibrated(scale: WithErrorScale, predictions: Array, labels: Array) -> WithErrorScale:
    """The scale that held-out `predictions` of a target's labels call for. With a few, `scale` still counts."""
    shape = replace(scale, doubt=0.0)
    before = float(np.mean(scale.at(predictions) / shape.at(predictions)))
    measured = conformal_factor((labels - predictions) / shape.at(predictions))
    trust = len(labels) ** 2 / (len(labels) ** 2 + 4)
    return times(shape, trust * measured + (1 - trust) * max(before, measured))
