"""One adaptation problem, as the reader, the solver and the checks all see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from domainbridge.data.outcome import as_labels, is_known, no_label
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import NARROW, map_rows, stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap
from domainbridge.numerics.selection import (
    EXACT_ROWS,
    gather_rows,
    sample_indices,
    stratified_indices,
    take_rows,
)
from domainbridge.numerics.summaries import Summary, summarise

SOURCE, TARGET = 1, -1
# A lone target label must not outweigh a whole source.
_MOST_WEIGHT = 50.0


@dataclass(frozen=True)
class Domain:
    #: Negative for a target.
    id: int
    #: The user's table until the task is read, and numbers from then on.
    rows: Rows
    #: The labels to train on, as the outcome codes them, in main memory.
    labels: Array
    #: The user's table, once `rows` are numbers. A part of a domain has none.
    table: Any = None
    #: A weight for each row of a source, if they differ. Only the methods that take `sample_weight` heed them.
    weights: Array | None = None

    @property
    def known(self) -> Array:
        """The numbers of the rows that have a label."""
        return np.flatnonzero(is_known(self.labels))

    def draw(self, most: int, seed: int = 0) -> Array:
        """The sorted numbers of about `most` labelled rows, in any classes' shares, and, of a target, as many more."""
        known = self.known
        strata = np.zeros(len(known)) if self.labels.dtype.kind == "f" else self.labels[known]
        known = known[stratified_indices(strata, most, seed)]
        return known if self.id >= 0 else np.union1d(sample_indices(len(self.labels), most, seed), known)

    def take(self, indices: Array, *, gather: bool = False) -> Domain:
        """Some of the rows: where they are or, with `gather`, in main memory."""
        rows = (gather_rows if gather else take_rows)(self.rows, indices)
        weights = None if self.weights is None else self.weights[indices]
        return Domain(self.id, rows, self.labels[indices], weights=weights)


class Key(NamedTuple):
    """Labels to score against: the numbers of their target rows, and their codes (-1: no known class)."""

    rows: Array
    labels: Array


class Audit(NamedTuple):
    """A probability sample of the target: its rows, from 0, and how many target rows each stands for."""

    rows: Array
    weights: Array


@dataclass(frozen=True)
class Task:
    """Domains, their labels and what is predicted. The singular properties pool all sources, or all targets."""

    sources: tuple[Domain, ...]
    #: A solver always gets one: in a fit without a target, the source's rows stand in, unlabelled.
    targets: tuple[Domain, ...]
    #: `Classes` or a `Quantity`.
    outcome: Any
    has_target: bool = True
    #: Whether the user numbered the domains. If not, only an id's sign means anything.
    numbered: bool = False
    #: With several targets, where each row of `target` stands among the target rows as the user gave them.
    order: Array | None = None
    #: The `Intake` that read the sources and the one that read the targets; none until the task is read.
    intakes: tuple[Any, ...] = ()
    #: What the source's columns are and what the target's are, if a job has already typed them.
    kinds: tuple[Any, Any] = (None, None)
    #: The pretrained models that the user names for images and text, or "auto".
    encoders: tuple[str, ...] = ()
    #: What a job needs to read more files like the source.
    layout: dict[str, Any] | None = None
    #: A fit drops it before any solver sees the task.
    key: Key | None = None
    #: The rows whose labels, trained on or in the key, speak for the whole target.
    audit: Audit | None = None

    @property
    def each(self) -> tuple[Domain, ...]:
        return (*self.sources, *self.targets)

    @property
    def n_classes(self) -> int:
        """0 for a quantity."""
        return len(getattr(self.outcome, "names", ()))

    @property
    def by_angle(self) -> bool:
        """Whether to compare rows by angle. With few columns, a row's length says too much to be dropped."""
        return self.sources[0].rows.shape[1] > NARROW

    @property
    def shares_columns(self) -> bool:
        """False for a model with a projection for each side, when the sides have different columns."""
        source, target = self.intakes
        return (source.width, source.names) == (target.width, target.names)

    @cached_property
    def sides(self) -> tuple[Domain, Domain]:
        """All sources as one domain, and all targets as another."""
        source = Domain(SOURCE, self.source, self.source_labels, weights=self.source_weights)
        return source, Domain(TARGET, self.target, self.target_labels)

    @cached_property
    def source(self) -> Rows:
        return stack_rows([domain.rows for domain in self.sources])

    @cached_property
    def source_labels(self) -> Array:
        return np.concatenate([domain.labels for domain in self.sources])

    @cached_property
    def source_weights(self) -> Array | None:
        if all(each.weights is None for each in self.sources):
            return None
        return np.concatenate(
            [np.ones(len(each.labels)) if each.weights is None else each.weights for each in self.sources]
        )

    @cached_property
    def target(self) -> Rows:
        return stack_rows([domain.rows for domain in self.targets])

    @cached_property
    def target_labels(self) -> Array:
        return np.concatenate([domain.labels for domain in self.targets])

    @cached_property
    def known(self) -> Array:
        """The numbers of the target rows that have a label."""
        return np.flatnonzero(is_known(self.target_labels))

    @cached_property
    def labelled(self) -> Rows:
        """The source's rows, then the target's labelled ones."""
        return (
            stack_rows([self.source, take_rows(self.target, self.known)]) if len(self.known) else self.source
        )

    @cached_property
    def labels(self) -> Array:
        """The label of each row of `labelled`."""
        return np.concatenate([self.source_labels, self.target_labels[self.known]])

    @cached_property
    def weights(self) -> Array | None:
        """For `labelled`: the target's labels together weigh about as much as the source's. None without any."""
        if not len(self.known):
            return None
        counts = len(self.source_labels), len(self.known)
        return np.repeat([1.0, np.clip(counts[0] / counts[1], 1.0, _MOST_WEIGHT)], counts)

    @cached_property
    def unknown(self) -> Array:
        """The numbers of the target rows that have none."""
        return np.flatnonzero(~is_known(self.target_labels))

    @property
    def unlabelled(self) -> Rows:
        return take_rows(self.target, self.unknown)

    def summary(self, before: RowMap = IDENTITY) -> Summary:
        """Of `labelled`, with its weights."""
        return summarise(self.labelled, self.labels, self.n_classes, self.weights, before=before)

    def without_target(self) -> Task:
        """The source's rows, unlabelled, in the target's place."""
        stand_in = Domain(TARGET, self.source, np.full_like(self.source_labels, no_label(self.source_labels)))
        return replace(self, targets=(stand_in,), has_target=False)

    def without_unlabelled(self) -> Task:
        """The targets cut to their labelled rows, or to one row where they have none."""
        kept = (each.take(each.known if len(each.known) else np.arange(1)) for each in self.targets)
        return replace(self, targets=tuple(kept))

    def without_labels(self, rows: Array) -> Task:
        """The labels of these rows of `target` hidden."""
        labels = self.target_labels.copy()
        labels[rows] = no_label(labels)
        parts = np.split(labels, np.cumsum([len(each.labels) for each in self.targets]))
        return replace(
            self, targets=tuple(replace(each, labels=parts[at]) for at, each in enumerate(self.targets))
        )

    def sample(self, most: int = EXACT_ROWS, seed: int = 0) -> Task:
        """One source and one target in main memory, each as `Domain.draw` picks it."""
        source, target = (side.take(side.draw(most, seed), gather=True) for side in self.sides)
        return replace(self, sources=(source,), targets=(target,), order=None, key=None, audit=None)

    def with_source(self, rows: Rows) -> Task:
        """A `sample` whose source rows have been moved."""
        return self.with_rows({SOURCE: rows, TARGET: self.target})

    def with_key(self, answer_key: Any) -> Task:
        """The task with labels to score against, one a target row. Rows that are trained on are not scored."""
        if answer_key is None:
            return self
        given = self.arranged(as_labels(answer_key, len(self.target_labels), "answer_key"))
        rows = np.flatnonzero(~self.outcome.is_blank(given) & ~is_known(self.target_labels))
        codes = self.outcome.code(given[rows])
        if len(rows) and not is_known(codes).any():
            raise InputError(
                f"answer_key holds labels such as {given[rows].tolist()[0]!r}, and the classes are such as "
                f"{self.outcome.names.tolist()[0]!r}; name them alike"
            )
        return replace(self, key=Key(rows, codes) if len(rows) else None)

    def with_audit(self, audit: Audit | None) -> Task:
        """The task with a probability sample whose rows are numbered as the user gave the target's."""
        if audit is None:
            return self
        rows, weights = (np.asarray(part) for part in audit)
        if rows.shape != weights.shape or not ((rows >= 0) & (rows < len(self.target_labels))).all():
            raise InputError("audit must be what suggest(..., audit=True) returned for this target")
        return replace(
            self, audit=Audit(rows if self.order is None else np.argsort(self.order)[rows], weights)
        )

    def arranged(self, values: Rows) -> Rows:
        """Values that follow the user's target rows, in the order of `target`."""
        return values if self.order is None else take_rows(values, self.order)

    def positions(self, rows: Any) -> Any:
        """Where these rows of `target` stand among the user's target rows."""
        return rows if self.order is None else self.order[rows]

    def by_side(self, source: RowMap, target: RowMap) -> dict[int, RowMap]:
        """One map for every source and another for every target."""
        return {domain.id: source if domain.id >= 0 else target for domain in self.each}

    def per_domain(self, maps: RowMap | Mapping[int, RowMap]) -> Mapping[int, RowMap]:
        return maps if isinstance(maps, Mapping) else self.by_side(maps, maps)

    def mapped(self, maps: RowMap | Mapping[int, RowMap]) -> Task:
        """The same domains after a map, or after each one's own."""
        chosen = self.per_domain(maps)
        return self.with_rows({domain.id: map_rows(chosen[domain.id], domain.rows) for domain in self.each})

    def with_rows(self, rows: Mapping[int, Rows]) -> Task:
        sources, targets = (
            tuple(replace(domain, rows=rows[domain.id]) for domain in side)
            for side in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)
