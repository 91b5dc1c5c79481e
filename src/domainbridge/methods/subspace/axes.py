"""Principal axes for a domain of too few rows."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array


def completed(axes: Array, other: Array) -> Array:
    """Orthonormal `axes`, widened to the size of `other` by the directions of `other` that they miss.

    A domain of few rows has few axes, and must not narrow the other domain's subspace.
    """
    axes = axes[:, np.linalg.norm(axes, axis=0) > 0.5]  # rows that are all alike have a zero axis
    if axes.shape[1] >= other.shape[1]:
        return axes
    unseen = np.linalg.svd(other.T @ axes)[0][:, axes.shape[1] :]
    return np.hstack([axes, other @ unseen])
