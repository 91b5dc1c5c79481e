"""A bounded sample of the domains in main memory, for solvers that hold a matrix with a line for each row."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.methods.domains import SOURCE, TARGET, Domain, Domains
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices, stratified_indices


def host_sample(domains: Domains, most: int = EXACT_ROWS, seed: int = 0) -> Domains:
    """One source and one target of about `most` rows each, plus at most as many labelled target rows."""
    known = domains.known[stratified_indices(domains.target_labels[domains.known], most, seed)]
    source = stratified_indices(domains.source_labels, most, seed)
    target = np.union1d(sample_indices(len(domains.target_labels), most, seed), known)
    return replace(
        domains,
        sources=(Domain(SOURCE, gather_rows(domains.source, source), domains.source_labels[source]),),
        targets=(Domain(TARGET, gather_rows(domains.target, target), domains.target_labels[target]),),
    )


def with_source(sample: Domains, rows: Array) -> Domains:
    """A `host_sample` whose source rows have been moved."""
    return sample.with_rows({SOURCE: rows, TARGET: sample.target})
