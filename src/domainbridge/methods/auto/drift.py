"""How far a target has moved, other than by its class shares."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.steps.priors import mixing_shares


def unexplained_drift(source: Array, members: Array, target: Array) -> float:
    """The distance from the target's mean to the nearest mixture of the source's class means.

    On kernel features that is a maximum mean discrepancy (MMD). It is in standard deviations of the source's
    rows, and leaves out twice what sampling alone would give, so it is 0 under label shift or none.
    """
    members = members[:, members.any(axis=0)]
    centre, counts = source.mean(axis=0), members.sum(axis=0, dtype=np.float64)
    source, gap = source - centre, target.mean(axis=0, dtype=np.float64) - centre
    means, total = members.T @ source / counts[:, None], mean_squared_length(source) + 1e-9
    # The heavy last row makes the shares add up to one.
    shares = mixing_shares(np.vstack([means.T, np.full(len(means), 10.0)]), np.append(gap, 10.0))
    noise = total * (1 / len(target) + shares**2 @ (1 / counts))
    return float(np.sqrt(max(np.square(gap - shares @ means).sum() - 2 * noise, 0) / total))
