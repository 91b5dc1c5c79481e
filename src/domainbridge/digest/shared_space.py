"""A few columns in which the rows of both domains can be compared, each domain on its own scale.

The maps into them are kept in a model file, so no scale or axis may give a row away.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from domainbridge.data.task import SOURCE, TARGET
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.encode.statistics import filled_counts, inverse_document_frequency, is_wide_and_empty
from domainbridge.numerics.arrays import Array, Rows, squared_lengths, to_numpy, unit_rows
from domainbridge.numerics.cells import LEAST_ROWS, cell_means, group_into_cells
from domainbridge.numerics.chunks import NARROW, map_rows, stack_rows
from domainbridge.numerics.maps import Linear, RowMap, UnitRows, chain
from domainbridge.numerics.range_finder import leading_span
from domainbridge.numerics.spectral import inverse_root
from domainbridge.steps.columns import Densify, SignedRoot, SparseColumns, WeighColumns
from domainbridge.steps.robust import fit_fences, fit_robust_scaler

AXES, MOST_WORDS = 128, 4000
_SOURCE_CELLS = 128
#: In spreads of a cell. Beyond this, a row would own the mean of its cell and give itself away.
_WILD = 30.0


@dataclass(frozen=True)
class SharedSpace:
    """Its unit is the spread of the source's rows within their cells."""

    #: From a target's rows into the space.
    embed: RowMap
    source: Array
    target: Array
    #: Of the source's cells.
    means: Array

    @classmethod
    def of(cls, source: Rows, labels: Array, target: Rows) -> SharedSpace | None:
        """None if the source is too small for a cell."""
        points, steps = _embeddings(source, target)
        if (cells := _source_cells(points, labels)).max() < 0:
            return None
        means = cell_means(points, cells)
        whiten = _whitening((points - means[cells])[cells >= 0])
        maps = [chain(scaling, Linear(whiten(axes.matrix), whiten(axes.offset))) for scaling, axes in steps]
        source, target = (
            map_rows(each, rows).clip(-_WILD, _WILD).astype(np.float32)
            for each, rows in zip(maps, (source, target), strict=True)
        )
        return cls(maps[1], source, target, whiten(means))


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
        count = np.clip(np.count_nonzero(counts >= LEAST_ROWS), 1, MOST_WORDS)
        words = np.sort(np.argsort(-counts, kind="stable")[:count])
        weights = inverse_document_frequency(counts[words], source.shape[0] + target.shape[0])
        scaling = chain(SparseColumns(words), SignedRoot(), WeighColumns(weights), UnitRows())
        return [scaling, scaling], [scaling(source), scaling(target)]
    source, target = to_numpy(source), to_numpy(target)
    target = target if source.shape[1] > AXES else _core(source, target)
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
    if width <= max(NARROW, min(count // 4, AXES)):
        return np.eye(width, dtype=np.float32)
    if not sparse.issparse(scaled):
        # Stretched to unit length, a row near the mean would become an axis of its own.
        lengths = np.sqrt(np.concatenate([squared_lengths(rows) for rows in plain]))
        scaled = scaled * np.minimum(lengths / (np.median(lengths) + 1e-12), 1).astype(np.float32)[:, None]
    return leading_span(scaled, int(np.clip(count // 4, 2, AXES)))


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
