"""The domains of one fit, as a solver sees them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from domainbridge.methods.labels import UNLABELLED
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap
from domainbridge.numerics.selection import take_rows
from domainbridge.numerics.summaries import Summary, summarise
from domainbridge.prepare.recipe import NARROW

SOURCE, TARGET = 1, -1
# A lone target label must not outweigh a whole source.
_MOST_WEIGHT = 50.0


@dataclass(frozen=True)
class Domain:
    #: Negative for a target.
    id: int
    rows: Rows
    #: Class numbers in main memory; -1 where a target row has none.
    labels: Array


@dataclass(frozen=True)
class Domains:
    """What a solver is given. The singular properties pool all sources, or all targets."""

    sources: tuple[Domain, ...]
    #: Never empty: in a fit without a target, the source's rows stand in, unlabelled.
    targets: tuple[Domain, ...]
    n_classes: int
    has_target: bool = True

    @property
    def each(self) -> tuple[Domain, ...]:
        return (*self.sources, *self.targets)

    @property
    def by_angle(self) -> bool:
        """Whether to compare rows by angle. With few columns, a row's length says too much to be dropped."""
        return self.sources[0].rows.shape[1] > NARROW

    @cached_property
    def source(self) -> Rows:
        return stack_rows([domain.rows for domain in self.sources])

    @cached_property
    def source_labels(self) -> Array:
        return np.concatenate([domain.labels for domain in self.sources])

    @cached_property
    def target(self) -> Rows:
        return stack_rows([domain.rows for domain in self.targets])

    @cached_property
    def target_labels(self) -> Array:
        return np.concatenate([domain.labels for domain in self.targets])

    @cached_property
    def known(self) -> Array:
        """The numbers of the target rows that have a label."""
        return np.flatnonzero(self.target_labels != UNLABELLED)

    @cached_property
    def labelled(self) -> Rows:
        """The source's rows, then the target's labelled ones."""
        return (
            stack_rows([self.source, take_rows(self.target, self.known)]) if len(self.known) else self.source
        )

    @cached_property
    def labels(self) -> Array:
        """The class of each row of `labelled`."""
        return np.concatenate([self.source_labels, self.target_labels[self.known]])

    @cached_property
    def weights(self) -> Array | None:
        """For `labelled`: the target's labels together weigh about as much as the source's. None without any."""
        if not len(self.known):
            return None
        counts = len(self.source_labels), len(self.known)
        return np.repeat([1.0, np.clip(counts[0] / counts[1], 1.0, _MOST_WEIGHT)], counts)

    @property
    def unlabelled(self) -> Rows:
        return take_rows(self.target, np.flatnonzero(self.target_labels == UNLABELLED))

    def summary(self, before: RowMap = IDENTITY) -> Summary:
        """Of `labelled`, with its weights."""
        return summarise(self.labelled, self.labels, self.n_classes, self.weights, before=before)

    def without_target(self) -> Domains:
        """The source's rows, unlabelled, in the target's place."""
        stand_in = Domain(TARGET, self.source, np.full(len(self.source_labels), UNLABELLED))
        return replace(self, targets=(stand_in,), has_target=False)

    def without_unlabelled(self) -> Domains:
        """The targets cut to their labelled rows, or to one row where they have none."""
        kept = [np.flatnonzero(domain.labels != UNLABELLED) for domain in self.targets]
        kept = [rows if len(rows) else np.arange(1) for rows in kept]
        targets = tuple(
            Domain(domain.id, take_rows(domain.rows, rows), domain.labels[rows])
            for domain, rows in zip(self.targets, kept, strict=True)
        )
        return replace(self, targets=targets)

    def by_side(self, source: RowMap, target: RowMap) -> dict[int, RowMap]:
        """One map for every source and another for every target."""
        return {domain.id: source if domain.id >= 0 else target for domain in self.each}

    def per_domain(self, maps: RowMap | Mapping[int, RowMap]) -> Mapping[int, RowMap]:
        return maps if isinstance(maps, Mapping) else self.by_side(maps, maps)

    def mapped(self, maps: RowMap | Mapping[int, RowMap]) -> Domains:
        """The same domains after a map, or after each one's own."""
        chosen = self.per_domain(maps)
        return self.with_rows({domain.id: map_rows(chosen[domain.id], domain.rows) for domain in self.each})

    def with_rows(self, rows: Mapping[int, Rows]) -> Domains:
        sources, targets = (
            tuple(replace(domain, rows=rows[domain.id]) for domain in side)
            for side in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)
