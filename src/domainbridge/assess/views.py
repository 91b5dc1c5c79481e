"""A bounded sample of a task, without repeats and on two scales: what every check looks at."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.encode.preprocessing import Needs, fit_preparation, own_share
from domainbridge.numerics.arrays import Array, Rows, as_float32, to_numpy
from domainbridge.numerics.cells import distinct_rows
from domainbridge.numerics.chunks import NARROW, stack_rows
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.selection import sample_indices

_MOST_ROWS = 1400


def without_repeats(source: Domain, target: Domain) -> list[Array]:
    """The rows to keep of each side. A copy would vouch for its twin in any test that holds rows out.

    Rows that both sides hold stay, since there a look-up really works, as in a table of a few categories.
    """
    marks = np.split(distinct_rows(stack_rows([source.rows, target.rows])), [len(source.labels)])
    return [
        np.flatnonzero(~pd.DataFrame({0: own, 1: side.labels}).duplicated().to_numpy() | np.isin(own, other))
        for side, own, other in zip((source, target), marks, marks[::-1], strict=True)
    ]


def _rows_to_study(count: int) -> int:
    """Work on the sample is cubic in its size, so this keeps it a small share of a fit on `count` rows."""
    return int(np.clip(600 * (count / 1000) ** 0.25, 400, _MOST_ROWS))


@dataclass(frozen=True)
class Views:
    """A sample of both domains in main memory. `pooled` and `aligned` hold its rows scaled, the source's first."""

    #: With the columns as read: numbers, a code for each category, text.
    sample: Task
    #: The number, in the whole target, of each of the sample's target rows.
    target_rows: Array

    @classmethod
    def of(cls, task: Task, source_rows: int | None = None, target_rows: int | None = None) -> Views:
        """About this many rows of each side, and as many of the target's labelled rows."""
        sizes = zip(task.sides, (source_rows, target_rows), strict=True)
        drawn = [side.draw(most or _rows_to_study(len(side.labels))) for side, most in sizes]
        if (
            not source_rows and len(drawn[0]) > 2 * _MOST_ROWS
        ):  # Hundreds of classes have each asked for a few.
            drawn[0] = np.sort(drawn[0][np.argsort(task.source_labels[drawn[0]], kind="stable")][::2])
        drawn[1] = np.union1d(drawn[1], task.unknown[sample_indices(len(task.unknown), 1)])  # if few are left
        sides = [side.take(rows, gather=True) for side, rows in zip(task.sides, drawn, strict=True)]
        kept = without_repeats(*sides)
        source, target = (side.take(rows) for side, rows in zip(sides, kept, strict=True))
        sample = replace(task, sources=(source,), targets=(target,), order=None, key=None, audit=None)
        return cls(sample, drawn[1][kept[1]])

    @property
    def n_source(self) -> int:
        return len(self.sample.source_labels)

    @property
    def asked(self) -> Array:
        """The numbers, in the whole target, of the sample's unlabelled rows."""
        return self.target_rows[self.sample.unknown]

    def _scaling(self, *, per_domain: bool) -> dict[int, RowMap]:
        """From each side's rows, as read, to scaled ones."""
        spread = {SOURCE: self.sample.intakes[0].one_hot, TARGET: self.sample.intakes[1].one_hot}
        tables = {side.id: spread[side.id](side.rows) for side in self.sample.sides}
        maps = fit_preparation(tables, Needs(per_domain=per_domain, takes_sparse=True), scale=True)
        return {key: chain(spread[key], maps[key]) for key in maps}

    @cached_property
    def pooled_maps(self) -> dict[int, RowMap]:
        return self._scaling(per_domain=False)

    @cached_property
    def aligned_maps(self) -> dict[int, RowMap]:
        return self.pooled_maps if sparse.issparse(self.pooled) else self._scaling(per_domain=True)

    def _scaled(self, maps: dict[int, RowMap]) -> Rows:
        return as_float32(stack_rows([maps[side.id](side.rows) for side in self.sample.sides]))

    @cached_property
    def pooled(self) -> Rows:
        """Both sides scaled alike, which keeps a change in class shares."""
        return self._scaled(self.pooled_maps)

    @cached_property
    def aligned(self) -> Rows:
        """Each side scaled by its own statistics, which undoes a change of offset or gain. Words are not."""
        return self.pooled if sparse.issparse(self.pooled) else self._scaled(self.aligned_maps)

    @cached_property
    def _products(self) -> Array:
        return to_numpy(self.pooled @ self.pooled.T)

    @cached_property
    def pooled_gram(self) -> Array:
        """The inner products of `pooled` about its mean, with a mean squared length of one."""
        return self._normalised(centred(self._products))

    @cached_property
    def aligned_gram(self) -> Array:
        """The same of `aligned`, about each side's own mean."""
        products = self._products if self.aligned is self.pooled else self.aligned @ self.aligned.T
        return self._normalised(centred(products, self.n_source))

    def _normalised(self, gram: Array) -> Array:
        lengths = np.maximum(gram.diagonal(), 0)
        by_angle = self.pooled.shape[1] > NARROW
        scales = 1 / np.sqrt((lengths if by_angle else lengths.mean(keepdims=True)) + 1e-6)
        gram *= scales
        gram *= scales[:, None]
        return gram


def centred(gram: Array, split: int | None = None) -> Array:
    """Inner products about the mean row or, given `split`, about the mean of each row's own side."""
    count = len(gram)
    means = np.full((count, 2), 1 / count, gram.dtype)
    side = (np.arange(count) >= (split or count)).astype(np.intp)
    for at in np.unique(side) if split else ():
        own = side == at
        means[:, at] += own_share(own.sum()) * (own / own.sum() - means[:, at])
    along = gram @ means
    along -= (means.T @ along)[side] / 2
    members = np.eye(2, dtype=gram.dtype)[side]
    result = np.hstack([along, members]) @ -np.hstack([members, along]).T
    result += gram
    return result
