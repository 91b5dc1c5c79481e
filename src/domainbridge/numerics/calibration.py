"""Turning class scores into probabilities, and those into classes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import optimize

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import Softmax


def softmax_reaching(excess: Callable[[Array], float], scores: Array, least: float, most: float) -> Softmax:
    """The softmax, of an inverse temperature in the range, at which an `excess` that rises with it is nearest zero."""

    @cache
    def at(power: float) -> float:
        return float(excess(Softmax(np.exp(power))(scores)))

    low, high = np.log([least, most])
    if at(low) >= 0 or at(high) <= 0:
        return Softmax(float(least if at(low) >= 0 else most))
    return Softmax(float(np.exp(optimize.brentq(at, low, high, xtol=1e-5))))


def fit_softmax(scores: Array, labels: Array) -> Softmax:
    """The softmax whose temperature gives `labels` the highest likelihood. Pass held-out scores."""
    usable = np.isfinite(scores[np.arange(len(labels)), labels])
    scores, labels = scores[usable].astype(np.float64), labels[usable]
    if not len(labels):
        return Softmax()
    scores -= scores.max(axis=1, keepdims=True)
    scores = np.maximum(scores, scores[np.isfinite(scores)].min())
    spread = -scores.mean()
    if spread <= 0:
        return Softmax()
    # Doubting one label in all keeps the inverse temperature finite when every score is right.
    doubt = 1 / (len(labels) + 2)
    observed = (1 - doubt) * scores[np.arange(len(labels)), labels].mean() + doubt * scores.mean()
    # The likelihood peaks where the expected score equals the observed one, which rises as it gets colder.
    return softmax_reaching(
        lambda chances: np.vdot(chances, scores) / len(labels) - observed, scores, 1e-2 / spread, 1e3 / spread
    )


def decide(probabilities: Array, positive: int | None = None, threshold: float | None = None) -> Array:
    """Each row's class: `positive` from the `threshold` up and otherwise the most probable of the rest."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    others = np.where(np.arange(probabilities.shape[1]) == positive, -1, probabilities)
    return np.where(probabilities[:, positive] >= threshold, positive or 0, others.argmax(axis=1))
