"""Which target labels can measure a model, and its outputs for those rows from fits that did not see them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.predictor import Predictor
from domainbridge.data.task import Task
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import distinct_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.selection import deal_folds, gather_rows, sample_indices

KEY, AUDIT, CROSS_VALIDATION = "answer key", "audit", "cross-validation"
#: With fewer labels than this, an interval is wider than the estimate's range.
ENOUGH_LABELS = 30
_FOLDS = 5
_OTHER_ROWS = 10_000


@dataclass(frozen=True)
class Checked:
    """Target rows whose labels measure a model."""

    rows: Array
    labels: Array
    #: How many target rows each stands for; all alike but in an audit.
    weights: Array
    basis: str
    #: Whether the model was trained on these labels, so that only refits can be measured.
    is_trained_on: bool


def rows_to_measure_on(predictor: Predictor, *, random_labels: bool, full: bool) -> Checked | str | None:
    """The rows or, if the target has labels that cannot serve, a sentence that says why."""
    task = predictor.task
    weights = np.zeros(len(task.target_labels))
    if task.audit:
        weights[task.audit.rows] = task.audit.weights
    if task.key:
        rows, labels = task.key
        if weights[rows].all():
            return Checked(rows, labels, weights[rows], AUDIT, is_trained_on=False)
        return Checked(rows, labels, np.ones(len(rows)), KEY, is_trained_on=False)
    if not len(known := task.known):
        return None
    audited = known[weights[known] > 0]
    rows = audited if len(audited) else known
    if not predictor.is_ours:
        reason = "the model may have been trained on them; if it was not, pass them as answer_key"
    elif not (len(audited) or random_labels):
        reason = "they were trained on, and are not known to be a random sample"
    elif len(rows) < ENOUGH_LABELS:
        reason = f"that takes {ENOUGH_LABELS} or more, drawn at random"
    elif len(audited):
        return Checked(rows, task.target_labels[rows], weights[rows], AUDIT, is_trained_on=True)
    elif full:
        return Checked(rows, task.target_labels[rows], np.ones(len(rows)), CROSS_VALIDATION, True)
    else:
        return (
            f"The report measures the model on the {len(rows):,} labelled target rows, by cross-validation."
        )
    return unmeasured(task, reason)


def unmeasured(task: Task, reason: str) -> str:
    return f"Nothing is measured on the target's labelled rows ({len(task.known):,}): {reason}."


def other_rows(task: Task) -> Array:
    """A sample of the unlabelled rows."""
    return task.unknown[sample_indices(len(task.unknown), _OTHER_ROWS)]


def cross_fitted(method: Any, task: Task, checked: Checked, then: RowMap) -> tuple[Array, Array]:
    """``then(outputs)`` for the checked rows, each by a refit without its label, and for the `other_rows`."""
    known = task.known
    twins = distinct_rows(gather_rows(task.target, known))
    # Folds go by distinct rows, or a copy would pass its label on.
    groups = twins[np.searchsorted(known, checked.rows)]
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    strata = checked.labels[first] if task.n_classes else np.zeros(len(first))
    folds = deal_folds(strata, _FOLDS)[inverse]
    rows = np.r_[checked.rows, other_rows(task)]
    dealt = np.r_[folds, np.resize(np.unique(folds), len(rows) - len(folds))]
    parts = []
    for fold in np.unique(folds):
        rest = replace(task.without_labels(known[np.isin(twins, groups[folds == fold])]), audit=None)
        parts.append(then(fit_predictor(method, rest).outputs(task.sides[1], rows[dealt == fold])))
    outputs = np.concatenate(parts)[np.argsort(np.argsort(dealt, kind="stable"))]
    return outputs[: len(folds)], outputs[len(folds) :]


def look_hand_picked(held_out_doubt: Array, other_doubt: Array) -> bool:
    """Rows chosen for being hard, or easy, get other doubts than the rest when their labels are hidden."""
    return bool(len(other_doubt) and stats.mannwhitneyu(held_out_doubt, other_doubt).pvalue < 0.002)
