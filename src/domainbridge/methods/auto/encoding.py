"""From rows as read to numbers without gaps or wild cells, and on through a chain of maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from domainbridge.data.task import Domain
from domainbridge.encode.statistics import column_statistics, filled_counts
from domainbridge.errors import InputError
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.numerics.arrays import Array, Rows, as_float32
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.selection import sample_rows
from domainbridge.steps.columns import Densify, FillMissing, OneHot, SparseColumns, Standardise
from domainbridge.steps.robust import Clip, fit_fences

#: Quantiles need no more rows than this.
_QUANTILE_ROWS = 1024


@dataclass(frozen=True)
class Encoding:
    """Each domain's map so far, and its sampled rows after that map. A target, if there is one, comes last."""

    maps: dict[int, RowMap]
    rows: dict[int, Rows]

    @classmethod
    def of(cls, domains: Sequence[Domain], categories: range, settings: Settings) -> Encoding:
        """Word counts stay CSR. Other rows get indicators of the commonest categories, fences and no gaps."""
        tables = {domain.id: domain.rows for domain in domains}
        raw = cls(dict.fromkeys(tables, IDENTITY), tables)
        if sparse.issparse(domains[0].rows):
            counts = filled_counts(raw.stacked)
            if most := counts.max():
                return raw.then(SparseColumns(np.flatnonzero(counts >= min(2, most))))
        else:
            spread = raw.then(chain(Densify(), _indicators(raw.source, categories, settings.axes)))
            clipped = spread.then(_widest_fences(list(spread.rows.values())))
            columns = column_statistics(clipped.stacked, IDENTITY)
            if columns.variance.any():
                return clipped.then(FillMissing(columns.mean))
        raise InputError("every row is the same, so there is nothing to learn from")

    def then(self, steps: RowMap | Mapping[int, RowMap]) -> Encoding:
        each = steps if isinstance(steps, Mapping) else dict.fromkeys(self.maps, steps)
        return Encoding(
            {key: chain(before, each[key]) for key, before in self.maps.items()},
            {key: each[key](rows) for key, rows in self.rows.items()},
        )

    def single(self) -> Encoding:
        """In float32, which is enough once the values are scaled."""
        return Encoding(self.maps, {key: as_float32(rows) for key, rows in self.rows.items()})

    @cached_property
    def stacked(self) -> Rows:
        return stack_rows(list(self.rows.values()))

    @property
    def source(self) -> Rows:
        return stack_rows([rows for key, rows in self.rows.items() if key >= 0])

    @property
    def target(self) -> Rows:
        return self.rows[min(self.rows)]

    @property
    def last_map(self) -> RowMap:
        return list(self.maps.values())[-1]


def _indicators(rows: Array, categories: range, most: int) -> RowMap:
    """For about the `most` commonest values of all categories together. The trees see the others."""
    if not categories:
        return IDENTITY
    counts = [np.bincount(codes[~np.isnan(codes)].astype(np.intp)) for codes in rows.T[categories]]
    ranked = np.sort(np.concatenate(counts))[::-1]
    fewest = ranked[most] + 1 if len(ranked) > most else 1
    common = [np.count_nonzero(each >= fewest) for each in counts]
    return OneHot(categories.start, tuple(max(int(count), 1) for count in common))


def _widest_fences(tables: Sequence[Array]) -> Clip:
    each = [fit_fences(sample_rows(rows, _QUANTILE_ROWS)) for rows in tables]
    lows, highs = (np.array([getattr(clip, side) for clip in each]) for side in ("low", "high"))
    is_set = np.isfinite(highs)
    # A column that is constant in one domain takes its fences from the others.
    is_set |= ~is_set.any(axis=0)
    return Clip(
        lows.min(axis=0, where=is_set, initial=np.inf), highs.max(axis=0, where=is_set, initial=-np.inf)
    )


def unit_conversion(source: SourceSample, target: Array, factor: float) -> RowMap:
    """Give the source's mean and spread to the target's columns that are in other units.

    Those are the ones whose mean or spread no mixture of the source's classes comes near, within `factor`.
    """
    if source.is_text or len(target) < 3 * LEAST_ROWS:
        return IDENTITY
    sides = [sample_rows(rows, _QUANTILE_ROWS) for rows in (source.pooled.rows, target)]
    # Among values that are mostly ties, such as counts, a change of spread is one of frequency.
    ordered = [np.sort(rows, axis=0) for rows in sides]
    is_measured = np.logical_and(*((np.diff(rows, axis=0) > 0).sum(axis=0) >= LEAST_ROWS for rows in ordered))
    is_measured &= np.logical_and(*(_ties(rows) < 0.5 for rows in ordered))
    is_measured[source.categories] = False
    if not len(columns := np.flatnonzero(is_measured)):
        return IDENTITY
    ours, theirs = (
        fit_fences(side[:, columns])(rows[:, columns])
        for side, rows in zip(sides, (source.pooled.rows, target), strict=True)
    )
    before, after = column_statistics(ours, IDENTITY), column_statistics(theirs, IDENTITY)
    scores = np.nan_to_num((ours - before.mean) / np.sqrt(before.variance))
    sizes = source.members.sum(axis=0)[:, None]
    means = source.members.T @ scores / sizes
    narrowest = np.sqrt((source.members.T @ scores**2 / sizes - means**2).clip(0)).min(axis=0)
    offset, gain = (
        (after.mean - before.mean) / np.sqrt(before.variance),
        np.sqrt(after.variance / before.variance),
    )
    beyond = np.maximum(offset - means.max(axis=0), means.min(axis=0) - offset)
    if not (is_other := (beyond > factor) | (gain > factor) | (gain * factor < narrowest)).any():
        return IDENTITY
    centre, scale = np.zeros(target.shape[1]), np.ones(target.shape[1])
    centre[columns[is_other]] = (after.mean - gain * before.mean)[is_other]
    scale[columns[is_other]] = 1 / gain[is_other]
    return chain(Densify(), Standardise(centre, scale))


def _ties(ordered: Array) -> Array:
    """The share of each sorted column's values that equal its median."""
    present = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0), 1)
    return np.count_nonzero(ordered == ordered[present // 2, np.arange(len(present))], axis=0) / present
