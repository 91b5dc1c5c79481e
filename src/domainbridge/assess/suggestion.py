"""Choosing target rows to label: those that teach most, or a probability sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.audit import draw_audit
from domainbridge.assess.judge import judge_for
from domainbridge.assess.predictor import Predictor
from domainbridge.data.task import Audit
from domainbridge.errors import InputError
from domainbridge.methods.rules import COUNT
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.threads import one_thread_pool

MOST_ROWS, MOST_AUDITED = 1000, 100_000
USUAL_ROWS, USUAL_AUDITED = 20, 100


def rows_to_ask(rows: int | None, *, audit: bool) -> int:
    if rows is None:
        return USUAL_AUDITED if audit else USUAL_ROWS
    COUNT.check("rows", rows)
    if rows > (most := MOST_AUDITED if audit else MOST_ROWS):
        raise InputError(f"rows must be at most {most:,}; label those first, and then ask for more")
    return rows


def suggest(
    model: Any,
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    rows: int | None = None,
    audit: bool = False,
) -> Any:
    """The unlabelled target rows whose labels should help the model most, or measure it best.

    Each resembles many doubtful rows that no label speaks for yet, and some are unlike the source, if
    there are such. They are no random sample, so accuracy on them says nothing about the rest.

    Parameters
    ----------
    model : a fitted model
        One of ours, fitted or loaded, or any other that follows scikit-learn.
    X, y, X_target, y_target, sample_domain
        As given to `fit`.
    rows : int
        How many to pick: 20 by default and at most 1,000, or 100 for an audit. Fewer come back if fewer are
        unlabelled.
    audit : bool
        Draw a probability sample instead, for `diagnose` to measure on.

    Returns
    -------
    ndarray of int, or Audit
        Positions among the target's rows, from 0, the most useful first. An audit has them as `rows`, in
        random order, with their `weights`.
    """
    count = rows_to_ask(rows, audit=audit)
    predictor = as_predictor(model, X, y, X_target, y_target, sample_domain)
    chosen, weights = choose_rows(predictor, count, audit=audit)
    chosen = predictor.task.positions(chosen)
    return Audit(chosen, weights) if audit else chosen


@one_thread_pool()
def choose_rows(predictor: Predictor, count: int, *, audit: bool) -> tuple[Array, Array]:
    """Rows of the task's target, and their weights in an audit; otherwise these are NaN."""
    task = predictor.task
    if not len(task.unknown):
        raise InputError("every target row already has a label, so there is none to suggest")
    judge = judge_for(task.outcome, task.source_labels)
    if audit:
        rows, weights = draw_audit(judge.error_scale(predictor.on_target(judge.answers))[task.unknown], count)
        return task.unknown[rows], weights
    rows = judge.pick_rows(predictor, count)
    if len(rows) < count:  # The rest repeat these.
        rows = np.r_[rows, np.setdiff1d(task.unknown, rows)[: count - len(rows)]]
    return rows, np.full(len(rows), np.nan)
