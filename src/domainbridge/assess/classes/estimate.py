"""Estimating accuracy on a target without its labels.

Predictions tend to be right where independent classifiers back them. Such signs are combined by a line
that benchmarks/estimate.py fits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.intervals import Estimate
from domainbridge.numerics.arrays import Array


class Signs(NamedTuple):
    """Means over the sampled target rows. Each field may also be an array, with one entry a model."""

    confidence: float
    neighbours: float
    agreement: float
    chance: float
    #: Fewer than either the labelled or the unlabelled rows, since both limit what can be known.
    rows: float


@dataclass(frozen=True)
class Formula:
    """From signs to an estimate."""

    offset: float
    #: Of the first signs.
    weights: tuple[float, ...]
    #: How many units of `spread` the range reaches down and up.
    below: float
    above: float

    def value(self, signs: Signs) -> Array:
        return np.clip(self.offset + np.dot(self.weights, signs[: len(self.weights)]), 0, 0.99)

    @staticmethod
    def spread(value: Array, signs: Signs) -> Array:
        """The usual size of the error: least for near-perfect predictions, and more on few rows."""
        middling = np.clip(value, 0.3, 0.93)
        return np.sqrt(middling * (1 - middling) * (0.04 + 1 / signs.rows))

    def __call__(self, signs: Signs) -> Estimate:
        value = self.value(signs)
        spread = self.spread(value, signs)
        low, high = np.clip([value - self.below * spread, value + self.above * spread], 0, 1)
        return Estimate(float(value), float(low), float(high))


FORMULA = Formula(offset=0.02, weights=(0.19, 0.59, 0.31, -0.19), below=1.8, above=1.3)


def read_signs(opinion: SecondOpinion, probabilities: Array) -> Signs:
    """From a model's probabilities for the rows that the opinion was asked about."""
    predicted = probabilities.argmax(axis=1)
    shares = np.bincount(opinion.source_labels, minlength=probabilities.shape[1]) / len(opinion.source_labels)
    return Signs(
        confidence=float(probabilities.max(axis=1).mean()),
        neighbours=float(np.mean(opinion.neighbours == predicted[:, None])),
        agreement=float(np.mean(opinion.probabilities.argmax(axis=1) == predicted)),
        chance=float(shares[predicted].mean()),
        rows=1 / (1 / len(predicted) + 1 / len(opinion.source_labels)),
    )


def estimate_accuracy(opinion: SecondOpinion, probabilities: Array) -> Estimate:
    """The accuracy to expect of the most probable classes."""
    return FORMULA(read_signs(opinion, probabilities))


def class_chances(opinion: SecondOpinion, probabilities: Array) -> Array:
    """Each asked row's chance of each class, with less faith in the model than it has in itself."""
    return (probabilities + opinion.probabilities) / 2
