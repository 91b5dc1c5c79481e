"""The feature space in which an eigenproblem or kernel method works, and its statistics there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.parameters import KernelMethod
from domainbridge.numerics.arrays import Array, Rows, unit_rows
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.graphs import laplacian, neighbour_graph, roughness
from domainbridge.numerics.maps import (
    IDENTITY,
    Linear,
    Rescale,
    RowMap,
    UnitRows,
    centred_projection,
    chain,
    fused,
)
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.mmd import mean_gaps
from domainbridge.numerics.moments import class_sums, mean_squared_length
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.selection import EXACT_ROWS, sample_rows, take_rows
from domainbridge.numerics.spectral import significant_eigh
from domainbridge.numerics.summaries import Summary, summarise
from domainbridge.steps.kernels import draw_landmarks, gaussian_kernel, nystrom_features


def row_scaling(task: Task, *, by_angle: bool) -> RowMap:
    """Unit rows or, where a row's length must be kept, one factor that makes lengths one on average."""
    if by_angle:
        return UnitRows()
    sample = stack_rows([sample_rows(domain.rows) for domain in task.each])
    return Rescale((mean_squared_length(sample) or 1.0) ** -0.5)


@dataclass(frozen=True)
class Space:
    """Rows are scaled, then lifted. Statistics come from all rows; graphs and pseudo-labels from a sample."""

    task: Task
    by_angle: bool
    scaling: RowMap
    lift: RowMap = IDENTITY
    #: Each domain's, if they are known without a pass over the rows.
    summaries: list[Summary] | None = None

    @classmethod
    def of(cls, task: Task, *, by_angle: bool | None = None) -> Space:
        by_angle = task.by_angle if by_angle is None else by_angle
        return cls(task, by_angle, row_scaling(task, by_angle=by_angle))

    def landmarks(self, count: int, seed: int) -> Array:
        return self.scaling(draw_landmarks([self.task.source, self.task.target], count, seed))

    def with_norm_kernel(self, method: KernelMethod) -> Space:
        """Features whose inner products are the kernel."""
        if method.kernel == "linear":
            return self
        landmarks = self.landmarks(method.n_landmarks, method.random_state)
        _require_room(landmarks)
        return replace(self, lift=nystrom_features(landmarks, method.gamma))

    def with_dual_kernel(self, method: KernelMethod) -> Space:
        """Features whose inner products are the kernel matrix's square."""
        if method.kernel == "primal":
            return self
        if method.kernel == "rbf":
            return self.with_gaussian_columns(
                self.landmarks(method.n_landmarks, method.random_state), method.gamma
            )
        values, vectors = significant_eigh(self.pooled.moments.gram)
        root = Linear(vectors * np.sqrt(values / self.excess))
        return replace(self, lift=root, summaries=[part.mapped(root) for part in self.each])

    def with_gaussian_columns(self, landmarks: Array, gamma: float | str) -> Space:
        """One feature a landmark, each standing for its share of the rows."""
        _require_room(landmarks)
        share = Rescale(float(np.sqrt(self.row_count / self.excess / len(landmarks))))
        return replace(self, lift=chain(gaussian_kernel(landmarks, gamma), share))

    @property
    def row_count(self) -> int:
        return sum(len(domain.labels) for domain in self.task.each)

    @property
    def excess(self) -> float:
        """How many times the rows outnumber a full sample, or 1.

        The papers' objectives are sums over rows, beside which a fixed penalty fades as rows are added,
        until the gaps remove the very directions that part the classes. Dividing by this stops the drift.
        """
        return max(1.0, self.row_count / (2 * EXACT_ROWS))

    @property
    def features(self) -> RowMap:
        return chain(self.scaling, self.lift)

    def projection(self, basis: Array) -> RowMap:
        return fused(self.features, Linear(basis))

    def principal_components(self, count: int) -> RowMap:
        _, axes = significant_eigh(self.pooled.moments.scatter, count)
        return fused(self.features, centred_projection(self.pooled.moments.mean, axes))

    def _summarise(self, rows: Rows, labels: Array) -> Summary:
        return summarise(rows, labels, self.task.n_classes, before=self.features)

    @cached_property
    def each(self) -> list[Summary]:
        return self.summaries or [self._summarise(each.rows, each.labels) for each in self.task.each]

    @cached_property
    def source(self) -> Summary:
        return reduce(add, self.each[: len(self.task.sources)])

    @cached_property
    def target(self) -> Summary:
        return reduce(add, self.each[len(self.task.sources) :])

    @cached_property
    def pooled(self) -> Summary:
        return self.source + self.target

    @cached_property
    def labelled(self) -> Summary:
        """The source and the target's labelled rows, weighted as for the final classifier."""
        task = self.task
        if task.weights is None:
            return self.source
        known = self._summarise(take_rows(task.target, task.known), task.target_labels[task.known])
        return self.source + known.weighted(task.weights[-1])

    @cached_property
    def scaled_sample(self) -> Task:
        return self.task.sample().mapped(self.scaling)

    @cached_property
    def sample(self) -> Task:
        return self.scaled_sample.mapped(self.lift)

    def pseudo_labelled(self, labels: Array) -> Summary:
        """The target, with the classes that `labels` gives its sample."""
        return Summary(self.target.moments, *class_sums(self.sample.target, labels, self.task.n_classes))

    def gaps(self, labels: Array, balance: float, *, by_shares: bool = False) -> Array:
        """The mean gaps under those classes. At a `balance` of 0.5, the overall gap weighs as much as all others."""
        overall = (1 - balance) * self.task.n_classes
        return mean_gaps(self.source, self.pseudo_labelled(labels), overall, balance, by_shares=by_shares)

    @cached_property
    def graph_rows(self) -> Array:
        return np.vstack([self.scaled_sample.source, self.scaled_sample.target])

    def roughness(self, n_neighbours: int, weigh: Callable[[Array], Array], *, normalised: bool) -> Array:
        """``X' L X`` for the sample's neighbour graph, scaled up to all rows."""
        graph = laplacian(neighbour_graph(self.graph_rows, n_neighbours, weigh), normalised=normalised)
        features = np.vstack([self.sample.source, self.sample.target])
        return self.row_count / len(features) * roughness(features, graph)

    def nearest_labels(self, projection: RowMap = IDENTITY) -> Array:
        """For each sampled target row, the class of the nearest labelled row after `projection`."""
        return nearest_labels(self.sample.mapped(projection), by_angle=self.by_angle)


def nearest_labels(sample: Task, *, by_angle: bool) -> Array:
    rows, gallery = sample.target, sample.labelled
    if by_angle:
        rows, gallery = map_rows(unit_rows, rows), map_rows(unit_rows, gallery)
    return sample.labels[nearest_indices(rows, gallery)[:, 0]]


def _require_room(landmarks: Array) -> None:
    # A solver holds about ten float64 matrices of landmarks by landmarks at its peak.
    require_memory(80 * len(landmarks) ** 2, f"a kernel with n_landmarks={len(landmarks)}")
