"""Choosing and fitting the preprocessing of each domain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.encode.statistics import (
    ColumnStatistics,
    column_statistics,
    filled_counts,
    inverse_document_frequency,
    is_wide_and_empty,
)
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import NARROW, WIDE, map_rows, stack_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, UnitRows, chain
from domainbridge.numerics.moments import mean_row
from domainbridge.numerics.selection import first_rows, sample_rows
from domainbridge.numerics.spectral import principal_axes
from domainbridge.steps.columns import (
    Densify,
    FillMissing,
    SignedRoot,
    SparseColumns,
    Standardise,
    WeighColumns,
)

#: The width of word counts after reduction, for methods that need dense rows.
TOPICS = 256
_EVEN_TRUST_ROWS = 5
_REDUCTION_ROWS = 20_000


@dataclass(frozen=True)
class Needs:
    """What a method needs of its preprocessing."""

    #: Centre and scale each domain by its own statistics, which is itself a form of adaptation.
    per_domain: bool = True
    #: Learn statistics from the target too. Off for the baseline that must not adapt.
    sees_target: bool = True
    #: The method works on CSR rows and on any width. Otherwise wide tables are cut to principal components.
    takes_sparse: bool = False
    #: The method takes a category as one column of codes. Otherwise it gets a column for each value.
    takes_codes: bool = False


def fit_preparation(
    tables: Mapping[int, Rows], needs: Needs, *, scale: bool, spread: RowMap = IDENTITY
) -> dict[int, RowMap]:
    """A map for each domain (negative ids are targets). Without `scale`, only what the method cannot run without.

    The maps are for ``spread(rows)``, which is held whole only if it is wide or left unscaled.
    """
    seen = {key: rows for key, rows in tables.items() if needs.sees_target or key >= 0}
    width = spread_width(next(iter(seen.values())), spread)
    if spread is not IDENTITY and (width > WIDE or not scale):
        seen, spread = {key: map_rows(spread, rows, width=width) for key, rows in seen.items()}, IDENTITY
    needs = replace(needs, per_domain=needs.per_domain and needs.sees_target)
    is_text = is_wide_and_empty(list(seen.values()))
    if is_text:
        maps = dict.fromkeys(seen, _word_weights(list(seen.values()), scale))
    else:
        maps = _dense_maps(seen, needs, scale, spread, is_narrow=width <= NARROW)
    if width > WIDE and not needs.takes_sparse:
        maps = _reduced(seen, maps, needs, scale, TOPICS if is_text and scale else WIDE)
    return {key: maps.get(key, next(iter(maps.values()))) for key in tables}


def spread_width(rows: Rows, spread: RowMap) -> int:
    return (rows if spread is IDENTITY else spread(np.zeros((1, rows.shape[1])))).shape[1]


def _word_weights(tables: list[Rows], scale: bool) -> RowMap:
    counts = np.sum([filled_counts(table) for table in tables], axis=0)
    used = np.flatnonzero(counts)
    if not len(used):
        raise InputError("every value is zero or missing, so there is nothing to learn from")
    if not scale:
        return SparseColumns(used)
    weights = inverse_document_frequency(counts[used], sum(table.shape[0] for table in tables))
    return chain(SparseColumns(used), SignedRoot(), WeighColumns(weights), UnitRows())


def _dense_maps(
    tables: Mapping[int, Rows], needs: Needs, scale: bool, spread: RowMap, *, is_narrow: bool
) -> dict[int, RowMap]:
    first = chain(Densify(), SignedRoot()) if scale and not is_narrow else Densify()
    if not scale and (mean := _mean_if_ordinary(list(tables.values()))) is not None:
        return dict.fromkeys(tables, chain(first, FillMissing(mean)))
    each = {key: column_statistics(rows, chain(spread, first)) for key, rows in tables.items()}
    pooled = reduce(add, each.values())
    if not pooled.variance.any():
        raise InputError("every row is the same, so there is nothing to learn from")
    if not scale:
        return dict.fromkeys(tables, chain(first, FillMissing(pooled.mean)))
    if needs.per_domain:
        within = sum(part.count * part.variance for part in each.values()) / np.maximum(pooled.count, 1)
        spreads = {key: _blend(part, pooled, within) for key, part in each.items()}
    else:
        spreads = dict.fromkeys(tables, (pooled.mean, pooled.variance))
    last = IDENTITY if is_narrow else UnitRows()
    return {
        key: chain(first, FillMissing(mean), Standardise(mean, _column_factors(variance, is_narrow)), last)
        for key, (mean, variance) in spreads.items()
    }


def _mean_if_ordinary(tables: list[Rows]) -> Array | None:
    """The pooled mean, by one product a table, if no value is missing and the first rows already differ."""
    mean = np.average([mean_row(rows) for rows in tables], 0, [rows.shape[0] for rows in tables])
    varies = np.ptp(to_numpy(first_rows(tables[0])), axis=0).any()
    return mean if varies and not np.isnan(mean).any() else None


def own_share(count: Any) -> Any:
    """How far a domain of `count` rows is centred on its own mean: one row must not be centred to zero."""
    return count**2 / (count**2 + _EVEN_TRUST_ROWS**2)


def _blend(own: ColumnStatistics, pooled: ColumnStatistics, within: Array) -> tuple[Array, Array]:
    """A domain's mean and variance, leaning on all domains' where it has few rows."""
    trust = own_share(own.count)
    return pooled.mean + trust * (own.mean - pooled.mean), within + 0.9 * trust * (own.variance - within)


def _column_factors(variance: Array, is_narrow: bool) -> Array:
    """Factors that give rows a mean squared length of one, and constant columns no say."""
    varies = variance > 0
    if not varies.any():
        return np.zeros_like(variance)
    typical, large = np.quantile(variance[varies], [0.5, 0.9])
    # Columns in one unit (pixels, bins) that hardly vary hold noise, which full scaling would blow up.
    floor = typical if not is_narrow and large < 5 * typical else 0.0
    squared = varies / np.where(varies, variance + floor, 1)
    return np.sqrt(squared / (squared @ variance))


def _reduced(
    tables: Mapping[int, Rows], maps: Mapping[int, RowMap], needs: Needs, scale: bool, width: int
) -> dict[int, RowMap]:
    samples = {key: map_rows(maps[key], sample_rows(rows, _REDUCTION_ROWS)) for key, rows in tables.items()}
    stacked = stack_rows(list(samples.values()))
    mean, axes = principal_axes(stacked, width)
    if not scale:
        # The mean's direction is kept too, so that lengths and angles survive along with distances.
        rotation = Linear(np.linalg.qr(np.column_stack([axes, mean]))[0])
        return {key: chain(maps[key], rotation) for key in tables}
    axes, reduced = axes.astype(stacked.dtype), dict[int, RowMap]()
    for key, sample in samples.items():
        centre = mean_row(sample) if needs.per_domain and sparse.issparse(sample) else mean
        offset = -(mean + own_share(sample.shape[0]) * (centre - mean)) @ axes
        reduced[key] = chain(maps[key], Linear(axes, offset), UnitRows())
    return reduced
