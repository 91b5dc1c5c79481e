"""The row maps that preprocessing is made of."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like, namespace, to_numpy, with_entries
from domainbridge.numerics.saveable import saveable


@saveable("densify")
class Densify:
    def __call__(self, rows: Rows) -> Rows:
        return rows.toarray() if sparse.issparse(rows) else rows


@saveable("sparse_columns", "columns")
class SparseColumns:
    """Some of the columns, as CSR. A missing entry counts as empty."""

    columns: Array

    def __call__(self, rows: Rows) -> Rows:
        kept = sparse.csr_array(rows if sparse.issparse(rows) else to_numpy(rows))[:, self.columns]
        return with_entries(kept, np.nan_to_num(kept.data))


@saveable("weigh_columns", "weights")
class WeighColumns:
    """Multiply each column of CSR rows."""

    weights: Array

    def __call__(self, rows: Rows) -> Rows:
        return with_entries(rows, rows.data * like(self.weights[rows.indices], rows))


@saveable("signed_root")
class SignedRoot:
    """The square root of each entry's size, with its sign: tames counts and heavy tails at any scale."""

    def __call__(self, rows: Rows) -> Rows:
        if sparse.issparse(rows):
            return with_entries(rows, self(rows.data))
        xp = namespace(rows)
        # NumPy's copysign is not vectorised, and takes twice as long as all of this.
        sizes = xp.abs(rows)
        sizes += float(xp.finfo(rows.dtype).smallest_normal)
        if xp is np:
            return np.divide(rows, np.sqrt(sizes, out=sizes), out=sizes)
        return rows / xp.sqrt(sizes)


@saveable("fill_missing", "values")
class FillMissing:
    values: Array

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)
        if not xp.isnan(xp.max(rows)):  # One NaN makes the maximum NaN, and this needs no mask.
            return rows
        return xp.where(xp.isnan(rows), like(self.values, rows), rows)


@saveable("standardise", "centre", "factor")
class Standardise:
    """``(rows - centre) * factor``, column by column."""

    centre: Array
    factor: Array

    def __call__(self, rows: Rows) -> Rows:
        centred = rows - like(self.centre, rows)
        centred *= like(self.factor, rows)
        return centred


@saveable("pad_columns", "before", "after")
class PadColumns:
    """Add zero columns on either side."""

    before: int
    after: int

    def __call__(self, rows: Rows) -> Rows:
        count, width = rows.shape
        if sparse.issparse(rows):
            shape = (count, self.before + width + self.after)
            return sparse.csr_array((rows.data, rows.indices + self.before, rows.indptr), shape=shape)
        left, right = (like(np.zeros((count, size)), rows) for size in (self.before, self.after))
        return namespace(rows).concat([left, rows, right], axis=1)


@saveable("look_up", "column", "table")
class LookUp:
    """The line of `table` that a dense row's category code names; zeros for a gap or a later code."""

    column: int
    table: Array

    def __call__(self, rows: Rows) -> Rows:
        xp, codes = namespace(rows), rows[:, self.column]
        is_listed = (codes >= 0) & (codes < len(self.table))
        places = xp.astype(xp.where(is_listed, codes, xp.zeros_like(codes)), xp.int64)
        return xp.take(like(self.table, rows), places, axis=0) * xp.astype(is_listed, rows.dtype)[:, None]


@saveable("one_hot", "first", "counts")
class OneHot:
    """Spread the columns of category codes that start at `first`, each over as many columns as it has values."""

    first: int
    counts: tuple[int, ...]

    def __call__(self, rows: Rows) -> Rows:
        rows = Densify()(rows)
        xp, last = namespace(rows), self.first + len(self.counts)
        spread = [
            xp.astype(rows[:, at : at + 1] == like(np.arange(count, dtype=np.float32), rows), rows.dtype)
            for at, count in enumerate(self.counts, self.first)
        ]
        return xp.concat([rows[:, : self.first], *spread, rows[:, last:]], axis=1)
