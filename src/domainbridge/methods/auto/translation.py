"""What the class scores of a source and a target say about the two."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array, indicators
from domainbridge.numerics.moments import class_sums
from domainbridge.steps.priors import mixing_shares

#: Other shares must predict this much less variance in the scores, or the two cases cannot be told apart.
_LEAST_SHORTFALL = 0.35
#: How far the target's variance may be from the source's, as a share of that shortfall.
_VARIANCE_SLACK = 0.4
_CLARITY_SLACK = 0.03


def correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def _clarity(scores: Array) -> float:
    return correlation(scores, indicators((scores - scores.mean(axis=0)).argmax(axis=1), scores.shape[1]))


def is_translated(source: Array, labels: Array, target: Array, target_mean: Array) -> bool:
    """Whether a target has slid along the line between the classes, rather than holding mostly one class.

    The mean score is the same in both cases. But the first still spreads over all classes, and falls into
    them as clearly as the source. Pass held-out scores for `source`; those of `target` may be centred.
    """
    counts, sums = class_sums(source, labels, source.shape[1])
    counts, means = counts[counts > 0], sums[counts > 0] / counts[counts > 0, None]
    # The heavy last row makes the shares add up to one.
    heavy = 100 * np.abs(means).max()
    shares = mixing_shares(np.vstack([means.T, np.full(len(means), heavy)]), np.append(target_mean, heavy))
    if not shares.any():
        return False
    usual, implied = (np.trace(np.cov(means.T, aweights=each, ddof=0)) for each in (counts, shares))
    ours, theirs = source.var(axis=0).sum(), target.var(axis=0).sum()
    return bool(
        usual - implied > _LEAST_SHORTFALL * ours
        and abs(theirs - ours) < _VARIANCE_SLACK * (usual - implied)
        and _clarity(target) > _clarity(source) - _CLARITY_SLACK
    )
