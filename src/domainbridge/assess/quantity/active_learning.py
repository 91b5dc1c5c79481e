"""The target rows whose values would teach a regressor most."""

from __future__ import annotations

import numpy as np

from domainbridge.assess.kernel_ridge import similarities
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.views import Views
from domainbridge.digest.novelty import UNFAMILIAR
from domainbridge.numerics.arrays import Array

_CANDIDATES = 1000
#: Beside a level's variance of one: those of a slope and of a smooth term, and a label's noise.
_SLOPE, _SMOOTH, _NOISE = 0.3, 0.3, 0.3


def reduce_variance(covariance: Array, count: int, n_known: int) -> Array:
    """Greedily, the rows whose labels most lower a Gaussian process's total variance (Cohn, 1996).

    The first `n_known` rows have labels already.
    """
    known = covariance[:n_known]
    left = covariance - known.T @ np.linalg.solve(known[:, :n_known] + _NOISE * np.eye(n_known), known)
    left, chosen = left[n_known:, n_known:].astype(np.float32), list[int]()
    for _ in range(min(count, len(left))):
        gains = np.einsum("ij,ij->i", left, left) / (left.diagonal() + _NOISE)
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        left -= np.outer(left[best], left[best] / (left[best, best] + _NOISE))
    return np.array(chosen)


def pick_rows(predictor: Predictor, count: int) -> Array:
    views = Views.of(predictor.comparable, target_rows=_CANDIDATES)
    order = np.r_[views.sample.known, views.sample.unknown]
    predictions = predictor.outputs(predictor.task.sides[1], views.target_rows[order])[:, 0]
    # By rank, so that the rows span the range without being its freaks.
    ranks = np.argsort(np.argsort(predictions))
    places = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    smooth = similarities(views.aligned_gram[np.ix_(views.n_source + order, views.n_source + order)], (0.3,))
    is_unfamiliar = predictor.novelty[views.target_rows[order]] > UNFAMILIAR
    # Unfamiliar rows may have a level of their own.
    covariance = (
        1 + np.outer(is_unfamiliar, is_unfamiliar) + _SLOPE * np.outer(places, places) + _SMOOTH * smooth
    )
    return views.asked[reduce_variance(covariance, count, len(views.sample.known))]
