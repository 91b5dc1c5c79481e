"""What the columns of a table hold: how full they are, their means and their variances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, is_lazy, like, namespace
from domainbridge.numerics.chunks import WIDE, sum_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.moments import column_sums
from domainbridge.numerics.selection import sample_rows

_MOSTLY_EMPTY = 0.1


def filled_counts(rows: Rows) -> Array:
    """For each column, the number of rows in which it is neither zero nor missing."""

    def count(chunk: Rows) -> Any:
        if sparse.issparse(chunk):
            return np.bincount(chunk.indices[np.abs(chunk.data) > 0], minlength=chunk.shape[1])
        xp = namespace(chunk)
        return xp.count_nonzero(xp.abs(chunk) > 0, axis=0)

    return sum_rows(count, rows)


def inverse_document_frequency(counts: Array, n_rows: int) -> Array:
    """The smoothed inverse document frequency of words that occur in `counts` rows."""
    return 1 + np.log((1 + n_rows) / (1 + counts))


def is_wide_and_empty(tables: Sequence[Rows]) -> bool:
    """Whether the tables look like word counts, however they are stored. Dask arrays stay dense."""
    width = tables[0].shape[1]
    if width <= WIDE or any(map(is_lazy, tables)):
        return False
    filled = sum(filled_counts(table).sum() for table in tables)
    return bool(filled < _MOSTLY_EMPTY * width * sum(table.shape[0] for table in tables))


@dataclass(frozen=True)
class ColumnStatistics:
    """For each column, of the values that are present. `+` pools two tables."""

    count: Array
    mean: Array
    variance: Array

    def __add__(self, other: ColumnStatistics) -> ColumnStatistics:
        count = self.count + other.count
        share, gap = other.count / np.maximum(count, 1), other.mean - self.mean
        variance = (1 - share) * self.variance + share * other.variance + share * (1 - share) * gap**2
        return ColumnStatistics(count, self.mean + share * gap, variance)


def column_statistics(rows: Rows, before: RowMap) -> ColumnStatistics:
    """Statistics of ``before(rows)``, which must be dense."""
    # Summing around one of its own values gives a constant column a variance of exactly zero.
    sample = np.sort(before(sample_rows(rows, 64)), axis=0)
    middle = np.isfinite(sample).sum(axis=0) // 2
    origin = np.nan_to_num(sample[middle, np.arange(sample.shape[1])])

    def sums(chunk: Rows) -> tuple[Any, ...]:
        chunk = before(chunk)
        xp, shifted = namespace(chunk), chunk - like(origin, chunk)
        total, count = column_sums(shifted), np.full(len(origin), chunk.shape[0])
        if xp.any(xp.isnan(total)):
            present = ~xp.isnan(shifted)
            shifted = xp.where(present, shifted, xp.zeros_like(shifted))
            total, count = column_sums(shifted), xp.count_nonzero(present, axis=0)
        shifted *= shifted
        return count, total, column_sums(shifted)

    count, total, squares = sum_rows(sums, rows, width=len(origin))
    offset = total / np.maximum(count, 1)
    return ColumnStatistics(count, origin + offset, np.maximum(squares / np.maximum(count, 1) - offset**2, 0))
