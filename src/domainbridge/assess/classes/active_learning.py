"""The target rows whose classes would teach a model most."""

from __future__ import annotations

import numpy as np

from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.kernel_ridge import similarities
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.views import Views
from domainbridge.digest.novelty import UNFAMILIAR
from domainbridge.numerics.arrays import Array

_CANDIDATES = 2000
#: A label says much about the rows of its cluster, and something about its whole region.
_REACHES = 0.05, 0.3
#: A model can be sure and wrong. So every row gets this much of the average doubt on top, and an unfamiliar one more.
_EVERY_ROW, _UNFAMILIAR_ROW = 0.25, 2.0


def pick_rows(predictor: Predictor, count: int) -> Array:
    views = Views.of(predictor.comparable, target_rows=_CANDIDATES)
    sample, n_known = views.sample, len(views.sample.known)
    order = views.n_source + np.r_[sample.known, sample.unknown]
    similarity = similarities(views.aligned_gram[np.ix_(order, order)], _REACHES)
    probabilities = predictor.outputs(predictor.task.sides[1], views.asked)
    classes = np.r_[sample.target_labels[sample.known], probabilities.argmax(axis=1)]
    similarity *= classes[:, None] == classes  # A label speaks only for rows that are put in the same class.
    covered = similarity[:n_known, n_known:].max(axis=0, initial=0)
    doubt = _doubt(probabilities, SecondOpinion.of(views).probabilities) ** 2
    doubt += doubt.mean() * np.where(predictor.novelty[views.asked] > UNFAMILIAR, _UNFAMILIAR_ROW, _EVERY_ROW)
    return views.asked[cover(similarity[n_known:, n_known:], doubt, covered, count)]


def cover(similarity: Array, weights: Array, covered: Array, count: int) -> Array:
    """Greedily, the rows that most raise the weighted sum of each row's similarity to its nearest chosen one."""

    def gains_from(rows: Array, level: Array) -> Array:
        return (weights[rows] @ np.maximum(similarity[rows] - level[rows, None], 0)).astype(np.float64)

    gains, chosen = gains_from(np.arange(len(weights)), covered), list[int]()
    for _ in range(min(count, len(weights))):
        chosen.append(best := int(gains.argmax()))
        raised = np.maximum(covered, similarity[best])
        changed = np.flatnonzero(raised > covered)
        gains += gains_from(changed, raised) - gains_from(changed, covered)
        gains[best], covered = -np.inf, raised
    return np.array(chosen)


def _doubt(model: Array, second: Array) -> Array:
    """From 0, where both classifiers are sure of the model's class, to 1, where both prefer another."""
    both, chosen = (model + second) / 2, (np.arange(len(model)), model.argmax(axis=1))
    own = both[chosen]
    both[chosen] = 0
    return (1 - own + both.max(axis=1)) / 2 + 1e-4
