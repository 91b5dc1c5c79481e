"""How unlike the source a row is, from cells of at least ten rows of each domain.

With each domain on its own scale, four signs of a class that the source lacks are added up: a wide angle to
the nearest source cell, little of the source falling on the row's part of the target, the model's doubt
there, and a distance far beyond the usual. The logistic function turns the sum into a novelty.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.encode.statistics import filled_counts, inverse_document_frequency, is_wide_and_empty
from domainbridge.numerics.arrays import Array, Rows, squared_lengths, to_numpy, unit_rows
from domainbridge.numerics.cells import LEAST_ROWS, cell_means, distinct_rows, group_into_cells
from domainbridge.numerics.chunks import NARROW, map_rows, stack_rows
from domainbridge.numerics.maps import Linear, RowMap, UnitRows, chain
from domainbridge.numerics.neighbours import squared_distances
from domainbridge.numerics.range_finder import leading_span
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import gather_rows, sample_indices
from domainbridge.numerics.spectral import inverse_root
from domainbridge.numerics.threads import one_thread_pool
from domainbridge.steps.columns import Densify, SignedRoot, SparseColumns, WeighColumns
from domainbridge.steps.robust import fit_fences, fit_robust_scaler

#: A row of more novelty than this is unfamiliar.
UNFAMILIAR = 0.5
#: The sum of signs at which it is.
_HALFWAY = 4.0
_DOUBT_WEIGHT, _REMOTE_WEIGHT = 0.5, 4.0
#: A row is remote at this many times the usual squared distance.
_REMOTE = 5.0
#: In spreads of a cell. Beyond this, a row would own the mean of its cell and give itself away.
_WILD = 30.0
#: The share of pairs of target cells that count as neighbours.
_REACH = 0.08
_FEWEST_ROWS, _ROWS, _MOST_ROWS, _MOST_ENTRIES = 500, 2000, 20_000, 2**21
_AXES, _MOST_WORDS, _SOURCE_CELLS, _TARGET_CELLS = 128, 4000, 128, 64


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

    def __call__(self, rows: Array) -> Array:
        directions = unit_rows(rows)
        nearest = (directions @ self.target.T).argmax(axis=1)
        signs = self.slope * _log_angles(directions, self.source) + self.offsets[nearest]
        remoteness = np.log(np.maximum(_distances(rows, self.source) / self.limits[nearest], 1))
        return expit(signs + _REMOTE_WEIGHT * remoteness)[:, None]


@saveable("unknown_novelty")
class UnknownNovelty:
    """For a source of fewer than ten distinct rows, of which nothing may be kept."""

    def __call__(self, rows: Rows) -> Array:
        return np.full((rows.shape[0], 1), np.nan)


def _distances(rows: Array, means: Array) -> Array:
    return np.maximum(squared_distances(rows, means).min(axis=1), 0)


def _log_angles(directions: Array, means: Array) -> Array:
    return np.log(np.maximum(1 - (directions @ unit_rows(means).T).max(axis=1), 0) + 0.1)


def _z_line(values: Array, weights: Array | None = None) -> tuple[float, float]:
    """The slope and offset that make them z-scores."""
    mean = np.average(values, weights=weights)
    slope = 1 / (np.sqrt(np.average((values - mean) ** 2, weights=weights)) + 0.02)
    return float(slope), float(-slope * mean)


def _core(source: Array, target: Array) -> Array:
    """The target without any far group, which would shift and stretch its scale."""
    scaler = fit_robust_scaler(source)
    ours, theirs = (squared_lengths(rows - np.median(rows, axis=0)) for rows in map(scaler, (source, target)))
    stretch = max(np.median(theirs) / max(np.median(ours), 1e-6), 1)
    kept = theirs <= 3 * stretch * np.quantile(ours, 0.99)
    return target[kept] if kept.sum() >= LEAST_ROWS else target


def _tamed(rows: Array) -> Array:
    """Without wild cells, which would set a scale or an axis, and without columns that a few rows would own."""
    usual = np.nan_to_num(np.sort(rows, axis=0)[(~np.isnan(rows)).sum(axis=0) // 2, np.arange(rows.shape[1])])
    usual *= (rows == usual).sum(axis=0) >= LEAST_ROWS
    is_owned = (~np.isnan(rows) & (rows != usual)).sum(axis=0) < LEAST_ROWS
    return np.where(is_owned, usual, fit_fences(rows)(rows))


def _short_of_unit_length(scaling: RowMap) -> RowMap:
    return chain(*(step for step in chain(scaling).steps if not isinstance(step, UnitRows)))


def _scalings(source: Rows, target: Rows) -> tuple[list[RowMap], list[Rows]]:
    """Each side's scaling, and the rows that set it, scaled but for their length."""
    if is_wide_and_empty([source, target]):
        counts = filled_counts(source) + filled_counts(target)
        count = np.clip(np.count_nonzero(counts >= LEAST_ROWS), 1, _MOST_WORDS)
        words = np.sort(np.argsort(-counts, kind="stable")[:count])
        weights = inverse_document_frequency(counts[words], source.shape[0] + target.shape[0])
        scaling = chain(SparseColumns(words), SignedRoot(), WeighColumns(weights), UnitRows())
        return [scaling, scaling], [scaling(source), scaling(target)]
    source, target = to_numpy(source), to_numpy(target)
    target = target if source.shape[1] > _AXES else _core(source, target)
    tables = {SOURCE: _tamed(source), TARGET: _tamed(target)}
    if not any(np.ptp(np.nan_to_num(rows), axis=0).any() for rows in tables.values()):
        return [Densify()] * 2, list(tables.values())
    maps = fit_preparation(tables, Needs(takes_sparse=True), scale=True)
    return [maps[SOURCE], maps[TARGET]], [
        _short_of_unit_length(maps[key])(rows) for key, rows in tables.items()
    ]


def _axes(scaled: Rows, plain: list[Rows]) -> Array:
    """Leading axes. With as many axes as rows, their span would show whether a given row was among them."""
    count, width = scaled.shape
    if width <= max(NARROW, min(count // 4, _AXES)):
        return np.eye(width, dtype=np.float32)
    if not sparse.issparse(scaled):
        # Stretched to unit length, a row near the mean would become an axis of its own.
        lengths = np.sqrt(np.concatenate([squared_lengths(rows) for rows in plain]))
        scaled = scaled * np.minimum(lengths / (np.median(lengths) + 1e-12), 1).astype(np.float32)[:, None]
    return leading_span(scaled, int(np.clip(count // 4, 2, _AXES)))


def _embeddings(source: Rows, target: Rows) -> tuple[Array, list[tuple[RowMap, Linear]]]:
    """The source, without wild cells, in a few columns; and each side's scaling and projection into them."""
    scalings, sides = _scalings(source, target)
    both = stack_rows(sides).astype(np.float32)
    both = unit_rows(both) if both.shape[1] > NARROW else both
    axes = _axes(both, sides)
    sides = np.split(both @ axes, [source.shape[0]])
    # Words are scaled alike on both sides, and only here are they centred.
    means = [side.mean(axis=0) * sparse.issparse(both) for side in sides]
    return sides[0] - means[0], [
        (each, Linear(axes, -mean)) for each, mean in zip(scalings, means, strict=True)
    ]


def _source_cells(rows: Array, labels: Array) -> Array:
    """Within classes, unless there are none or many are too small."""
    if labels.dtype.kind != "f":
        cells = group_into_cells(rows, labels, most=_SOURCE_CELLS)
        if np.mean(cells >= 0) > 0.9:
            return cells
    return group_into_cells(rows, most=_SOURCE_CELLS)


def _whitening(residuals: Array) -> Linear:
    """Shrunk halfway toward a sphere."""
    covariance = residuals.T.astype(np.float64) @ residuals / len(residuals)
    covariance += (covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    return Linear(inverse_root(covariance).astype(np.float32))


def _lack_of_source(source: Array, cells: Array, counts: Array) -> Array:
    """For each target cell: the log of the target's share around it over the source's."""
    arrivals = np.bincount((unit_rows(source) @ cells.T).argmax(axis=1), minlength=len(cells))
    gaps = np.maximum(1 - cells @ cells.T, 0)
    near = np.exp(-gaps / (np.quantile(gaps, _REACH) + 1e-3))
    return -np.log((near @ arrivals / arrivals.sum()) / (near @ counts / counts.sum()) + 0.1)


def _novelty(source: Array, means: Array, target: Array, confidence: Array | None) -> RowMap:
    if (cells := group_into_cells(target, most=_TARGET_CELLS)).max() < 0:
        return UnknownNovelty()
    counts, centres, own = np.bincount(cells), cell_means(target, cells), _distances(source, means)
    lack = _lack_of_source(source, unit_rows(centres), counts)
    slope, offset = _z_line(_log_angles(unit_rows(target), means))
    offsets = offset + lack - _HALFWAY
    if confidence is not None:
        doubt = -np.bincount(cells, confidence) / counts
        offsets += _DOUBT_WEIGHT * np.polyval(_z_line(doubt, counts), doubt)
    # Drift moves all rows off the source, and is allowed for; but not where hardly any of the source falls.
    loose = max(_REMOTE * np.median(_distances(target, means)), 1.5 * np.quantile(own, 0.98), 1.0)
    tight = np.clip(_REMOTE * (np.median(own) + np.median(_distances(target, centres))) / 2, 1.0, loose)
    return Novelty(means, unit_rows(centres), offsets, np.where(lack > 1, tight, loose), slope)


@one_thread_pool()
def fit_novelty(source: Domain, target: Rows, spreads: tuple[RowMap, RowMap], head: RowMap | None) -> RowMap:
    """From samples as read, each side's map to common columns, and any map to the target's probabilities."""
    ours, theirs = spreads[0](source.rows), spreads[1](target)
    if distinct_rows(ours).max() + 1 < LEAST_ROWS:
        return UnknownNovelty()
    if distinct_rows(theirs).max() + 1 < LEAST_ROWS:
        theirs, head = ours, None
    points, steps = _embeddings(ours, theirs)
    if (cells := _source_cells(points, source.labels)).max() < 0:
        return UnknownNovelty()
    means = cell_means(points, cells)
    whiten = _whitening((points - means[cells])[cells >= 0])
    embed = [chain(scaling, Linear(whiten(axes.matrix), whiten(axes.offset))) for scaling, axes in steps]
    ours, theirs = (
        map_rows(each, rows).clip(-_WILD, _WILD).astype(np.float32)
        for each, rows in zip(embed, (ours, theirs), strict=True)
    )
    confidence = None if head is None else map_rows(head, target).max(axis=1)
    return chain(spreads[1], embed[1], _novelty(ours, whiten(means), theirs, confidence))


def _sample_size(rows: Rows) -> int:
    return (
        _ROWS if sparse.issparse(rows) else int(np.clip(_MOST_ENTRIES // rows.shape[1], _FEWEST_ROWS, _ROWS))
    )


class Novelties(Mapping[int, RowMap]):
    """For each target, the map from its rows, as read and in main memory, to their novelty.

    The maps are fitted at first use, from samples that are then dropped, so a fit pays next to nothing.
    """

    def __init__(self, task: Task, heads: Mapping[int, RowMap], features: Mapping[int, RowMap]) -> None:
        """`heads` give a classifier's probabilities. `features` serve if the sides' columns differ."""
        side, spread = task.sides[0], task.intakes[0].one_hot
        drawn = side.draw(max(_sample_size(side.rows), min(2 * LEAST_ROWS * task.n_classes, _MOST_ROWS)))
        source = Domain(SOURCE, gather_rows(side.rows, drawn).copy(), side.labels[drawn])
        self._maps: dict[int, RowMap] = {}
        self._pending: dict[int, Callable[[], RowMap]] = {}
        for each in task.targets:
            rows = gather_rows(each.rows, sample_indices(len(each.labels), _sample_size(each.rows))).copy()
            spreads = (
                (spread, spread) if task.shares_columns else (features[task.sources[0].id], features[each.id])
            )
            self._pending[each.id] = partial(fit_novelty, source, rows, spreads, heads.get(each.id))

    def __getitem__(self, key: int) -> RowMap:
        if fit := self._pending.get(key):
            self._maps[key] = fit()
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
    return map_rows(chain(gather_rows, novelty), rows, width=max(_AXES, min(rows.shape[1], _MOST_WORDS)))[
        :, 0
    ]
