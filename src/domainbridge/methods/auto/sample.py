"""The bounded sample that a fit works on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.domains import Domain, Domains
from domainbridge.numerics.arrays import Array, is_lazy
from domainbridge.numerics.selection import (
    EXACT_ROWS,
    gather_rows,
    sample_indices,
    sample_rows,
    stratified_indices,
    take_rows,
)
from domainbridge.prepare.statistics import is_wide_and_empty

#: Bounds the sample of a table that is wide and dense.
_MOST_ENTRIES = 2**24
_FEWEST_ROWS_A_SOURCE = 256
#: Rare words need many rows, and sparse rows cost little: this many times the sample are kept in reserve.
_SPARE_TIMES = 9


def _part(domain: Domain, rows: Array) -> Domain:
    take = gather_rows if is_lazy(domain.rows) else take_rows
    return Domain(domain.id, take(domain.rows, rows), domain.labels[rows])


def draw_sample(domains: Domains, target: Domain, settings: Settings) -> tuple[Domains, tuple[Domain, ...]]:
    """Rows of every source and of one target, labelled ones included, on their device; and spare rows of text."""
    most, seed = settings.most_rows, settings.seed
    is_text = not is_lazy(target.rows) and is_wide_and_empty([sample_rows(target.rows, 64)])
    if not is_text:
        most = min(most, max(EXACT_ROWS, _MOST_ENTRIES // target.rows.shape[1]))
    each, sources, spare = max(most // len(domains.sources), _FEWEST_ROWS_A_SOURCE), [], []
    for source in domains.sources:
        rows = stratified_indices(source.labels, each, seed)
        sources.append(_part(source, rows))
        if is_text and len(rest := np.delete(np.arange(len(source.labels)), rows)):
            spare.append(_part(source, rest[sample_indices(len(rest), _SPARE_TIMES * each, seed)]))
    known = np.flatnonzero(target.labels >= 0)
    known = known[stratified_indices(target.labels[known], most, seed)]
    rows = np.union1d(sample_indices(len(target.labels), most, seed), known)
    return replace(domains, sources=tuple(sources), targets=(_part(target, rows),)), tuple(spare)
