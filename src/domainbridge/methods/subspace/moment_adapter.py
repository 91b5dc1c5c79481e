"""What CORAL and subspace alignment share: one linear map for each domain, from one pass over its rows."""

from __future__ import annotations

from contextlib import nullcontext
from typing import cast

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import own_share
from domainbridge.methods.adapter import Solution
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import ridge_head_after
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.summaries import Moments, summarise
from domainbridge.numerics.threads import one_core

# Up to this width, a matrix of columns by columns is not worth a second core.
SMALL_WIDTH = 512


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
        summaries = [summarise(domain.rows, domain.labels, task.n_classes) for domain in task.each]
        each = [summary.moments for summary in summaries]
        maps = self._align(task, each, self._centres(task, [part.mean for part in each]))
        with one_core() if len(each[0].mean) <= SMALL_WIDTH else nullcontext():
            if self._classifier(task) == "ridge" and len(task.sources) == 1 and not len(task.known):
                step = cast(Linear, maps[task.sources[0].id])
                return Solution(ridge_head_after(step, summaries[0], task), maps)
        return self._classify(task, maps)
