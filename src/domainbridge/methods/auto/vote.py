"""The views' models together: how far each is trusted, and their common scores on the target's neighbour graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from domainbridge.methods.auto.learner import JointRidge, SourceRidge
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import NARROW
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.selection import sample_indices
from domainbridge.numerics.threads import in_threads

_SMOOTHING_STEPS = 6


def spread(scores: Array) -> float:
    """The standard deviation of a column, on average."""
    return (
        float(np.sqrt(max(np.vdot(scores, scores) / scores.size - np.square(_mean(scores)).mean(), 0))) + 1e-4
    )


def _mean(scores: Array) -> Array:
    return np.full(len(scores), 1 / len(scores), scores.dtype) @ scores


def neighbour_graph(views: Sequence[Array], count: int) -> sparse.csr_array:
    """The random walk that links each row, both ways, to its `count` nearest in each view."""
    size = len(views[0])
    ends = np.hstack(list(in_threads(lambda rows: nearest_indices(rows, rows, count + 1), views, fewest=2)))
    starts = np.broadcast_to(np.arange(size)[:, None], ends.shape)
    links = sparse.coo_array(
        ((starts != ends).ravel().astype(np.float32), (starts.ravel(), ends.ravel())), (size, size)
    ).tocsr()
    links = links + links.T
    return sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1).clip(1)) @ links)


def homophily(graph: sparse.csr_array, members: Array) -> float:
    """The share of a graph's links that join rows of one class, beyond chance: Newman's assortativity."""
    chance = float(np.square(_mean(members)).sum())
    return float(np.vdot(graph @ members, members) / len(members) - chance) / (1 - chance + 1e-3)


@dataclass(frozen=True)
class Graph:
    """The target's neighbour graph, and how much of a row's score comes from its neighbours."""

    walk: sparse.csr_array
    smoothing: float

    @classmethod
    def of(cls, by_view: Mapping[View, SourceRidge], settings: Settings) -> Graph:
        """Neighbours in the target are trusted as far as those in the source share a class."""
        chosen = [each for view, each in by_view.items() if view.graph] or list(by_view.values())[:1]
        rows = sample_indices(len(members := chosen[0].members), settings.target_rows // 4)
        found = homophily(
            neighbour_graph([chosen[0].features.view.source[rows]], settings.neighbours), members[rows]
        )
        walk = neighbour_graph([each.features.view.target for each in chosen], settings.neighbours)
        return cls(walk, settings.most_smoothing * float(np.clip(1.5 * found - 0.3, 0, 1)))

    def smooth(self, own: Array) -> Array:
        """Label spreading (Zhou et al., 2004)."""
        scores = own
        for _ in range(_SMOOTHING_STEPS if self.smoothing else 0):
            scores = (1 - self.smoothing) * own + self.smoothing * (self.walk @ scores)
        return scores


def view_weights(merits: Sequence[float], settings: Settings) -> tuple[float, ...]:
    weights = (np.array(merits) / max(merits)) ** settings.view_power
    return tuple((weights / weights.sum()).tolist())


@dataclass(frozen=True)
class Vote:
    """The views that are trusted enough to keep, and their weights."""

    learners: tuple[SourceRidge, ...]
    weights: tuple[float, ...]
    graph: Graph

    @classmethod
    def of(cls, learners: Sequence[SourceRidge], graph: Graph, settings: Settings) -> Vote:
        weights = np.array(view_weights([each.validation for each in learners], settings))
        kept = np.flatnonzero(weights >= settings.least_weight)
        return cls(
            tuple(learners[at] for at in kept.tolist()),
            tuple((weights[kept] / weights[kept].sum()).tolist()),
            graph,
        )

    def without_graph(self) -> Vote:
        """For free class shares: on the graph, large classes would swallow small ones."""
        return replace(self, graph=replace(self.graph, smoothing=0))

    @cached_property
    def scores(self) -> Array:
        """The target's, from the source's labels alone."""
        return self.combine([each.scores for each in self.learners])[0]

    @cached_property
    def has_plain_classes(self) -> bool:
        """Whether the source's classes lie well apart, in few columns."""
        first = self.learners[0]
        is_narrow = first.features.view.target.shape[1] <= NARROW
        return is_narrow and bool(
            np.mean(first.held_out.argmax(axis=1) == first.members.argmax(axis=1)) > 0.85
        )

    def combine(self, each: Sequence[Array], *, smooth: bool = True) -> tuple[Array, list[float]]:
        """The weighted mean of the views' scores, spread over the graph, of spread one; and each view's factor."""
        factors = [weight / spread(scores) for weight, scores in zip(self.weights, each, strict=True)]
        scores = reduce(np.add, (factor * part for factor, part in zip(factors, each, strict=True)))
        scores = self.graph.smooth(scores) if smooth else scores
        scale = spread(scores := scores - _mean(scores))
        return scores / scale, [factor / scale for factor in factors]

    def joint(
        self, source_weight: float, weights: Array, places: Array, n_classes: int, ridge: float = 1
    ) -> list[JointRidge]:
        """Models of `n_classes`, among which the source's stand at `places`. `ridge` scales their penalties."""

        def model(learner: SourceRidge) -> JointRidge:
            moment = np.zeros((len(learner.moment), n_classes), np.float32)
            moment[:, places] = learner.moment
            return JointRidge(learner, moment, source_weight, weights, ridge * learner.ridge)

        return list(in_threads(model, self.learners, fewest=2))
