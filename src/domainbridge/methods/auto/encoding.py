"""From rows as read to numbers without gaps or wild cells, and on through a chain of maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy import sparse

from domainbridge.data.task import Domain
from domainbridge.encode.statistics import ColumnStatistics, column_statistics, filled_counts
from domainbridge.errors import InputError
from domainbridge.methods.auto.settings import Settings
from domainbridge.numerics.arrays import Array, Rows, as_float32
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.selection import sample_rows
from domainbridge.steps.columns import Densify, FillMissing, OneHot, SparseColumns
from domainbridge.steps.robust import Clip, fit_fences

#: Quantiles need no more rows than this.
QUANTILE_ROWS = 1024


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
            columns = clipped.statistics()
            if columns.variance.any():
                return clipped.then(FillMissing(columns.mean))
        raise InputError("every row is the same, so there is nothing to learn from")

    def then(self, steps: RowMap | Mapping[int, RowMap]) -> Encoding:
        each = steps if isinstance(steps, Mapping) else dict.fromkeys(self.maps, steps)
        return Encoding(
            {key: chain(before, each[key]) for key, before in self.maps.items()},
            {key: each[key](rows) for key, rows in self.rows.items()},
        )

    def single(self, step: RowMap) -> Encoding:
        """As `then`, in float32, which is enough once `step` has scaled the values."""
        rows = {key: map_rows(chain(step, as_float32), rows) for key, rows in self.rows.items()}
        return Encoding({key: chain(before, step) for key, before in self.maps.items()}, rows)

    def statistics(self) -> ColumnStatistics:
        """Of all domains' dense rows together."""
        return reduce(add, (column_statistics(rows, IDENTITY) for rows in self.rows.values()))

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
    # Among rare values, those that happen to be commonest in the source would make any target seem to have drifted.
    fewest = max(ranked[most] + 1 if len(ranked) > most else 1, min(LEAST_ROWS, len(rows) // 50))
    common = [np.count_nonzero(each >= fewest) for each in counts]
    return OneHot(categories.start, tuple(max(int(count), 1) for count in common))


def _widest_fences(tables: Sequence[Array]) -> Clip:
    each = [fit_fences(sample_rows(rows, QUANTILE_ROWS)) for rows in tables]
    lows, highs = (np.array([getattr(clip, side) for clip in each]) for side in ("low", "high"))
    is_set = np.isfinite(highs)
    # A column that is constant in one domain takes its fences from the others.
    is_set |= ~is_set.any(axis=0)
    return Clip(
        lows.min(axis=0, where=is_set, initial=np.inf), highs.max(axis=0, where=is_set, initial=-np.inf)
    )
