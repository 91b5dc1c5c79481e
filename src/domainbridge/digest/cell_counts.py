"""The categories and words of cells of rows: how many of a cell's rows have each, but not which."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.saveable import saveable

#: A rarer word would point to its row.
_LEAST_WORD_ROWS = 3


def count_codes(codes: Array, cells: Array, n_values: int) -> sparse.csr_array:
    """For each cell, the number of rows with each code."""
    shape = cells.max() + 1, n_values
    return sparse.csr_array((np.ones(len(cells), np.int32), (cells, codes.astype(np.int32))), shape=shape)


def deal_codes(counts: sparse.csr_array, cells: Array, rng: np.random.Generator) -> Array:
    """The counted codes, dealt at random to the rows of their cells, which are in order."""
    return np.repeat(counts.indices, counts.data)[np.argsort(cells + rng.random(len(cells)))]


@saveable("cell_words", "counts", "values")
class CellWords:
    """Columns that are mostly zero, such as word counts."""

    #: For each cell and column, the number of rows in which it is not.
    counts: sparse.csr_array
    #: Each column's usual value then; for a rare column, that of all rare ones.
    values: Array

    @classmethod
    def of(cls, rows: Rows, cells: Array) -> CellWords:
        """`rows` are CSR, without stored zeros or gaps."""
        row, column = rows.tocoo().coords
        holding = np.bincount(column, minlength=rows.shape[1])
        roots = np.bincount(column, np.sign(rows.data) * np.sqrt(np.abs(rows.data)), rows.shape[1])
        is_rare = holding < LEAST_ROWS
        pooled = is_rare | (holding[is_rare].sum() < LEAST_ROWS)
        usual = np.where(
            is_rare, roots[pooled].sum() / max(holding[pooled].sum(), 1), roots / holding.clip(1)
        )
        kept = holding[column] >= _LEAST_WORD_ROWS
        counts = sparse.csr_array(
            (
                np.ones(kept.sum(), np.int16),
                (cells[row[kept]].astype(np.int32), column[kept].astype(np.int32)),
            ),
            shape=(cells.max() + 1, rows.shape[1]),
        )
        return cls(counts, (usual * np.abs(usual)).astype(np.float32))

    def draw(self, cells: Array, rng: np.random.Generator) -> sparse.csr_array:
        """A row for each entry of `cells`, which are in order."""
        sizes, (cell, column) = np.bincount(cells), self.counts.tocoo().coords
        # Each word goes to a run of its cell's rows, from a random start and round the end.
        entry = np.repeat(np.arange(len(cell)), self.counts.data)
        within = (rng.integers(sizes[cell])[entry] + np.arange(len(entry))) % sizes[cell[entry]]
        places = ((sizes.cumsum() - sizes)[cell[entry]] + within).astype(np.int32), column[entry]
        return sparse.csr_array((self.values[column[entry]], places), shape=(len(cells), len(self.values)))
