"""Exact nearest neighbours in a bounded gallery, a block of rows at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like, namespace, on_host, squared_lengths, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.selection import sample_indices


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


def diffused(values: Array, neighbours: Array, steps: int = 4) -> Array:
    """Repeated means over each row's `neighbours`. They keep what a cluster shares, and lose each row's noise."""
    count, size = neighbours.shape[1], neighbours.size
    entries = np.full(size, 1 / count, values.dtype), neighbours.ravel(), np.arange(0, size + 1, count)
    graph = sparse.csr_array(entries, shape=(len(values),) * 2)
    for _ in range(steps):
        values = graph @ values
    return values
