"""Adaptation regularisation: a least-squares classifier with penalties for gaps and for roughness."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.heads import fit_head, held_out_softmax
from domainbridge.methods.parameters import KernelMethod
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.maps import Linear, RowMap, chain, fused
from domainbridge.numerics.summaries import Summary, summarise


@dataclass(frozen=True)
class AdaptedRegression:
    """The normal equations of the classifier. Only the gaps change with the target's pseudo-labels."""

    space: Space
    #: The ridge and graph terms.
    penalty: Array
    alignment: float

    @classmethod
    def of(
        cls, space: Space, *, ridge: float, alignment: float, smoothness: float, n_neighbours: int
    ) -> AdaptedRegression:
        penalty = ridge * np.eye(len(space.source.moments.mean))
        if smoothness:
            penalty += smoothness * space.roughness(n_neighbours, _cosine_weights, normalised=True)
        return cls(space, penalty, alignment)

    def gaps(self, labels: Array, balance: float = 0.5) -> Array:
        return np.sqrt(self.alignment) * self.space.gaps(labels, balance)

    def scores(self, gaps: Array, labelled: Summary | None = None) -> Linear:
        labelled = labelled or self.space.labelled
        system = labelled.moments.gram + self.penalty + gaps @ gaps.T
        return Linear(np.linalg.solve(system, labelled.class_sums.T))

    def head(self, gaps: Array) -> RowMap:
        """From scaled rows to probabilities."""
        space, sample = self.space, self.space.sample

        def refit(rows: Rows, labels: Array, _: Array | None) -> RowMap:
            # Weighted up to the full count, so that the penalties shrink its scores as much.
            part = summarise(rows, labels, sample.n_classes)
            return self.scores(gaps, part.weighted(space.labelled.moments.count / len(labels)))

        softmax = held_out_softmax(refit, sample.labelled, sample.labels)
        return chain(fused(space.lift, self.scores(gaps)), softmax)


def _cosine_weights(squared_distances: Array) -> Array:
    """Between unit rows this is their cosine, cut at zero."""
    return np.maximum(1 - squared_distances / 2, 0)


@with_parameters
class ARTL(KernelMethod, DomainAdapter):
    """Adaptation regularisation based transfer learning (Long, Wang, Ding, Pan and Yu, 2014), by least squares.

    Learns the classifier W itself, in one solve. Its scores should have the same means in both domains,
    and vary little between neighbours. With the class indicators Y, `JDA`'s gaps G from the pseudo-labels of a
    logistic regression, and a neighbour graph's normalised Laplacian L, it minimises::

        |X_labelled W - Y|^2 + ridge |W|^2 + alignment |G' W|^2 + smoothness tr(W' X' L X W)

    Parameters
    ----------
    ridge, alignment, smoothness : float
        The paper's sigma, lambda and gamma.
    n_neighbours : int
        Each row's links in the graph (p), which have cosine weights.
    {kernel}

    Notes
    -----
    Departures from the paper, and limits:

    - Negative cosines weigh zero, which keeps the Laplacian positive semi-definite.
    - Scores are calibrated on held-out labelled rows.
    """

    _: KW_ONLY
    ridge: float = 0.1
    alignment: float = 10.0
    smoothness: float = 1.0
    n_neighbours: int = 10

    def _solve(self, task: Task) -> Solution:
        space = Space.of(task).with_norm_kernel(self)
        regression = AdaptedRegression.of(
            space,
            ridge=self.ridge,
            alignment=self.alignment,
            smoothness=self.smoothness,
            n_neighbours=self.n_neighbours,
        )
        sample = space.sample
        pseudo_labels = fit_head("logistic", sample)(sample.target).argmax(axis=1)
        pseudo_labels[sample.known] = sample.target_labels[sample.known]
        return Solution(regression.head(regression.gaps(pseudo_labels)), space.scaling)
