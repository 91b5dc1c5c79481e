"""Exact nearest neighbours in a bounded gallery, a block of rows at a time."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like, namespace, on_host, squared_lengths, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices, stratified_indices


def squared_distances(rows: Rows, gallery: Rows) -> Any:
    """From each row of one chunk to each row of a gallery in main memory. Rounding can make them negative."""
    if sparse.issparse(gallery):
        distances = to_numpy(rows @ (-2 * gallery).T).astype(rows.dtype, copy=False)
    else:
        distances = rows @ like(-2 * gallery.T, rows)
    distances += like(squared_lengths(gallery), rows)
    distances += squared_lengths(rows)[:, None]
    return distances


def smallest_columns(values: Any, count: int) -> Any:
    """The positions of each row's `count` smallest values, in no promised order."""
    if count == 1:
        return namespace(values).argmin(values, axis=1)[:, None]
    if on_host(values):
        return np.argpartition(values, count - 1, axis=1)[:, :count].copy()
    return namespace(values).argsort(values, axis=1, stable=False)[:, :count]


def nearest_indices(rows: Rows, gallery: Rows, count: int = 1) -> Array:
    """For each row, the numbers of its `count` nearest gallery rows."""
    count = min(count, gallery.shape[0])

    def search(chunk: Rows) -> Any:
        return smallest_columns(squared_distances(chunk, gallery), count)

    return to_numpy(map_rows(search, rows, width=gallery.shape[0]))


def distances_to_others(rows: Rows, most: int) -> tuple[Array, Array]:
    """The numbers of at most `most` rows, and their squared distances to every row; infinite to themselves."""
    probes = sample_indices(rows.shape[0], most)
    distances = squared_distances(rows[probes], rows)
    distances[np.arange(len(probes)), probes] = np.inf
    return probes, distances


@saveable
@dataclass(frozen=True)
class NearestScores:
    """Minus the squared distance to the nearest gallery row of each class."""

    gallery: Rows
    #: Class ``c`` has the gallery rows from ``bounds[c]`` to ``bounds[c + 1]``.
    bounds: Array

    holds: ClassVar = ("scaled or projected training rows",)

    @classmethod
    def of(cls, rows: Rows, labels: Array, n_classes: int, keep: Array | None = None) -> NearestScores:
        """A gallery of every row, or of a stratified sample and the rows numbered in `keep`."""
        chosen = stratified_indices(labels, EXACT_ROWS)
        if keep is not None:
            chosen = np.union1d(chosen, keep[stratified_indices(labels[keep], EXACT_ROWS)])
        gallery, labels = gather_rows(rows, chosen), labels[chosen]
        # Of identical rows the first one counts; otherwise the lowest class would win every tie.
        marks = (gallery * np.random.default_rng(0).random(gallery.shape[1])).sum(axis=1)
        first = np.sort(np.unique(marks, return_index=True)[1])
        order = first[np.argsort(labels[first], kind="stable")]
        return cls(gallery[order], np.searchsorted(labels[order], np.arange(n_classes + 1)))

    def __call__(self, rows: Rows) -> Rows:
        return map_rows(
            lambda chunk: self.by_class(squared_distances(chunk, self.gallery)),
            rows,
            width=self.gallery.shape[0],
        )

    def by_class(self, distances: Any) -> Any:
        xp = namespace(distances)
        absent = xp.full_like(distances[:, 0], xp.inf)
        nearest = [
            xp.min(distances[:, start:stop], axis=1) if stop > start else absent
            for start, stop in pairwise(self.bounds.tolist())
        ]
        return -xp.stack(nearest, axis=1)
