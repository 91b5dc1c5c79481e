"""The geodesic flow kernel."""

from __future__ import annotations

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import component_count
from domainbridge.methods.subspace.axes import completed
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.spectral import principal_axes

# The arc cosine cannot resolve smaller angles.
_LEAST_ANGLE = 1e-6


def geodesic_flow(start: Array, end: Array) -> Array:
    """R such that ``R @ R.T`` is the mean projector along the shortest path between two orthonormal bases."""
    left, cosines, right = np.linalg.svd(start.T @ end)
    angles = np.arccos(np.clip(cosines, 0, 1))
    moves, along = angles > _LEAST_ANGLE, start @ left
    angles = angles[moves]
    across = (end @ right.T - along * cosines)[:, moves] / np.sin(angles)

    # In each plane the mean projector has the eigenvalues (1 +- sin(angle) / angle) / 2, along the
    # direction halfway between the two bases and at a right angle to it.
    cos, sin, ratio = np.cos(angles / 2), np.sin(angles / 2), np.sinc(angles / np.pi)
    halfway = (along[:, moves] * cos + across * sin) * np.sqrt((1 + ratio) / 2)
    sideways = (across * cos - along[:, moves] * sin) * np.sqrt((1 - ratio) / 2)
    return np.hstack([along[:, ~moves], halfway, sideways])


def solve_gfk(task: Task, n_components: int | str) -> Linear:
    count = component_count(n_components, 20, task)
    source, target = (principal_axes(rows, count)[1] for rows in (task.source, task.target))
    return Linear(geodesic_flow(completed(source, target), completed(target, source)))


@with_parameters
class GFK(RepresentationAdapter):
    """Geodesic flow kernel (Gong, Shi, Sha and Grauman, 2012).

    For wide features whose main directions differ between the domains. It compares rows in every subspace
    P(t) on the shortest path from the source's principal subspace to the target's::

        kernel(x, z) = integral of x' P(t) P(t)' z over t from 0 to 1

    The features have exactly these inner products, and at most twice `n_components` columns. No label
    shapes them.

    Parameters
    ----------
    n_components : int or "auto"
        Each subspace's size (d), at most the rank. "auto" is 20, or two a class if that is more.
    classifier : str or scikit-learn classifier
        "auto" is the nearest neighbour by angle; "nearest" is the paper's rule.

    Notes
    -----
    Departures from the paper, and limits:

    - The size is fixed, with no search, and may exceed half the columns. A domain with too few axes borrows the
      other's.
    - The principal angles come from one small SVD, so no columns-by-columns kernel is formed.
    - Neighbours go by angle, since the features keep differences in length that say little about the class.
    """

    n_components: int | str = "auto"

    def _represent(self, task: Task) -> RowMap:
        return solve_gfk(task, self.n_components)
