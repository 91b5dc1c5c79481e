"""Stacking: the weights of several models' logits, by their likelihood on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from domainbridge.numerics.arrays import Array, indicators


def stack(each: Sequence[Array], labels: Array, weights: Array, strength: float = 3.0) -> tuple[Array, Array]:
    """The factors of 0 or more and the class biases under which the members' summed logits fit `labels` best.

    That is a logarithmic opinion pool. A Gaussian prior of this `strength` leans toward the members' mean.
    """
    logits = np.array([part - part.mean(axis=1, keepdims=True) for part in each], np.float64)
    count, _, n_classes = logits.shape
    truth = indicators(labels, n_classes, np.float64)
    start, precisions = (
        np.repeat([1 / count, 0], [count, n_classes]),
        np.repeat([strength, 1], [count, n_classes]),
    )

    def loss(point: Array) -> tuple[float, Array]:
        logs = special.log_softmax(np.tensordot(point[:count], logits, 1) + point[count:], axis=1)
        misses, pull = weights[:, None] * (np.exp(logs) - truth), precisions * (point - start)
        slope = np.r_[np.tensordot(logits, misses, 2), misses.sum(axis=0)]
        return (point - start) @ pull / 2 - weights @ logs[np.arange(len(labels)), labels], slope + pull

    bounds = [(0, None)] * count + [(None, None)] * n_classes
    best = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    ).x
    return best[:count], best[count:]
