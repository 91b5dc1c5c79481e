"""Microaggregation: grouping similar rows into cells, whose means can be kept where the rows may not."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.range_finder import leading_span

#: The fewest distinct rows that anything in a default model's file stands for.
LEAST_ROWS = 10
#: Wider rows are compared on this many leading axes.
_WIDTH = 128


def distinct_rows(rows: Rows) -> Array:
    """A number for each dense or CSR row, from 0 in order of appearance, which equal rows share."""
    factors = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | np.uint64(1)

    def bits(values: Array) -> Array:
        # Adding zero makes -0.0 plain. The fold brings the high bits, where floats differ, into the low ones.
        raw = (np.asarray(values, np.float64) + 0.0).view(np.uint64)
        return raw ^ (raw >> np.uint64(32))

    if sparse.issparse(rows):
        keys = sparse.csr_array((bits(rows.data), rows.indices, rows.indptr), shape=rows.shape) @ factors
    else:
        step = max(1, 2**18 // max(rows.shape[1], 1))
        parts = (bits(rows[start : start + step]) for start in range(0, max(len(rows), 1), step))
        keys = np.concatenate([np.einsum("ij,j->i", part, factors) for part in parts])
    return pd.factorize(keys)[0]


def group_into_cells(rows: Rows, groups: Array | None = None, *, most: int | None = None) -> Array:
    """Each row's cell, from 0. A cell holds at least `LEAST_ROWS` distinct rows, all of one of the `groups`.

    The rows of a group that is too small for a cell get -1. There are at most `most` cells, or one a group.
    Scale the columns and fill the gaps first. Cells are halved along their principal axes (Boley, 1998).
    """
    groups = np.zeros(rows.shape[0], np.intp) if groups is None else pd.factorize(groups)[0]
    same = pd.factorize(distinct_rows(rows) * (groups.max() + 1) + groups)[0]
    firsts = np.unique(same, return_index=True)[1]
    points, cells = rows[firsts].astype(np.float32), groups[firsts]
    if points.shape[1] > _WIDTH:
        points = points @ leading_span(points, _WIDTH)
    points = points.toarray() if sparse.issparse(points) else points
    least = max(LEAST_ROWS, -(-len(firsts) // most) if most else 0)
    while len(large := np.flatnonzero(np.bincount(cells)[cells] >= 2 * least)):
        own = pd.factorize(cells[large])[0]
        upper = _upper_parts(points[large], own, least)
        cells[large[upper]] = cells.max() + 1 + own[upper]
    is_kept = np.bincount(cells) >= LEAST_ROWS
    return np.where(is_kept, is_kept.cumsum() - 1, -1)[cells][same]


def _upper_parts(points: Array, cells: Array, least: int) -> Array:
    """Which points lie beyond their cell's mean along its axis, as far as both parts stay large enough."""
    counts, members = np.bincount(cells), _membership(cells, np.ones(len(cells), np.float32))
    points = points - (members @ points / counts[:, None].astype(np.float32))[cells]
    along = points @ np.random.default_rng(0).standard_normal(points.shape[1], np.float32)
    for _ in range(3):
        along = np.einsum("ij,ij->i", points, (_membership(cells, np.sign(along)) @ points)[cells])
    order = np.lexsort((along, cells))
    ranks = np.empty(len(cells), np.intp)
    ranks[order] = np.arange(len(cells)) - (counts.cumsum() - counts)[cells[order]]
    fewest = np.maximum(least, counts // 4)
    return ranks >= np.clip(np.bincount(cells, along <= 0), fewest, counts - fewest)[cells]


def _membership(cells: Array, weights: Array) -> sparse.csc_array:
    return sparse.csc_array((weights, cells, np.arange(len(cells) + 1)), shape=(cells.max() + 1, len(cells)))


def cell_means(rows: Rows, cells: Array) -> Rows:
    """A row for each cell, dense or CSR as the rows are.

    A repeated row counts once, and there are no weights: a mean that one row outweighs would give it away.
    """
    if cells.max() < 0:
        return rows[:0]
    firsts = np.unique(distinct_rows(rows) * (cells.max() + 2) + cells, return_index=True)[1]
    firsts = firsts[cells[firsts] >= 0]
    shares = (1 / np.bincount(cells[firsts]))[cells[firsts]].astype(rows.dtype)
    means = _membership(cells[firsts], shares) @ rows[firsts]
    return sparse.csr_array(means) if sparse.issparse(means) else means
