"""How unlike the source a row is, from cells of at least ten rows of each domain.

With each domain on its own scale, a logistic function weighs four signs of a class that the source lacks: a wide
angle to the nearest source cell, little of the source falling on the row's part of the target, source rows that
disagree about the class of that part, and a distance far beyond the usual.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.digest.shared_space import AXES, MOST_WORDS, SharedSpace
from domainbridge.numerics.arrays import Array, Rows, indicators, unit_rows
from domainbridge.numerics.cells import LEAST_ROWS, cell_means, distinct_rows, group_into_cells
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.neighbours import diffused, nearest_indices, squared_distances
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import gather_rows, sample_indices
from domainbridge.numerics.threads import one_thread_pool

#: A row of more novelty than this is unfamiliar.
UNFAMILIAR = 0.5
#: A row is remote at this many times the usual squared distance.
_REMOTE, _REMOTE_WEIGHT = 5.0, 3.0
_NEIGHBOURS, _TARGET_CELLS = 10, 64
_FEWEST_ROWS, _ROWS, _MOST_ROWS, _MOST_ENTRIES = 500, 2000, 20_000, 2**21


class Weights(NamedTuple):
    offset: float
    angle: float
    lack: float
    discord: float


#: As benchmarks/novelty.py fits them.
WEIGHTS = Weights(offset=-1.54, angle=1.3, lack=0.9, discord=0.4)


@saveable("novelty", "source", "target", "offsets", "limits", "slope")
class Novelty:
    """From rows in the space of the cells to one column."""

    #: The means of the source's cells, and the directions of the target's.
    source: Array
    target: Array
    #: For the rows nearest to each target cell: what it adds to their sum, and their limit of remoteness.
    offsets: Array
    limits: Array
    #: The weight of a row's own angle.
    slope: float

    def locate(self, rows: Array) -> tuple[Array, Array, Array]:
        """Each row's target cell, and the logs of its angle to the source and of its remoteness."""
        directions = unit_rows(rows)
        cells = (directions @ self.target.T).argmax(axis=1)
        angles = np.maximum(1 - (directions @ unit_rows(self.source).T).max(axis=1), 0)
        remoteness = np.maximum(_distances(rows, self.source) / self.limits[cells], 1)
        return cells, np.log(angles + 0.1), np.log(remoteness)

    def __call__(self, rows: Array) -> Array:
        cells, angles, remoteness = self.locate(rows)
        return expit(self.offsets[cells] + self.slope * angles + _REMOTE_WEIGHT * remoteness)[:, None]


@saveable("unknown_novelty")
class UnknownNovelty:
    """For a source of fewer than ten distinct rows, of which nothing may be kept."""

    def __call__(self, rows: Rows) -> Array:
        return np.full((rows.shape[0], 1), np.nan)


def _distances(rows: Array, means: Array) -> Array:
    return np.maximum(squared_distances(rows, means).min(axis=1), 0)


@dataclass(frozen=True)
class TargetCells:
    space: SharedSpace
    directions: Array
    #: The log of the target's share of rows around each cell over the source's.
    lack: Array
    #: The log of the share of source rows near it that are not of their commonest class, less its median.
    discord: Array

    @classmethod
    def of(cls, space: SharedSpace, labels: Array) -> TargetCells | None:
        """None if the target is too small for a cell."""
        if (cells := group_into_cells(space.target, most=_TARGET_CELLS)).max() < 0:
            return None
        source, target = unit_rows(space.source), unit_rows(space.target)
        neighbours, counts = nearest_indices(target, target, _NEIGHBOURS + 1), np.bincount(cells)
        # A small source has to reach further, or it would miss parts of the target by chance.
        reached = nearest_indices(source, target, _NEIGHBOURS * max(1, len(target) // len(source)))
        arrivals = np.bincount(reached.ravel(), minlength=len(target)) * len(target) / reached.size
        lack = np.bincount(cells, -np.log(diffused(arrivals, neighbours) + 0.1)) / counts
        discord = np.zeros(len(counts))
        if labels.dtype.kind != "f":
            near = labels[nearest_indices(target, source, _NEIGHBOURS)]
            votes = sum(indicators(column, labels.max() + 1) for column in near.T) / near.shape[1]
            discord = np.log(1.05 - np.bincount(cells, diffused(votes, neighbours).max(axis=1)) / counts)
        return cls(
            space, unit_rows(cell_means(space.target, cells)), lack, discord - np.median(discord[cells])
        )

    def weighed(self, weights: Weights) -> Novelty:
        means = self.space.means
        # Drift moves all rows off the source, and is allowed for.
        usual = np.median(_distances(self.space.target, means))
        limit = max(_REMOTE * usual, 1.5 * np.quantile(_distances(self.space.source, means), 0.98), 1.0)
        offsets = weights.offset + weights.lack * self.lack + weights.discord * self.discord
        return Novelty(means, self.directions, offsets, np.full(len(offsets), limit), weights.angle)


class Samples(NamedTuple):
    """Rows as read, and each side's map to common columns."""

    source: Domain
    target: Rows
    spreads: tuple[RowMap, RowMap]

    def cells(self) -> TargetCells | None:
        source, target = self.spreads[0](self.source.rows), self.spreads[1](self.target)
        if distinct_rows(source).max() + 1 < LEAST_ROWS:
            return None
        target = source if distinct_rows(target).max() + 1 < LEAST_ROWS else target
        space = SharedSpace.of(source, self.source.labels, target)
        return TargetCells.of(space, self.source.labels) if space else None

    @one_thread_pool()
    def novelty(self) -> RowMap:
        cells = self.cells()
        return (
            chain(self.spreads[1], cells.space.embed, cells.weighed(WEIGHTS)) if cells else UnknownNovelty()
        )


def _sample_size(rows: Rows) -> int:
    return (
        _ROWS if sparse.issparse(rows) else int(np.clip(_MOST_ENTRIES // rows.shape[1], _FEWEST_ROWS, _ROWS))
    )


def draw_samples(task: Task, features: Mapping[int, RowMap]) -> dict[int, Samples]:
    """For each target. `features` serve if the sides' columns differ."""
    side, spread, samples = task.sides[0], task.intakes[0].one_hot, {}
    drawn = side.draw(max(_sample_size(side.rows), min(2 * LEAST_ROWS * task.n_classes, _MOST_ROWS)))
    source = Domain(SOURCE, gather_rows(side.rows, drawn).copy(), side.labels[drawn])
    for each in task.targets:
        rows = gather_rows(each.rows, sample_indices(len(each.labels), _sample_size(each.rows))).copy()
        spreads = (
            (spread, spread) if task.shares_columns else (features[task.sources[0].id], features[each.id])
        )
        samples[each.id] = Samples(source, rows, spreads)
    return samples


class Novelties(Mapping[int, RowMap]):
    """For each target, the map from its rows, as read and in main memory, to their novelty.

    The maps are fitted at first use, from samples that are then dropped, so a fit pays next to nothing.
    """

    def __init__(self, task: Task, features: Mapping[int, RowMap]) -> None:
        self._maps: dict[int, RowMap] = {}
        self._pending = draw_samples(task, features)

    def __getitem__(self, key: int) -> RowMap:
        if samples := self._pending.get(key):
            self._maps[key] = samples.novelty()
            self._pending.pop(key, None)
        return self._maps[key]

    def __iter__(self) -> Iterator[int]:
        return iter(sorted({*self._maps, *self._pending}, reverse=True))

    def __len__(self) -> int:
        return len({*self._maps, *self._pending})

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the maps, and never the samples."""
        return dict, (dict(self),)


def novelty_of(novelty: RowMap, rows: Rows) -> Array:
    """One number for each row, wherever the rows are. Dask's stay lazy."""
    width = max(AXES, min(rows.shape[1], MOST_WORDS))
    return map_rows(chain(gather_rows, novelty), rows, width=width)[:, 0]
