"""Labelled rows condensed into cells of ten or more, from which stand-ins for them can be drawn.

This is microaggregation with regeneration, also called condensation.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.data.task import SOURCE, Domain
from domainbridge.digest.cell_counts import CellWords, count_codes, deal_codes
from domainbridge.digest.cell_numbers import CellNumbers
from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.marginals import Marginals
from domainbridge.digest.privacy import originals, summarised_rows
from domainbridge.encode.statistics import filled_counts, inverse_document_frequency
from domainbridge.numerics.arrays import Array, Rows, to_numpy, unit_rows
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows, group_into_cells
from domainbridge.numerics.range_finder import leading_span
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import SignedRoot, SparseColumns, WeighColumns

#: Cells times numeric columns.
_MOST_MEANS = 2**18
#: Far beyond what is ever condensed. It bounds what a model file can ask to be drawn.
_MOST_ROWS = 2**21
#: Wider rows are grouped by this many leading axes, and a category by this many random coordinates.
_GROUPING_AXES, _CATEGORY_AXES = 32, 6
#: A quantity is cut into this many ranges at most, which cells do not cross.
_RANGES = 8


@saveable("condensed", "sizes", "weights", "numbers", "words", "first_category", "categories", "classes")
class Condensed:
    """A domain's rows, as read, and their labels."""

    #: The number of rows in each cell.
    sizes: Array
    #: The mean weight of a cell's rows, in which a row's copies count.
    weights: Array
    #: The numeric columns and then, if it is a quantity, the label.
    numbers: CellNumbers | None
    words: CellWords | None
    first_category: int
    #: For each category, cells by values. The last value is "missing".
    categories: tuple[Any, ...]
    #: Cells by classes. A cell has one class, unless that has too few rows for a cell.
    classes: Any

    def __post_init__(self) -> None:
        if not LEAST_ROWS <= self.sizes.min() <= self.sizes.sum(dtype=np.float64) <= _MOST_ROWS:
            raise ValueError("its cells have impossible sizes")

    @classmethod
    def of(cls, sample: Domain, blocks: Blocks, n_classes: int) -> Condensed | None:
        """`sample` is bounded, labelled and in main memory. None if fewer than ten of its rows differ."""
        weights = np.bincount(originals(sample.rows), sample.weights, len(sample.labels))
        if len(kept := np.flatnonzero(weights)) < LEAST_ROWS:
            return None
        kept = kept[summarised_rows(sample.rows[kept], sample.labels[kept])]
        rows, labels, categories = sample.rows[kept], sample.labels[kept], blocks.categories
        if blocks.are_words(rows):
            words, dense = SparseColumns(np.arange(rows.shape[1]))(rows), np.empty((len(labels), 0))
            words.eliminate_zeros()
        else:
            words, dense = None, to_numpy(rows)
        codes = [np.nan_to_num(dense[:, at], nan=count).astype(np.intp) for at, count in categories.items()]
        dense = np.delete(dense, list(categories), axis=1) if categories else dense
        dense = dense if n_classes else np.c_[dense, labels]
        marginals = Marginals.of(dense)
        normal = marginals.normalise(dense)
        points = _points(normal, codes, words)
        cells = _cells(
            points, labels if n_classes else _ranges(labels), _MOST_MEANS // max(dense.shape[1], 1)
        )
        if cells is None:
            return None
        return cls(
            np.bincount(cells),
            np.bincount(cells, weights[kept]) / np.bincount(cells) / weights[kept].mean(),
            CellNumbers.of(marginals, normal, cells, last_is_label=not n_classes) if dense.size else None,
            None if words is None else CellWords.of(words, cells),
            blocks.n_numbers,
            tuple(
                count_codes(each, cells, n + 1) for each, n in zip(codes, categories.values(), strict=True)
            ),
            count_codes(labels, cells, n_classes) if n_classes else None,
        )

    def recoded(self, codes: Array, n_classes: int) -> Condensed:
        """With each class under its code among more classes."""
        parts = self.classes.data, codes[self.classes.indices], self.classes.indptr
        return replace(self, classes=sparse.csr_array(parts, shape=(len(self.sizes), n_classes)))

    @property
    def cells(self) -> Array:
        """The cell of each row that `draw` gives."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def draw(self, key: int = SOURCE, seed: int = 0) -> Domain:
        """As many labelled stand-in rows as were condensed, as the domain `key`."""
        rows, labels = self._rows(self.cells, np.random.default_rng(seed))
        return Domain(
            key, rows, labels, weights=self.weights[self.cells] if np.ptp(self.weights) > 1e-9 else None
        )

    def _rows(self, cells: Array, rng: np.random.Generator) -> tuple[Rows, Array]:
        rows = self.numbers.draw(cells, rng) if self.numbers else np.empty((len(cells), 0), np.float32)
        if self.classes is None:
            rows, labels = rows[:, :-1], rows[:, -1].astype(np.float64)
        else:
            labels = deal_codes(self.classes, cells, rng).astype(np.int64)
        if self.words:
            return self.words.draw(cells, rng), labels
        codes = np.empty((len(cells), len(self.categories)), rows.dtype)
        for at, counts in enumerate(self.categories):
            dealt = deal_codes(counts, cells, rng)
            codes[:, at] = np.where(dealt == counts.shape[1] - 1, np.nan, dealt)
        return np.hstack([rows[:, : self.first_category], codes, rows[:, self.first_category :]]), labels


def draw_together(condensed: Mapping[int, Condensed]) -> list[Domain]:
    """Stand-ins for each domain, stored alike so that they can be stacked."""
    drawn = [cells.draw(key) for key, cells in condensed.items()]
    if not any(cells.words for cells in condensed.values()):
        return drawn
    return [replace(each, rows=sparse.csr_array(each.rows)) for each in drawn]


def _ranges(labels: Array) -> Array:
    count = np.clip(len(labels) // (4 * LEAST_ROWS), 1, _RANGES)
    return np.searchsorted(np.quantile(labels, np.arange(1, count) / count), labels)


def _points(normal: Array, codes: list[Array], words: Any) -> Array:
    """Few columns in which similar rows lie close."""
    rng = np.random.default_rng(0)
    parts = [np.nan_to_num(normal)]
    if words is not None:
        holding = filled_counts(words)
        weights = inverse_document_frequency(holding, words.shape[0])
        parts.append(unit_rows(WeighColumns(weights)(SignedRoot()(words)))[:, np.flatnonzero(holding > 1)])
    parts = [
        part @ leading_span(part, _GROUPING_AXES) if part.shape[1] > 2 * _GROUPING_AXES else to_numpy(part)
        for part in parts
    ]
    for each in codes:
        parts.append(rng.normal(0, _CATEGORY_AXES**-0.5, (each.max() + 1, _CATEGORY_AXES))[each])
    return np.hstack([np.zeros((len(normal), 1)), *parts], dtype=np.float32)


def _cells(points: Array, groups: Array, most: int) -> Array | None:
    """Each row's cell. Groups too small for one are pooled and, if that is not enough, join the nearest group."""
    firsts = np.unique(distinct_rows(np.c_[points, groups]), return_index=True)[1]
    if len(firsts) < LEAST_ROWS:
        return None
    is_rare = (np.bincount(groups[firsts]) < LEAST_ROWS)[groups]
    if is_rare.any():
        pool = groups.max() + 1
        if len(np.unique(distinct_rows(points[is_rare]))) < LEAST_ROWS and not is_rare.all():
            distances = np.square(points - points[is_rare].mean(axis=0)).sum(axis=1)
            pool = groups[np.where(is_rare, np.inf, distances).argmin()]
        groups = np.where(is_rare, pool, groups)
    cells = group_into_cells(points, groups, most=max(most, 1))
    return cells if cells.min() >= 0 else None
