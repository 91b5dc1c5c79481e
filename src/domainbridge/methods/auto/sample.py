"""The bounded sample that a fit works on, in main memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import Domain, Task
from domainbridge.encode.statistics import is_wide_and_empty
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.blocks.boosting import category_columns
from domainbridge.numerics.arrays import Array, Rows, indicators, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.selection import gather_rows, sample_indices, sample_rows, stratified_indices


@dataclass(frozen=True)
class SourceSample:
    """Rows of every source, whose labels are places in `classes` and whose weights average one."""

    task: Task
    domains: tuple[Domain, ...]
    #: The codes of the classes that the sources have.
    classes: Array
    #: The weight of each of the task's source rows, and where the sampled ones stand among them.
    all_weights: Array
    origins: Array
    is_text: bool
    #: Whether equal rows are copies, and have been merged.
    has_copies: bool

    @classmethod
    def of(cls, task: Task, settings: Settings, trust: Array | None = None) -> SourceSample:
        """`trust` is a further weight for each source."""
        labels, sizes = task.source_labels, [len(each.labels) for each in task.sources]
        weights = np.ones(len(labels)) if task.source_weights is None else task.source_weights
        weights = _thinned(weights if trust is None else weights * np.repeat(trust, sizes), settings.seed)
        classes, usable = np.unique(labels[weights > 0]), np.count_nonzero(weights)
        is_text = is_wide_and_empty([sample_rows(task.sources[0].rows, 64)])
        most = max(settings.source_rows, LEAST_ROWS * len(classes))
        most = (
            most
            if is_text
            else min(most, max(most // 2, settings.most_cells // 4 // task.sources[0].rows.shape[1]))
        )
        domains, origins = [], []
        for source, start in zip(task.sources, np.cumsum([0, *sizes]), strict=False):
            if not len(rows := np.flatnonzero(weights[start : start + len(source.labels)])):
                continue
            share = max(len(rows) / usable, 1 / len(sizes) ** 2)
            rows = rows[stratified_indices(source.labels[rows], round(most * share), settings.seed)]
            taken = _gathered(source, rows, is_text)
            kept, copies = merged_copies(taken)
            places = np.searchsorted(classes, taken.labels[kept])
            domains.append(
                Domain(
                    source.id, taken.rows[kept], places, weights=np.bincount(copies, weights[start + rows])
                )
            )
            origins.append((start + rows[kept], len(kept) < len(rows)))
        mean = np.concatenate([each.weights for each in domains]).mean()
        scaled = tuple(replace(each, weights=each.weights / mean) for each in domains)
        places, merged = zip(*origins, strict=True)
        return cls(task, scaled, classes, weights / mean, np.concatenate(places), is_text, any(merged))

    @cached_property
    def pooled(self) -> Domain:
        return replace(self.task, sources=self.domains).sides[0]

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.pooled.weights)

    @cached_property
    def members(self) -> Array:
        """Class indicators."""
        return indicators(self.pooled.labels, len(self.classes))

    @cached_property
    def shares(self) -> Array:
        return np.bincount(self.pooled.labels, self.weights) / self.weights.sum()

    @property
    def categories(self) -> range:
        return category_columns(self.task.intakes[0].plan)

    def extended(self, most_cells: int, seed: int) -> Domain:
        """`pooled`, and after it as many of the sources' other rows as make up `most_cells`."""
        rows, rest = self.pooled.rows, np.flatnonzero(self.all_weights)
        rest = rest[~np.isin(rest, self.origins, kind="table")]
        room = max(most_cells * rows.shape[0] // max(rows.size, 1) - rows.shape[0], 0)
        if not len(rest := rest[sample_indices(len(rest), room, seed)]):
            return self.pooled
        starts = np.cumsum([0, *(len(each.labels) for each in self.task.sources)])
        parts = zip(
            self.task.sources, np.split(rest, np.searchsorted(rest, starts[1:-1])), starts, strict=False
        )
        rows = stack_rows(
            [rows, *(_gathered(each, at - start, self.is_text).rows for each, at, start in parts if len(at))]
        )
        labels = np.r_[self.pooled.labels, np.searchsorted(self.classes, self.task.source_labels[rest])]
        whole = Domain(self.pooled.id, rows, labels, weights=np.r_[self.weights, self.all_weights[rest]])
        if not self.has_copies:
            return whole
        # The sample's weights count its copies already, and a copy would give a held-out row away.
        same, count = distinct_rows(rows), len(self.origins)
        return whole.take(np.flatnonzero((np.arange(len(same)) < count) | (same > same[:count].max())))


def draw_target(target: Domain, is_text: bool, settings: Settings) -> tuple[Domain, Array]:
    """Rows of a target, labelled ones included, and their numbers in it.

    A row's weight is its count in the random part of the sample: labelled rows may have been picked in any way.
    """
    rows = target.draw(settings.target_rows, settings.seed)
    taken = _gathered(target, rows, is_text)
    kept, copies = merged_copies(taken)
    is_random = np.isin(rows, sample_indices(len(target.labels), settings.target_rows, settings.seed))
    return replace(taken.take(kept), weights=np.bincount(copies, is_random)), rows[kept]


def _gathered(domain: Domain, rows: Array, is_text: bool) -> Domain:
    gathered = gather_rows(domain.rows, rows)
    return Domain(
        domain.id, sparse.csr_array(gathered) if is_text else to_numpy(gathered), domain.labels[rows]
    )


def _thinned(weights: Array, seed: int) -> Array:
    """Russian roulette: most rows of very little weight get none, and the few that stay make up for them.

    A weight alone would leave them their full say in column statistics, landmarks and splits.
    """
    floor = weights @ weights / weights.sum() / 4
    floor = min(floor, np.sort(weights[weights > 0])[-min(int(np.count_nonzero(weights)), 10 * LEAST_ROWS)])
    if weights.min() >= floor:
        return weights
    return np.where(
        weights > floor * np.random.default_rng(seed).random(len(weights)), weights.clip(floor), 0
    )


def merged_copies(domain: Domain) -> tuple[Array, Array]:
    """The rows that are no copy of an earlier one, and each row's place among those.

    Copies would vouch for each other when one is held out. But equal rows of a table with few possible rows are
    separate cases, and stay.
    """
    same, every = distinct_rows(domain.rows), np.arange(len(domain.labels))
    firsts = np.unique(same, return_index=True)[1]
    if len(firsts) == len(same) or _chance_of_equal_rows(domain.rows[firsts]) * len(firsts) > 0.1:
        return every, every
    labels = np.full(len(firsts), UNLABELLED)
    labels[same[domain.known]] = domain.labels[domain.known]
    # A row without a label joins a copy that has one.
    own = np.where(domain.labels == UNLABELLED, labels[same], domain.labels)
    order = np.argsort(domain.labels == UNLABELLED, kind="stable")
    _, kept, copies = np.unique((same * (own.max() + 2) + own)[order], return_index=True, return_inverse=True)
    ranks = np.argsort(np.argsort(order[kept]))
    return np.sort(order[kept]), ranks[copies][np.argsort(order)]


def _chance_of_equal_rows(rows: Rows) -> float:
    """For two rows whose columns are drawn independently."""
    if sparse.issparse(rows):
        return 0.0
    columns = np.nan_to_num(sample_rows(rows, 1000)).T
    return float(
        np.prod([np.square(np.unique(each, return_counts=True)[1] / len(each)).sum() for each in columns])
    )
