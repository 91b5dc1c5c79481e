"""Estimating accuracy on a target without its labels.

Predictions tend to be right where an independent classifier backs them, and where they follow the
target's own structure. Such signs are combined by a line that benchmarks/estimate.py fits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domainbridge.assess.predictions import (
    Predictions,
)
from domainbridge.assess.second_opinion import SecondOpinion
from domainbridge.numerics.arrays import Array

#: A class predicted for fewer rows than this has little say.
_STRAY_ROWS = 5


class Signs(NamedTuple):
    """Means over the sampled target rows. Each field may also be an array, with one entry a model."""

    #: The second opinion's mean probability for the predicted class.
    support: float
    #: How probable a prediction is, given the labels and the predictions for the other rows; classes count alike.
    coherence: float
    #: Coherence means less where the classes are easy to tell apart anyway.
    source_accuracy: float
    #: The model's own mean probability for its predictions.
    confidence: float
    #: What `support` would be if the predictions were dealt to the rows at random.
    chance: float
    #: Fewer than either the labelled or the unlabelled rows, since both limit what can be known.
    rows: float


@dataclass(frozen=True)
class Estimate:
    """An estimate of accuracy, which is not a measurement, and the range that probably holds the truth."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Formula:
    """From signs to an estimate."""

    offset: float
    #: Of the first five signs.
    weights: tuple[float, ...]
    #: How many units of `spread` the range reaches down and up.
    below: float
    above: float

    def value(self, signs: Signs) -> Array:
        line = self.offset + np.dot(self.weights, signs[: len(self.weights)])
        # Predictions can cohere when nothing is learned, so the line counts only as far as support does.
        lift = np.maximum(signs.support - signs.chance, 0)
        floor = np.minimum(signs.support, signs.chance) + lift / 2
        value = np.clip(line, floor, signs.chance + 2 * lift)
        # Bending toward 1, where a cut would do, keeps the best models in order.
        return np.where(value > 0.92, 0.92 + 0.08 * np.tanh((value - 0.92) / 0.08), value)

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


FORMULA = Formula(offset=-0.02, weights=(0.42, 0.84, -0.51, 0.33, -0.11), below=2.48, above=1.51)


def read_signs(opinion: SecondOpinion, predictions: Predictions) -> Signs:
    """The signs for predictions that cover every row of the target."""
    predicted, probabilities = predictions.codes[opinion.sample.asked], opinion.probabilities
    support, coherence = probabilities[np.arange(len(predicted)), predicted], opinion.coherence(predicted)
    even = 1 / (np.bincount(predicted)[predicted] + _STRAY_ROWS)
    return Signs(
        support=float(support.mean()),
        coherence=float(np.average(coherence, weights=even)),
        source_accuracy=opinion.source_accuracy,
        confidence=float(predictions.confidence[opinion.sample.asked].mean()),
        chance=float(probabilities.mean(axis=0)[predicted].mean()),
        rows=1 / (1 / len(predicted) + 1 / len(opinion.sample.labels)),
    )


def estimate_accuracy(opinion: SecondOpinion, predictions: Predictions) -> Estimate | None:
    """The accuracy to expect on the unlabelled target rows; None if there are none."""
    return FORMULA(read_signs(opinion, predictions)) if len(opinion.sample.asked) else None
