"""The papers' protocols: which rows a method learns from, how they are scaled, and which it is scored on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from domainbridge.errors import InputError
from domainbridge.io.datasets import DataSet, Labelled, load_data_sets
from domainbridge.numerics.arrays import Array, Rows, unit_rows, with_entries
from domainbridge.numerics.chunks import stack_rows

_IMAGE_CLASSES, _IMAGES_A_CLASS = 20, 50


@dataclass(frozen=True)
class Split:
    """One source and one target, with raw features."""

    name: str
    X_source: Rows
    y_source: Array
    X_target: Rows
    #: The labels that a method may learn from, NaN where hidden. None if there are none.
    y_target: Array | None
    #: The rows to score on. None means those of `X_target`.
    X_held_out: Rows | None
    y_test: Array

    @property
    def X_test(self) -> Rows:
        return self.X_target if self.X_held_out is None else self.X_held_out

    def mapped(self, change: Callable[[Rows], Rows]) -> Split:
        """The split after `change` of each table on its own."""
        held_out = None if self.X_held_out is None else change(self.X_held_out)
        return replace(
            self, X_source=change(self.X_source), X_target=change(self.X_target), X_held_out=held_out
        )


def standardised_shares(counts: Array) -> Array:
    """The usual scaling of SURF histograms: each row over its sum, then each column's z-score."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    spread = shares.std(axis=0)
    return (shares - shares.mean(axis=0)) / np.where(spread > 0, spread, 1)


def log_counts(counts: Rows) -> Rows:
    return unit_rows(with_entries(counts, np.log1p(counts.data)))


def named_splits(names: Iterable[str], data_sets: Iterable[DataSet]) -> list[Split]:
    """For names such as "A+C->D": all rows of the pooled sources, and an unlabelled target to be scored."""
    splits, candidates = [], list(data_sets)
    for name in names:
        *sources, target = name.replace("->", "+").split("+")
        domains = next(each for each in candidates if {*sources, target} <= each.keys())
        rows, labels = zip(*(domains[source] for source in sources), strict=True)
        X_target, y_test = domains[target]
        splits.append(Split(name, stack_rows(rows), np.concatenate(labels), X_target, None, None, y_test))
    return splits


def _partly_labelled(
    name: str, source: Labelled, target: Labelled, shares: tuple[float, float], rng: np.random.Generator
) -> Split:
    """Random `shares` of the target are labelled and unlabelled; the rest is the test set."""
    order = rng.permutation(len(target.labels))
    labelled, seen = np.round(len(order) * np.cumsum(shares)).astype(int)
    shown = np.where(np.arange(seen) < labelled, target.labels[order[:seen]], np.nan)
    test = order[seen:]
    return Split(name, *source, target.rows[order[:seen]], shown, target.rows[test], target.labels[test])


def inbox_splits(inboxes: Mapping[str, Labelled], n_splits: int = 40, seed: int = 0) -> Iterator[Split]:
    """`spam_splits`, for inboxes that are already loaded."""
    rng = np.random.default_rng(seed)
    for number in range(1, n_splits + 1):
        source, target = rng.choice(list(inboxes), 2, replace=False)
        yield _partly_labelled(
            f"{number}:{source}->{target}", inboxes[source], inboxes[target], (0.25, 0.5), rng
        )


def spam_splits(
    data: str | os.PathLike[str] | None = None, *, n_splits: int = 40, random_state: int = 0
) -> Iterator[Split]:
    """The spam protocol of the CroDomSc paper, on the 15 inboxes of the ECML-PKDD 2006 challenge, task B.

    Each split draws two inboxes. All 400 emails of the source are labelled. Of the target's, 100 are
    labelled, 200 unlabelled and 100 held out. Features are raw word counts, as CSR::

        model.fit(split.X_source, split.y_source, X_target=split.X_target, y_target=split.y_target)
        model.score(split.X_test, split.y_test)

    `data` is a folder that holds the files; without it they are downloaded once.
    """
    return inbox_splits(load_data_sets(["spam"], data)["spam"], n_splits, random_state)


def image_splits(domains: DataSet, n_splits: int = 10, seed: int = 0) -> Iterator[Split]:
    """The paper's image protocol, both ways: 20 classes of 50 images a domain, the target split 20/40/40."""
    shared = np.intersect1d(domains["photo"].labels, domains["art"].labels)
    if len(shared) < 2:
        raise InputError("photo.npz and art.npz share fewer than two classes. Label both in the same way.")
    rng = np.random.default_rng(seed)

    def subset(domain: Labelled, classes: Array) -> Labelled:
        members = [
            rng.permutation(np.flatnonzero(domain.labels == name))[:_IMAGES_A_CLASS] for name in classes
        ]
        numbers = np.repeat(np.arange(len(classes)), list(map(len, members)))
        return Labelled(domain.rows[np.concatenate(members)], numbers)

    for source, target in permutations(domains, 2):
        for number in range(1, n_splits + 1):
            classes = rng.permutation(shared)[:_IMAGE_CLASSES]
            sides = subset(domains[source], classes), subset(domains[target], classes)
            yield _partly_labelled(f"{number}:{source}->{target}", *sides, (0.2, 0.4), rng)
