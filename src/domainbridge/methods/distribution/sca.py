"""Scatter component analysis."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import KernelMethod, component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.maps import RowMap


def solve_sca(
    space: Space, n_components: int, *, label_weight: float, alignment: float, ridge: float
) -> Array:
    pooled, labelled = space.pooled.moments, space.labelled
    gain = np.hstack(
        [
            np.sqrt(1 - label_weight) * scatter_factor(pooled.covariance),
            np.sqrt(label_weight / labelled.moments.count) * labelled.between_factor,
        ]
    )
    means = np.array([domain.moments.mean for domain in space.each])
    gaps = np.sqrt(alignment / len(means)) * (means - means.mean(axis=0)).T
    width = len(pooled.mean)
    cost = ridge * (np.trace(pooled.covariance) / width or 1.0) * np.eye(width)
    if label_weight:
        cost += labelled.within_scatter / labelled.moments.count
    return Eigenproblem.of(gain, cost).leading(n_components, gaps, scale="cost")


@with_parameters
class SCA(KernelMethod, RepresentationAdapter):
    """Scatter component analysis (Ghifary, Balduzzi, Kleijn and Zhang, 2017).

    Discriminant analysis that also avoids the directions in which domains differ, so it suits several
    sources. With the covariances of all rows (T), between classes (B), within classes (W) and of the
    domains' means (D), it takes the leading solutions, each of cost one, of::

        ((1 - label_weight) T + label_weight B) v = value (alignment D + W + r I) v

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 20, or two a class if that is more.
    label_weight : float
        The paper's beta, from 0 to 1. At 0, W is dropped too: the paper's unsupervised form.
    alignment : float
        The paper's delta.
    ridge : float
        r as a multiple of a feature's mean variance.
    {kernel}

    Notes
    -----
    Departures from the paper, and limits:

    - It is linear by default, with covariances for sums and a relative ridge.
    - Components are not divided by the root of their eigenvalue, which inflates the noise in all those past the
      number of classes.
    - The unsupervised form could not be checked against the paper.
    """

    n_components: int | str = "auto"
    _: KW_ONLY
    label_weight: float = 0.5
    alignment: float = 1.0
    ridge: float = 1.0

    def _represent(self, task: Task) -> RowMap:
        space = Space.of(task).with_norm_kernel(self)
        count = component_count(self.n_components, 20, task)
        return space.projection(
            solve_sca(
                space, count, label_weight=self.label_weight, alignment=self.alignment, ridge=self.ridge
            )
        )
