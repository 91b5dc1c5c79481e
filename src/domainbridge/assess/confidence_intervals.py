"""95% intervals from labelled rows: all of them alike, or a probability sample with weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.moments import effective_count

NORMAL_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A figure, and the range that probably holds the truth."""

    value: float
    low: float
    high: float


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval for a share of `count` rows, which may be an effective count."""
    pull = NORMAL_95**2 / count
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
    return min(float(low), share), max(float(high), share)


def share_of(hits: Array, weights: Array) -> Estimate:
    """The weighted share of `hits`, with Wilson's interval. With no rows it is NaN, between 0 and 1."""
    if not len(hits):
        return Estimate(np.nan, 0.0, 1.0)
    share = float(np.average(hits, weights=weights))
    return Estimate(share, *wilson_interval(share, effective_count(weights)))


def assisted_share(
    hits: Array, weights: Array, hints: Array, mean_hint: float, variance_factor: float = 1.0
) -> Estimate:
    """A share from a probability sample, sharpened by `hints` whose mean over the whole target is known.

    This is the regression estimator of survey sampling, also known as prediction-powered inference. The
    interval is Wilson's at the effective count that its variance implies (Korn and Graubard, 1998).
    """
    plain, shares = share_of(hits, weights), weights / weights.sum()
    centred = hints - shares @ hints
    slope = np.clip(shares**2 @ (centred * (hits - plain.value)) / (shares**2 @ centred**2 + 1e-12), 0, 2)
    value = float(np.clip(plain.value + slope * (mean_hint - shares @ hints), 0, 1))
    residuals = hits - plain.value - slope * centred
    # One more row's worth of variance, as in an equal sample, keeps a few lucky rows from narrowing it.
    binomial, count = plain.value * (1 - plain.value), len(hits)
    ratio = count * (shares**2 @ residuals**2) / binomial if binomial else 1.0
    trust = count * binomial / (count * binomial + 1)
    return Estimate(
        value, *wilson_interval(value, count / (trust * ratio + 1 - trust) / max(variance_factor, 1e-6))
    )
