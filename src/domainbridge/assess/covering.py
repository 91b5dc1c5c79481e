"""A greedy choice of rows that stand for many others."""

from __future__ import annotations

import numpy as np

from domainbridge.assess.kernel_ridge import distances_from
from domainbridge.numerics.arrays import Array

#: How many target rows are considered.
CANDIDATES = 2000
#: The share of pairs of rows that are near enough for one's label to say much about the other's.
_REACH = 0.3


def similarities(gram: Array) -> Array:
    """A Gaussian kernel from inner products."""
    distances = distances_from(gram)
    return np.exp(distances / -max(float(np.quantile(distances[::5], _REACH)), 1e-3))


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
