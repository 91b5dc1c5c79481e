"""Picking rows: by number, as a bounded sample, or dealt into folds."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, is_lazy, like, namespace, on_host, to_numpy

#: Neighbour searches and landmarks are exact up to this many rows, and sample above it.
EXACT_ROWS = 4096


def take_rows(rows: Rows, indices: Array) -> Rows:
    """The rows at `indices`, in the same kind of array. A consecutive run is a view."""
    if len(indices) and indices[-1] - indices[0] == len(indices) - 1 and (np.diff(indices) == 1).all():
        return rows if len(indices) == rows.shape[0] else rows[int(indices[0]) : int(indices[-1]) + 1, ...]
    if on_host(rows) or is_lazy(rows):
        return rows[indices]
    return namespace(rows).take(rows, like(indices, rows), axis=0)


def gather_rows(rows: Rows, indices: Array | None = None) -> Rows:
    """Rows in main memory: dense, or CSR if they were."""
    taken = rows if indices is None else take_rows(rows, indices)
    return taken if sparse.issparse(taken) else to_numpy(taken)


def sample_indices(count: int, most: int, seed: int = 0) -> Array:
    """All of `count` row numbers, or a sorted random `most` of them."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def stratified_indices(labels: Array, most: int, seed: int = 0) -> Array:
    """About `most` sorted row numbers in the classes' shares, with at least a few of each class."""
    if len(labels) <= most:
        return np.arange(len(labels))
    kept = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        kept.append(members[sample_indices(len(members), max(4, most * len(members) // len(labels)), seed)])
    return np.sort(np.concatenate(kept))


def first_rows(rows: Rows, most: int = 64) -> Rows:
    """A glimpse in main memory. Unlike a sample, it computes only the first block of a Dask array."""
    return gather_rows(rows, np.arange(min(most, rows.shape[0])))


def sample_rows(rows: Rows, most: int = EXACT_ROWS, seed: int = 0) -> Rows:
    """At most `most` rows, in main memory."""
    return gather_rows(rows, sample_indices(rows.shape[0], most, seed))


def deal_folds(groups: Array, n_folds: int, seed: int | None = 0) -> Array:
    """A fold for each row, with every group spread evenly over the folds; without a seed, in the rows' order."""
    order = np.arange(len(groups)) if seed is None else np.random.default_rng(seed).permutation(len(groups))
    folds = np.empty(len(groups), np.int64)
    folds[order[np.argsort(groups[order], kind="stable")]] = np.arange(len(groups)) % n_folds
    return folds
