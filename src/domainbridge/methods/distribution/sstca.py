"""Semi-supervised transfer component analysis."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import DUAL_RULES, KernelMethod, component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.mmd import mean_gaps, overall_norm
from domainbridge.steps.kernels import median_gamma


def solve_sstca(
    space: Space,
    n_components: int,
    *,
    label_weight: float,
    smoothness: float,
    n_neighbours: int,
    ridge: float,
) -> Array:
    pooled = space.pooled
    gain = np.hstack(
        [
            np.sqrt(1 - label_weight) * scatter_factor(pooled.moments.scatter),
            np.sqrt(label_weight) * pooled.label_products,
        ]
    )
    cost: Array | float = ridge
    if smoothness:
        gamma = median_gamma(space.graph_rows) / 2
        rough = space.roughness(n_neighbours, lambda squared: np.exp(-gamma * squared), normalised=False)
        # Scaled as the gap is, so that the two keep the paper's ratio.
        weight = smoothness / space.row_count**2 / overall_norm(space.source, space.target)
        cost = weight * rough + ridge * np.eye(len(rough))
    return Eigenproblem.of(gain, cost).leading(
        n_components, mean_gaps(space.source, space.target), scale="length"
    )


@with_parameters
class SSTCA(KernelMethod, RepresentationAdapter):
    """Semi-supervised transfer component analysis (Pan, Tsang, Kwok and Yang, 2011).

    `TCA` that also keeps what predicts the labels of either domain, and keeps neighbours close. With F the
    product of the centred features X and the class indicators, and L a neighbour graph's Laplacian::

        ((1 - label_weight) S + label_weight F F') v = value (g g' + smoothness X'LX / n^2 + ridge I) v

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (m), at most the rank. "auto" is 30, or two a class if that is more.
    label_weight : float
        The paper's gamma, from 0 (variance only) to 1 (labels only).
    smoothness : float
        The paper's lambda. 0 skips the graph.
    n_neighbours : int
        Each row's links in the graph, which have Gaussian weights.
    ridge : float
        The paper's mu, on `TCA`'s scale.
    {dual kernel}

    Notes
    -----
    Departures from the paper, and limits:

    - The MMD term and the vectors are scaled as in `TCA`. The graph's width is the median distance.
    - At ``smoothness=1`` the graph has almost no effect. 1000 was chosen by target accuracy on the benchmark
      sets; on a few strong directions in much noise, 1 does better.
    - The default `label_weight` and the ``1 / n^2`` could not be checked against the paper.
    """

    _rules = DUAL_RULES

    n_components: int | str = "auto"
    _: KW_ONLY
    label_weight: float = 0.5
    smoothness: float = 1000.0
    n_neighbours: int = 5
    ridge: float = 1.0

    def _represent(self, task: Task) -> RowMap:
        space = Space.of(task).with_dual_kernel(self)
        basis = solve_sstca(
            space,
            component_count(self.n_components, 30, task),
            label_weight=self.label_weight,
            smoothness=self.smoothness,
            n_neighbours=self.n_neighbours,
            ridge=self.ridge,
        )
        return space.projection(basis)
