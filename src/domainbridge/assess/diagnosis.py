"""Can these predictions be trusted?"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from domainbridge.assess import problems
from domainbridge.assess.details import find_details
from domainbridge.assess.estimate import estimate_accuracy
from domainbridge.assess.findings import Diagnosis
from domainbridge.assess.leaks import leaking_columns
from domainbridge.assess.measurement import ENOUGH_LABELS, Measurement, cross_validate
from domainbridge.assess.moves import moved_columns
from domainbridge.assess.predictions import (
    Predictions,
    model_task,
    predict_target,
    refit,
)
from domainbridge.assess.sample import Reader, Sample, model_reader, shares_columns
from domainbridge.assess.second_opinion import SecondOpinion
from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import Task
from domainbridge.errors import InputError
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.baselines.source_only import SourceOnly
from domainbridge.numerics.selection import stratified_indices
from domainbridge.numerics.threads import one_thread_pool

_BASELINE_ROWS = 1500


def diagnose(
    model: DomainAdapter,
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    answer_key: Any = None,
    random_labels: bool = False,
    probabilities: Any = None,
    full: bool = True,
) -> Diagnosis:
    """Say how far to trust a fitted model's predictions for a target.

    Parameters
    ----------
    model : a fitted or loaded domainbridge estimator
    X, y, X_target, y_target, sample_domain
        As given to `fit`. Several targets are judged together.
    answer_key : array with one entry a target row, optional
        Labels that the fit did not see, to measure accuracy against; None or NaN where unknown.
    random_labels : bool
        Whether the target rows labelled for training were drawn at random. Only then are 30 or more of
        them used to measure accuracy, by five refits. Rows from `suggest` are not random.
    probabilities : array, optional
        `predict_proba` of the target's rows, to save computing it again.
    full : bool
        False leaves out what costs most: the refits, the pictures and the lists of rows.

    Returns
    -------
    Diagnosis
    """
    task = model_task(model, X, y, X_target, y_target, sample_domain).with_key(answer_key)
    if probabilities is None:
        predictions = predict_target(task, model)
    elif getattr(probabilities, "shape", None) == (len(task.target_labels), task.n_classes):
        predictions = Predictions.of(task.arranged(probabilities))
    else:
        raise InputError("probabilities must be the array that predict_proba gives for the target's rows")
    return diagnose_task(task, model, predictions, random_labels=random_labels, full=full)


@one_thread_pool()
def diagnose_task(
    task: Task, model: DomainAdapter, predictions: Predictions, *, random_labels: bool, full: bool
) -> Diagnosis:
    """As `diagnose`, for a task that has been read."""
    key = task.key
    read, n_classes = model_reader(task, model), task.n_classes
    sample = Sample.of(task, read)
    opinion = SecondOpinion(sample)
    comparable = shares_columns(task)
    has_baseline = comparable and not isinstance(model, SourceOnly)
    baseline = _baseline(task, read, sample, exact=key is not None) if has_baseline else None
    if key is None:
        measured, remark = _measure_on_labels(task, model, random_labels, full, has_baseline)
    else:
        rows, truth = key
        theirs = None if baseline is None else baseline.codes[rows]
        measured, remark = (
            Measurement.of(truth, predictions.codes[rows], theirs, n_classes, "answer key"),
            None,
        )
    source_counts = np.bincount(task.source_labels, minlength=n_classes)
    final = np.where(task.target_labels == UNLABELLED, predictions.codes, task.target_labels)
    separation, separation_rows = opinion.separation()
    return Diagnosis(
        method=type(model).__name__,
        classes=task.outcome.names,
        estimate=estimate_accuracy(opinion, predictions),
        source_only_estimate=None if baseline is None else estimate_accuracy(opinion, baseline),
        measured=measured,
        source_accuracy=opinion.source_accuracy,
        separation=separation,
        separation_rows=separation_rows,
        moved_columns=moved_columns(sample, task.intakes[0]) if comparable else [],
        source_counts=source_counts,
        target_counts=np.bincount(final, minlength=n_classes),
        n_labelled=len(task.known),
        problems=[
            *problems.unlearnable_source(opinion),
            *problems.label_leaks(leaking_columns(sample, task.intakes[0]) if comparable else []),
            *problems.collapsed_predictions(final[task.unknown], source_counts, task.outcome.names),
            *problems.harmful_adaptation(measured),
        ],
        remark=remark,
        left_out=dict(model.columns_.left_out) if model.columns_ else {},
        details=find_details(task, model, read, sample, predictions) if full else None,
    )


def _baseline(task: Task, read: Reader, sample: Sample, *, exact: bool) -> Predictions:
    """Predictions from no adaptation. A measurement needs the real fit; an estimate, only the sampled rows."""
    if exact:
        task = _without_target_words(task)
        return predict_target(task, refit(SourceOnly(), task))
    chosen = stratified_indices(task.source_labels, _BASELINE_ROWS)
    rows = sample.source if len(chosen) == sample.n_source else read(task.sides[0], chosen)
    n_known = len(sample.labels) - sample.n_source
    given = np.concatenate([sample.labels[sample.n_source :], np.full(len(sample.asked), UNLABELLED)])
    model = SourceOnly(target_labels="train")
    model.fit(rows, task.source_labels[chosen], X_target=sample.target, y_target=given)
    found, count = Predictions.of(model.predict_proba(sample.target)), len(task.target_labels)
    codes, confidence = np.full(count, UNLABELLED), np.zeros(count)
    codes[sample.asked], confidence[sample.asked] = (
        model.classes_[found.codes[n_known:]],
        found.confidence[n_known:],
    )
    return Predictions(codes, confidence)


def _without_target_words(task: Task) -> Task:
    """No adaptation means a vocabulary from the source alone, so text is read again."""
    plan = task.intakes[0].plan
    if not (plan and plan.text) or any(each.table is None for each in task.each):
        return task
    return SourceOnly().read(replace(task.with_rows({each.id: each.table for each in task.each}), intakes=()))


def _measure_on_labels(
    task: Task, model: DomainAdapter, random_labels: bool, full: bool, with_baseline: bool
) -> tuple[Measurement | None, str | None]:
    """A measurement from the labels trained on, or the reason why there is none."""
    count = len(task.known)
    if not count:
        return None, None
    reason = "they were trained on, and are not known to be a random sample"
    if random_labels and count < ENOUGH_LABELS:
        reason = f"that takes {ENOUGH_LABELS} or more, drawn at random"
    elif random_labels and not full:
        return (
            None,
            f"The report measures accuracy on the {count:,} labelled target rows, by cross-validation.",
        )
    elif random_labels:
        if measured := cross_validate(task, model, with_baseline=with_baseline):
            return measured, "The measurement holds only if the labelled target rows were drawn at random."
        reason = "they are harder or easier than the other rows, so they are no random sample"
    return None, f"Accuracy is not measured on the target's labelled rows ({count:,}): {reason}."
