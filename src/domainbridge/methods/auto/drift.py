"""How far a target has moved, other than by its class shares; and whether its classes are still the source's."""

from __future__ import annotations

import numpy as np

from domainbridge.methods.auto.learner import correlation
from domainbridge.methods.auto.quantification import nearest_mixture
from domainbridge.numerics.arrays import Array, indicators, squared_lengths
from domainbridge.numerics.moments import mean_squared_length


def unexplained_drift(source: Array, members: Array, target: Array) -> float:
    """The distance from the target's mean to the nearest mixture of the source's class means.

    On kernel features that is a maximum mean discrepancy (MMD). It is in standard deviations of the source's
    rows, and leaves out twice what sampling alone would give, so it is 0 under label shift or none.
    """
    members = members[:, members.any(axis=0)]
    centre, counts = source.mean(axis=0), members.sum(axis=0, dtype=np.float64)
    source, gap = source - centre, target.mean(axis=0, dtype=np.float64) - centre
    means, total = members.T @ source / counts[:, None], mean_squared_length(source) + 1e-9
    shares, within = nearest_mixture(means, gap), total - counts @ squared_lengths(means) / len(source)
    noise = max(within, 1e-3 * total) * (1 / len(target) + shares**2 @ (1 / counts))
    return float(np.sqrt(max(np.square(gap - shares @ means).sum() - 2 * noise, 0) / total))


def reverse_scores(source: Array, members: Array, target: Array, *candidates: Array) -> list[float]:
    """Reverse validation: for each table of logits, how well a model of its classes alone predicts the source."""
    source, target = source - source.mean(axis=0), target - target.mean(axis=0)
    gram = (target.T @ target).astype(np.float64)
    inverse = np.linalg.inv(gram + (2 * np.trace(gram) / len(target) + 1e-6) * np.eye(len(gram)))
    matrices = (
        inverse @ (target.T @ indicators(each.argmax(axis=1), members.shape[1])) for each in candidates
    )
    return [correlation(source @ matrix.astype(np.float32), members) for matrix in matrices]
