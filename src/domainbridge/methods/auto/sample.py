"""The bounded sample that a fit works on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.encode.statistics import is_wide_and_empty
from domainbridge.methods.auto.settings import Settings
from domainbridge.numerics.arrays import is_lazy
from domainbridge.numerics.selection import (
    EXACT_ROWS,
    sample_indices,
    sample_rows,
)

#: Bounds the sample of a table that is wide and dense.
_MOST_ENTRIES = 2**24
_FEWEST_ROWS_A_SOURCE = 256
#: Rare words need many rows, and sparse rows cost little: this many times the sample are kept in reserve.
_SPARE_TIMES = 9


def draw_sample(task: Task, target: Domain, settings: Settings) -> tuple[Task, tuple[Domain, ...]]:
    """Rows of every source and of one target, labelled ones included, on their device; and spare rows of text."""
    most, seed = settings.most_rows, settings.seed
    lazy = any(is_lazy(each.rows) for each in task.each)
    is_text = not lazy and is_wide_and_empty([sample_rows(target.rows, 64)])
    if not is_text:
        most = min(most, max(EXACT_ROWS, _MOST_ENTRIES // target.rows.shape[1]))
    each, sources, spare = max(most // len(task.sources), _FEWEST_ROWS_A_SOURCE), [], []
    for source in task.sources:
        rows = source.draw(each, seed)
        sources.append(source.take(rows, gather=lazy))
        if is_text and len(rest := np.delete(np.arange(len(source.labels)), rows)):
            spare.append(source.take(rest[sample_indices(len(rest), _SPARE_TIMES * each, seed)], gather=lazy))
    drawn = target.take(target.draw(most, seed), gather=lazy)
    return replace(task, sources=tuple(sources), targets=(drawn,)), tuple(spare)
