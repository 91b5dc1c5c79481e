"""From the two ways of passing domains, as two tables or as stacked rows, to a task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.data.outcome import CLASSIFICATION, Classes, as_labels, no_label
from domainbridge.data.pairing import in_step
from domainbridge.data.tables import as_table, count_rows, select_rows
from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.errors import InputError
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


def task_from_arguments(
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any,
    sample_domain: Any,
    outcome: Any = Classes,
    policy: str = "auto",
) -> Task:
    """The task in the arguments of `fit`. `outcome` and `policy` are as for `pose_task`."""
    if sample_domain is not None and (X_target is not None or y_target is not None):
        raise InputError("pass the target either as X_target and y_target or by sample_domain, not both")
    if X_target is None and y_target is not None:
        raise InputError("y_target was passed without X_target")
    X, y, sample_domain = in_step(X, y=y, sample_domain=sample_domain)
    X_target, y_target = in_step(X_target, y_target=y_target)
    table = as_table(X, "X")
    labels = as_labels(y, count_rows(table), "y")
    if sample_domain is not None:
        return _stacked_task(table, labels, as_domain_ids(sample_domain, len(labels)), outcome, policy)
    given = {SOURCE: (table, labels)}
    if X_target is not None:
        count = count_rows(target := as_table(X_target, "X_target"))
        shown = np.full(count, np.nan) if y_target is None else as_labels(y_target, count, "y_target")
        given[TARGET] = target, shown
    return pose_task(given, outcome, policy)


def _stacked_task(table: Any, labels: Array, ids: Array, outcome: Any, policy: str) -> Task:
    if not (ids >= 0).any():
        raise InputError("sample_domain marks no source rows; give source rows a number of 0 or more")
    members, marked = _members(ids), pd.Series(labels).isin([-1, "-1"]).to_numpy()
    marked = marked & (outcome.kind == CLASSIFICATION)  # among quantities, -1 marks nothing
    if min(members) >= 0 and len(members) > 1 and any(marked[rows].all() for rows in members.values()):
        raise InputError(
            "sample_domain marks no target rows, yet one domain has no labels; targets are negative"
        )
    if policy == "auto" and min(members) < 0 and marked[ids < 0].all() and marked[ids >= 0].any():
        raise InputError(
            "every target row is labelled -1, which is also a source class; mark unlabelled rows with None or "
            "NaN, or set target_labels='ignore'"
        )
    _refuse_gaps(pd.isna(labels[ids >= 0]))
    given = {key: (select_rows(table, rows), labels[rows]) for key, rows in members.items()}
    task = pose_task(given, outcome, policy)
    order = np.argsort(-ids[ids < 0], kind="stable") if len(task.targets) > 1 else None
    return replace(task, numbered=task.has_target, order=order)


def pose_task(given: Mapping[int, tuple[Any, Array]], outcome: Any = Classes, policy: str = "train") -> Task:
    """A task from each domain's table and labels, by id. This is the one place where labels are coded.

    `outcome` is a kind of outcome, or a fitted model's own. `policy` is an estimator's `target_labels`.
    """
    source = np.concatenate([labels for key, (_, labels) in given.items() if key >= 0])
    _refuse_gaps(pd.isna(source))
    found = outcome.of(source)
    shown = {
        key: ~found.is_blank(labels) & (policy != "ignore") for key, (_, labels) in given.items() if key < 0
    }
    if shown and policy == "auto" and all(mask.all() for mask in shown.values()):
        raise InputError(
            "every target row has a label. Set target_labels='ignore' to hide them from the fit (to score "
            "against later), or target_labels='train' to learn from them"
        )
    for key, mask in shown.items():
        found = found.including(given[key][1][mask])
    outcome = found.checked(None if isinstance(outcome, type) else outcome)
    codes = {key: outcome.code(labels) for key, (_, labels) in given.items()}
    domains = [
        Domain(key, table, np.where(shown.get(key, True), codes[key], no_label(codes[key])))
        for key, (table, _) in given.items()
    ]
    sources, targets = (tuple(each for each in domains if (each.id < 0) == side) for side in (False, True))
    return Task(sources, targets, outcome, has_target=bool(targets), numbered=len(domains) > 2)


def _refuse_gaps(is_missing: Array) -> None:
    if is_missing.any():
        raise InputError(
            f"source row {is_missing.argmax() + 1} has no label (None or NaN; {is_missing.sum()} such rows in "
            "all); label those rows, drop them, or pass them as target rows"
        )


def _members(ids: Array) -> dict[int, Array]:
    """Each domain's row numbers, the highest id first."""
    return {int(key): np.flatnonzero(ids == key) for key in np.unique(ids)[::-1]}


def map_domains(function: Callable[[Any, int], Rows], table: Any, ids: Array) -> Rows:
    """``function(rows, id)`` of each domain's rows, in the table's order."""
    if len(members := _members(ids)) == 1:
        return function(table, int(ids[0]))
    stacked = stack_rows([function(select_rows(table, rows), key) for key, rows in members.items()])
    return take_rows(stacked, np.argsort(np.concatenate(list(members.values()))))
