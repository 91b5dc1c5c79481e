"""How a table's rows spread over a few bins of each column, and what a model predicts for them."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.privacy import originals
from domainbridge.digest.quantiles import group_quantiles
from domainbridge.encode.statistics import filled_counts
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import NARROW
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import EXACT_ROWS, sample_rows

_LEVELS = np.array([0.03, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.97])
#: Beyond this many columns, each gets three cuts.
_MANY_COLUMNS, _FEW_LEVELS = 128, np.array([0.15, 0.5, 0.85])
_MOST_VALUES = 24
_ROWS_FOR_CUTS, _ROWS_FOR_FREEDOM = 400, 128
_FEWEST_ROWS, _MOST_ENTRIES = 500, 2**19
ALL_COLUMNS = "all columns together"


def sample_size(rows: Rows) -> int:
    """How many rows of a table are worth counting."""
    return (
        EXACT_ROWS
        if sparse.issparse(rows)
        else int(np.clip(_MOST_ENTRIES // rows.shape[1], _FEWEST_ROWS, EXACT_ROWS))
    )


@saveable("shares", "sampled", "above", "missing", "values", "outputs", "squares")
class Shares:
    """Means over a random sample of a table's rows."""

    sampled: int
    #: Above each cut of each of `Bins.places`, and without a value there.
    above: Array
    missing: Array
    #: In each bin of each category, side by side.
    values: Array
    #: The model's outputs, and their squares.
    outputs: Array
    squares: Array


@saveable("bins", "places", "cuts", "values")
class Bins:
    #: The columns whose values have an order. Of words, those that ten rows have.
    places: Array
    #: For each of `places`; none for words, which are there or not.
    cuts: Array | None
    #: For each category, the codes with a bin of their own. Two more bins take other values, and none.
    values: dict[int, Array]

    @classmethod
    def of(cls, rows: Rows, blocks: Blocks) -> Bins:
        if blocks.are_words(rows):
            return cls(np.flatnonzero(filled_counts(rows) >= LEAST_ROWS), None, {})
        values = {}
        for place in blocks.categories:
            codes = to_numpy(rows[:, [place]])
            counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
            commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
            values[place] = commonest[counts[commonest] >= LEAST_ROWS]
        places = np.delete(np.arange(rows.shape[1]), list(values))
        some = to_numpy(sample_rows(rows, _ROWS_FOR_CUTS))
        some = _columns(some[np.unique(originals(some))], places)
        cuts = group_quantiles(some, _LEVELS if len(places) <= _MANY_COLUMNS else _FEW_LEVELS)
        # A column that is mostly at its highest value needs a cut below that, to be seen to fall.
        cuts[-1] = np.where(cuts[-1] == cuts[-2], np.nextafter(cuts[-1], -np.inf), cuts[-1])
        return cls(places, np.nan_to_num(cuts), values)

    def count(self, rows: Rows, outputs: Array) -> Shares:
        """`rows` are in main memory, and `outputs` are a model's for them."""
        count, values = rows.shape[0], [np.empty(0)]
        if self.cuts is None:
            above, missing = filled_counts(rows)[None, self.places], np.zeros(len(self.places))
        else:
            rows = to_numpy(rows)
            ordered = _columns(rows, self.places)
            above = np.array([_count(ordered > cut) for cut in self.cuts])
            missing = _count(np.isnan(ordered))
        for place, codes in self.values.items():
            own, none = _count(rows[:, [place]] == codes), np.isnan(rows[:, place]).sum()
            values.append(np.r_[own, count - own.sum() - none, none])
        outputs = np.asarray(outputs, np.float64)
        above, missing, binned = (
            (each / count).astype(np.float32) for each in (above, missing, np.concatenate(values))
        )
        return Shares(count, above, missing, binned, outputs.mean(axis=0), np.square(outputs).mean(axis=0))

    def groups(self, blocks: Blocks) -> dict[str, Array]:
        """The features that are also judged together, by their positions in `places`."""
        numbers = {ALL_COLUMNS: np.arange(blocks.n_numbers)} if blocks.n_numbers > NARROW else {}
        groups = {
            name: np.flatnonzero(np.isin(self.places, own)) for name, own in (numbers | blocks.items).items()
        }
        return {name: positions for name, positions in groups.items() if len(positions)}

    def freedom(self, rows: Rows, positions: Array) -> float:
        """How many independent features these are worth: tr(C)^2 / tr(C^2) of being above the middle cut."""
        some = to_numpy(sample_rows(rows, _ROWS_FOR_FREEDOM)[:, self.places[positions]])
        is_above = np.abs(some) > 0 if self.cuts is None else some > self.cuts[len(self.cuts) // 2, positions]
        centred = is_above - is_above.mean(axis=0, dtype=np.float32)
        products = np.square(centred @ centred.T, dtype=np.float64)
        between = (products.sum() - products.trace()) / max(len(some) * (len(some) - 1), 1)
        return float(
            np.clip(np.sqrt(products.diagonal()).mean() ** 2 / max(between, 1e-12), 1, len(positions))
        )


def _columns(rows: Array, places: Array) -> Array:
    return rows if len(places) == rows.shape[1] else rows[:, places]


def _count(mask: Any) -> Array:
    return mask.sum(axis=0, dtype=np.int32)


@saveable("profile", "bins", "shares", "freedom")
class Profile:
    """The table that later ones are compared with."""

    bins: Bins
    shares: Shares
    #: For each of the bins' `groups`.
    freedom: tuple[float, ...]

    @classmethod
    def of(cls, rows: Rows, outputs: Array, blocks: Blocks) -> Profile:
        bins = Bins.of(rows, blocks)
        freedom = tuple(bins.freedom(rows, positions) for positions in bins.groups(blocks).values())
        return cls(bins, bins.count(rows, outputs), freedom)
