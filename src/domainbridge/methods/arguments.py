"""The two ways of passing domains to `fit`: as two tables, or as stacked rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from domainbridge.errors import InputError
from domainbridge.methods.domains import SOURCE, TARGET, Domain
from domainbridge.methods.intake import as_table, count_rows, select_rows
from domainbridge.methods.labels import as_labels, code_labels
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.selection import take_rows


def as_domain_ids(sample_domain: Any, count: int) -> Array:
    """One whole number a row, from a vector or a single number."""
    ids = to_numpy(sample_domain)
    if ids.dtype.kind not in "iuf" or not np.isfinite(ids).all() or (ids != ids.round()).any():
        raise InputError("sample_domain must hold whole numbers: negative for a target, others for a source")
    if ids.shape not in ((), (count,)):
        raise InputError(
            f"sample_domain must hold one number for each of {count} rows; its shape is {ids.shape}"
        )
    return np.broadcast_to(ids.astype(np.int64), count)


def split_domains(
    X: Any, y: Any, X_target: Any, y_target: Any, sample_domain: Any, *, target_labels: str
) -> tuple[Array, list[Domain]]:
    """The classes and the domains, sources first, from either calling form. Rows are still the user's tables."""
    if sample_domain is not None and (X_target is not None or y_target is not None):
        raise InputError("pass the target either as X_target and y_target or by sample_domain, not both")
    if X_target is None and y_target is not None:
        raise InputError("y_target was passed without X_target")
    table = as_table(X, "X")
    labels = as_labels(y, count_rows(table), "y")
    if sample_domain is not None:
        return _split_stacked(table, labels, as_domain_ids(sample_domain, len(labels)), target_labels)
    if X_target is None:
        classes, codes, _ = code_labels(labels, labels[:0], policy=target_labels, stacked=False)
        return classes, [Domain(SOURCE, table, codes)]
    target = as_table(X_target, "X_target")
    count = count_rows(target)
    given = np.full(count, np.nan) if y_target is None else as_labels(y_target, count, "y_target")
    classes, codes, target_codes = code_labels(labels, given, policy=target_labels, stacked=False)
    return classes, [Domain(SOURCE, table, codes), Domain(TARGET, target, target_codes)]


def _split_stacked(table: Any, labels: Array, ids: Array, policy: str) -> tuple[Array, list[Domain]]:
    is_source = ids >= 0
    if not is_source.any():
        raise InputError("sample_domain marks no source rows; give source rows a number of 0 or more")
    if is_source.all() and len(np.unique(ids)) > 1 and _is_masked(labels, ids):
        raise InputError(
            "sample_domain marks no target rows, yet one domain has no labels; targets are negative"
        )
    codes = np.empty(len(labels), np.int64)
    classes, codes[is_source], codes[~is_source] = code_labels(
        labels[is_source], labels[~is_source], policy=policy, stacked=True
    )
    return classes, [
        Domain(key, select_rows(table, rows), codes[rows]) for key, rows in _members(ids).items()
    ]


def _is_masked(labels: Array, ids: Array) -> bool:
    """Whether a whole domain is labelled -1: a target that was numbered like a source."""
    marked = labels.astype(str) == "-1" if labels.dtype.kind in "UO" else labels == -1
    return any(marked[ids == key].all() for key in np.unique(ids))


def _members(ids: Array) -> dict[int, Array]:
    """Each domain's row numbers, the highest id first."""
    return {int(key): np.flatnonzero(ids == key) for key in np.unique(ids)[::-1]}


def map_domains(function: Callable[[Any, int], Rows], table: Any, ids: Array) -> Rows:
    """``function(rows, id)`` of each domain's rows, in the table's order."""
    if len(members := _members(ids)) == 1:
        return function(table, int(ids[0]))
    stacked = stack_rows([function(select_rows(table, rows), key) for key, rows in members.items()])
    return take_rows(stacked, np.argsort(np.concatenate(list(members.values()))))
