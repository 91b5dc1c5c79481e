"""What CORAL and subspace alignment share: one linear map for each domain, from one pass over its rows."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import cast

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import own_share, spread_width
from domainbridge.methods.adapter import Solution
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import ridge_head_after
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import IDENTITY, Chain, Linear, RowMap
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.summaries import Moments, Summary, summarise
from domainbridge.numerics.threads import one_core

# Up to this width, a matrix of columns by columns is not worth a second core.
SMALL_WIDTH = 512
# Matrices of columns by columns that the eigenvectors take, beside a scatter and a map for each domain.
_WORKING_SQUARES = 6


class MomentAdapter(RepresentationAdapter):
    """Base class of the methods that need only each domain's mean and covariance. They implement `_align`."""

    def _align(self, task: Task, each: list[Moments], centres: list[Array]) -> dict[int, RowMap]:
        """A map for each domain; a `Linear` one for each source."""
        raise NotImplementedError

    def _centres(self, task: Task, means: list[Array]) -> list[Array]:
        """Each domain's mean, leaning on the pooled one if it has a handful of rows: those are not its centre."""
        if self.preprocess is None:
            return means
        counts = [len(domain.labels) for domain in task.each]
        pooled = np.average(means, axis=0, weights=counts)
        return [
            pooled + own_share(count) * (mean - pooled) for mean, count in zip(means, counts, strict=True)
        ]

    def _solve(self, task: Task) -> Solution:
        return self._classify(task, self._summaries_and_maps(task, task.per_domain(IDENTITY))[1])

    def _solve_as_read(self, task: Task, preparation: Mapping[int, Chain]) -> Solution:
        source = task.sources[0]
        is_plain_ridge = self._classifier(task) == "ridge" and len(task.sources) == 1 and not len(task.known)
        if not is_plain_ridge or not self._takes_moments(
            task, spread_width(source.rows, preparation[source.id])
        ):
            return super()._solve_as_read(task, preparation)
        summaries, maps = self._summaries_and_maps(task, preparation)
        with one_core() if len(summaries[0].moments.mean) <= SMALL_WIDTH else nullcontext():
            step = cast(Linear, maps[source.id])
            return Solution(ridge_head_after(step, summaries[0], task, preparation[source.id]), maps)

    def _takes_moments(self, task: Task, width: int) -> bool:
        """Whether moments are the quickest way, for prepared rows of this width."""
        return True

    def _summaries_and_maps(
        self, task: Task, before: Mapping[int, RowMap]
    ) -> tuple[list[Summary], dict[int, RowMap]]:
        width = spread_width(task.sources[0].rows, before[task.sources[0].id])
        require_memory(
            8 * (_WORKING_SQUARES + 2 * len(task.each)) * width**2,
            f"{type(self).__name__} on {width:,} columns",
        )
        summaries = [
            summarise(each.rows, each.labels, task.n_classes, before=before[each.id]) for each in task.each
        ]
        moments = [summary.moments for summary in summaries]
        return summaries, self._align(task, moments, self._centres(task, [part.mean for part in moments]))
