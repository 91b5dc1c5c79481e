"""Estimating accuracy on a target without its labels.

Without a shift, a model's own confidence is the best guide. With one, predictions tend to be right where
independent classifiers back them, row by row and cluster by cluster. These signs are combined by a line that
benchmarks/estimate.py fits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.confidence_intervals import Estimate
from domainbridge.numerics.arrays import Array, indicators

#: The separation of the domains at which a shift starts to count, and at which it counts in full.
_ALIKE, _APART = 0.52, 0.67
#: The same for the change, between the domains, in how well a nearest neighbour foretells a row's class.
_FULL_CHANGE = 0.05
#: This many target labels halve it, since they have corrected the model's confidence.
_HALVING_LABELS = 50
#: A model that has learned noise is sure of it. So it may beat chance by only this many times what the second
#: opinion grants it.
_MOST_LIFT, _SLACK = 5, 0.04
#: Chance is the line's floor, up to this. A higher one would rest on the source's class shares still holding.
_MOST_CHANCE = 0.5
#: How much say the predicted class shares get in a region's class. The source's get none, since they may have changed.
_SHARES_POWERS = 0, 0.3


class Signs(NamedTuple):
    """Means over the sampled target rows. Each field may also be an array, with one entry a model."""

    #: How often the nearest labelled row has the predicted class, with Spearman's correction for its noise.
    neighbour: float
    #: How often kernel ridge regression gives the predicted class to the row's region of the target.
    region: float
    confidence: float
    #: The accuracy of these predictions if they were dealt at random to rows in the source's class shares.
    chance: float
    #: The most that the second opinion's own accuracy on the source, and its support, leave room for.
    line_ceiling: float
    ceiling: float
    #: From 0 to 1: how far the domains differ, and how far that bears on the predictions.
    shift: float
    distrust: float
    #: The total variation between the source's class shares and the predicted ones.
    share_change: float
    #: Fewer than either the labelled or the unlabelled rows, since both limit what can be known.
    rows: float


@dataclass(frozen=True)
class Formula:
    """From signs to an estimate."""

    offset: float
    #: Of `neighbour`, `region`, and `confidence` less `chance`.
    weights: tuple[float, ...]
    #: How many units of `spread` the range reaches down and up.
    below: float
    above: float

    def value(self, signs: Signs) -> Array:
        line = self.offset + np.dot(self.weights, [*signs[:2], signs.confidence - signs.chance])
        line = np.clip(line, np.minimum(signs.chance, _MOST_CHANCE), signs.line_ceiling)
        value = signs.confidence + signs.distrust * (line - signs.confidence)
        # Bending toward 1, where a cut would do, keeps the best models in order.
        value = np.clip(value, 0, signs.ceiling)
        return np.where(value > 0.97, 0.97 + 0.03 * np.tanh((value - 0.97) / 0.03), value)

    @staticmethod
    def spread(value: Array, signs: Signs) -> Array:
        """The usual size of the error: least for near-perfect predictions, without a shift, and on many rows."""
        middling = np.clip(value, 0.3, 0.95)
        variance = middling * (1 - middling) * (0.005 + 0.035 * signs.shift + 1 / signs.rows)
        return np.sqrt(variance + (0.3 * signs.share_change) ** 2)

    def __call__(self, signs: Signs) -> Estimate:
        value = self.value(signs)
        spread = self.spread(value, signs)
        low, high = np.clip([value - self.below * spread, value + self.above * spread], 0, 1)
        return Estimate(float(value), float(low), float(high))


FORMULA = Formula(offset=-0.2, weights=(0.37, 0.78, 0.14), below=1.64, above=1.22)


def read_signs(opinion: SecondOpinion, probabilities: Array) -> Signs:
    """From a model's probabilities for the rows that the opinion was asked about."""
    predicted, rows = probabilities.argmax(axis=1), np.arange(len(probabilities))
    shares = np.bincount(opinion.source_labels, minlength=probabilities.shape[1]) / len(opinion.source_labels)
    shift = float(np.clip((opinion.separation - _ALIKE) / (_APART - _ALIKE), 0, 1))
    # If the probabilities are right and nothing that matters has moved, this is zero however poor neighbours are.
    change = abs(opinion.source_coherence - float(probabilities[rows, opinion.nearest_labels].mean()))
    chance, support = float(shares[predicted].mean()), float(opinion.probabilities[rows, predicted].mean())
    even = opinion.regional / (opinion.regional.mean(axis=0) + 1e-3)
    predicted_shares = np.bincount(predicted, minlength=len(shares)) / len(predicted) + 1e-3
    regions = np.array([(even * predicted_shares**power).argmax(axis=1) for power in _SHARES_POWERS])
    agreement = np.mean(opinion.nearest_labels == predicted)
    return Signs(
        neighbour=min(float(agreement / np.sqrt(opinion.reliability + 1e-3)), 1),
        region=float(np.mean(regions == predicted)),
        confidence=float(probabilities.max(axis=1).mean()),
        chance=chance,
        line_ceiling=max(opinion.source_accuracy, chance) + _SLACK,
        ceiling=max(chance + _MOST_LIFT * max(support - chance, 0), (1 - shift) * opinion.model_accuracy)
        + _SLACK,
        shift=shift,
        distrust=shift * min(change / _FULL_CHANGE, 1) / (1 + opinion.n_target_labels / _HALVING_LABELS),
        share_change=float(np.abs(probabilities.mean(axis=0) - shares).sum() / 2),
        rows=1 / (1 / len(predicted) + 1 / len(opinion.source_labels)),
    )


def estimate_accuracy(opinion: SecondOpinion, probabilities: Array) -> Estimate:
    """The accuracy to expect of the most probable classes."""
    return FORMULA(read_signs(opinion, probabilities))


def class_chances(opinion: SecondOpinion, probabilities: Array) -> Array:
    """Each asked row's chance of each class: the model's own or, as far as it is distrusted, the mean of three."""
    three = probabilities + opinion.probabilities + indicators(opinion.nearest_labels, probabilities.shape[1])
    return probabilities + read_signs(opinion, probabilities).distrust * (three / 3 - probabilities)
