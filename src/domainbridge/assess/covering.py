"""A greedy choice of rows that stand for many others."""

from __future__ import annotations

from functools import reduce

import numpy as np

from domainbridge.assess.kernel_ridge import distances_from
from domainbridge.numerics.arrays import Array


def similarities(gram: Array, reaches: tuple[float, ...]) -> Array:
    """The mean of Gaussian kernels, from inner products. A reach is the share of pairs within a kernel's width."""
    distances = distances_from(gram)
    widths = np.maximum(np.quantile(distances[::5], reaches), 1e-3).tolist()
    return reduce(np.add, (np.exp(distances / -width) for width in widths)) / len(widths)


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
