"""A sample's rows on their way through a chain of maps, and how the domains' columns compare."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.statistics import column_statistics, filled_counts, is_wide_and_empty
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows, as_float32
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.moments import mean_row, weighted_mean
from domainbridge.steps.columns import Densify, FillMissing, SparseColumns, Standardise

#: A domain's variances lean on all domains' as if those were this many more of its rows.
_BORROWED_ROWS = 3
#: The Bhattacharyya distance at which a column's weight is halved.
_HALVING_DISTANCE = 0.15


@dataclass(frozen=True)
class Encoding:
    """Each domain's map so far, and its sampled rows after that map. The one target comes last."""

    maps: dict[int, RowMap]
    rows: dict[int, Rows]

    @classmethod
    def of(cls, sample: Task) -> Encoding:
        """CSR rows for what looks like word counts, and otherwise dense rows without gaps."""
        tables = {domain.id: domain.rows for domain in sample.each}
        raw = cls(dict.fromkeys(tables, IDENTITY), tables)
        if is_wide_and_empty(list(tables.values())):
            counts = np.add.reduce([filled_counts(table) for table in tables.values()])
            if most := counts.max():
                return raw.then(SparseColumns(np.flatnonzero(counts >= min(2, most))))
        else:
            dense = raw.then(Densify())
            columns = column_statistics(dense.stacked, IDENTITY)
            if columns.variance.any():
                return dense.then(FillMissing(columns.mean))
        raise InputError("every row is the same, so there is nothing to learn from")

    def then(self, steps: RowMap | Mapping[int, RowMap]) -> Encoding:
        each = steps if isinstance(steps, Mapping) else dict.fromkeys(self.maps, steps)
        return Encoding(
            {key: chain(before, each[key]) for key, before in self.maps.items()},
            {key: each[key](rows) for key, rows in self.rows.items()},
        )

    def untranslated(self) -> Encoding:
        """With the target moved to the source's mean."""
        gap = mean_row(self.target) - mean_row(self.source)
        return self.then(
            {key: Standardise(gap, np.ones_like(gap)) if key < 0 else IDENTITY for key in self.rows}
        )

    def single(self) -> Encoding:
        """In float32, which is enough once the values are scaled."""
        return Encoding(self.maps, {key: as_float32(rows) for key, rows in self.rows.items()})

    @property
    def stacked(self) -> Rows:
        return stack_rows(list(self.rows.values()))

    @property
    def source(self) -> Rows:
        return stack_rows([rows for key, rows in self.rows.items() if key >= 0])

    @property
    def target(self) -> Rows:
        return self.rows[min(self.rows)]


@dataclass(frozen=True)
class Spread:
    """Column means and variances, a line for each domain and the target last."""

    means: Array
    variances: Array
    #: The columns that vary in a source.
    taught: Array

    @classmethod
    def of(cls, encoding: Encoding, weights: Mapping[int, Array]) -> Spread:
        means = np.array([weighted_mean(rows, weights[key]) for key, rows in encoding.rows.items()])
        squares = np.array([weighted_mean(rows * rows, weights[key]) for key, rows in encoding.rows.items()])
        variances, counts = np.maximum(squares - means**2, 0), np.array([len(w) for w in weights.values()])
        borrowed = _BORROWED_ROWS / (counts[:, None] + _BORROWED_ROWS)
        blended = variances + borrowed * (np.average(variances, 0, counts) - variances)
        return cls(means, blended, (variances > 1e-4 * squares)[:-1].max(axis=0))

    def stability(self, *, of_means: bool) -> Array:
        """A weight for each column that falls with the distance between its two distributions.

        A column that only the target uses, such as a new word, cannot mislead and keeps its weight.
        """
        target = self.variances[-1] + 1e-12
        source = np.where(self.taught, self.variances[:-1].mean(axis=0) + 1e-12, target)
        gaps = (self.means[:-1].mean(axis=0) - self.means[-1]) * of_means
        total = source + target
        distances = np.log(total / (2 * np.sqrt(source * target))) / 2 + gaps**2 / (4 * total)
        least = distances[self.taught].min() if self.taught.any() else 0
        return 1 / (1 + ((distances - least).clip(0) / _HALVING_DISTANCE) ** 2)
