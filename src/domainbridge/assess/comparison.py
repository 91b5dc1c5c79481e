"""Running several methods on one task, side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes.decision import Decision
from domainbridge.assess.classes.estimate import estimate_accuracy
from domainbridge.assess.classes.problems import is_collapsed
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.findings import SOURCE_ONLY
from domainbridge.assess.labelled_rows import CROSS_VALIDATION, KEY, Checked, cross_fitted
from domainbridge.assess.predictor import Predictor, with_target
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.assess.runs import Line, described, held_out_predictor, run_all
from domainbridge.assess.scores import (
    ESTIMATE,
    ESTIMATED_RMSE,
    Trial,
    accuracy_or_rmse,
    find_score,
    score_for,
)
from domainbridge.assess.views import Views
from domainbridge.data.arguments import task_from_arguments
from domainbridge.data.outcome import CLASSIFICATION, REGRESSION, Classes, Quantity
from domainbridge.data.pairing import in_step
from domainbridge.data.task import Key, Task
from domainbridge.encode.intake import Intake, read_task
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.methods.catalogue import EVERY_METHOD, REGRESSORS, find_method, make_for_task
from domainbridge.methods.regression.base import DomainRegressor
from domainbridge.methods.rules import one_of
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.maps import IDENTITY
from domainbridge.numerics.threads import one_thread_pool

#: With this many target labels, they are a better yardstick for regressors than the source's rows.
FEWEST_LABELS = 5
_RESIDUAL_MEASURES = "rmse", "mae", "r2"


def compare(
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    answer_key: Any = None,
    task: str | None = None,
    methods: Sequence[str | Adapter] | Mapping[str, Adapter] | None = None,
    scores: Sequence[str] = (),
    n_jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> pd.DataFrame:
    """Fit several methods, always beside no adaptation, and rank them without target labels.

    Parameters
    ----------
    X, y, X_target, y_target, sample_domain
        As for `fit`.
    answer_key : array with one entry a target row, optional
        Adds the measured accuracy. It reaches no fit, and does not change the ranking.
    task : "classification" or "regression", optional
        By default regression if `methods` holds a regressor or a label has a fraction.
    methods : names, estimators, or a mapping from names of your own to estimators
        By default, every method that the labels allow.
    scores : names that `TargetScorer` takes
        Further columns. They cost a second fit, on two thirds of the source.
    n_jobs : int, optional
        As in joblib, whose `parallel_config` chooses the backend.

    Returns
    -------
    DataFrame
        A row for each method, indexed by name, the highest `estimated_accuracy` first. Methods whose
        predictions `collapsed` to one class follow, and then those that failed, each with its `error`. For
        regression the lowest `estimated_rmse` is first, and an answer key adds `rmse`, `mae` and `r2`.
    """
    X_target, y_target, answer_key = in_step(X_target, y_target=y_target, answer_key=answer_key)
    outcome = _outcome(task, y, methods)
    posed = with_target(task_from_arguments(X, y, X_target, y_target, sample_domain, outcome))
    return compare_task(posed.with_key(answer_key), methods, scores, n_jobs, progress)


@one_thread_pool()
def compare_task(
    task: Task,
    methods: Any,
    scores: Sequence[str],
    n_jobs: int | None,
    progress: Callable[[str], None],
) -> pd.DataFrame:
    """As `compare`. Each method reads the tables in its own way."""
    key, task, models = task.key, replace(task, key=None), _models(methods, task)
    names = dict.fromkeys(map(find_score, _listed(scores)))
    extra = [name for name in names if name not in (ESTIMATE, ESTIMATED_RMSE)]
    for name in extra:
        score_for(name, task)  # A score for the other kind of label is refused before any fit.
    if task.n_classes:
        intake = Intake.of(task, task.sources, task.targets)
        figures = partial(_class_figures, SecondOpinion.of(Views.of(read_task(task, intake, intake))), key)
        columns = [ESTIMATE, "estimate_low", "estimate_high", *extra, *(["accuracy"] if key else [])]
        columns += ["seconds", "collapsed"]
    else:
        figures = partial(_quantity_figures, key)
        columns = [ESTIMATED_RMSE, *extra, *(_RESIDUAL_MEASURES if key else ()), "seconds"]
        extra += [ESTIMATED_RMSE] * (len(task.known) < FEWEST_LABELS)
    lines = run_all(partial(_fit_and_score, task, figures, extra), models, n_jobs, progress)
    blank = {"collapsed": False, "warning": None, "error": None}
    table = pd.DataFrame([blank | line for line in lines], pd.Index(list(models), name="method"))
    table = table.reindex(columns=[*columns, "warning", "error"])
    if not task.n_classes:
        return table.sort_values(ESTIMATED_RMSE, kind="stable")
    return table.iloc[np.lexsort([-table[ESTIMATE], table["collapsed"], table[ESTIMATE].isna()])]


def _outcome(task: str | None, y: Any, methods: Any) -> type:
    one_of(None, CLASSIFICATION, REGRESSION).check("task", task)
    given = methods.values() if isinstance(methods, Mapping) else _listed(methods or ())
    has_regressor = any(
        find_method(each) in REGRESSORS if isinstance(each, str) else isinstance(each, DomainRegressor)
        for each in given
    )
    labels = pd.Series(to_numpy(y).ravel()).infer_objects().dropna()
    has_fraction = labels.dtype.kind == "f" and (labels % 1 != 0).any()
    return Quantity if task == REGRESSION or (task is None and (has_regressor or has_fraction)) else Classes


def _listed(items: Any) -> Any:
    return [items] if isinstance(items, str | Adapter) else items


def _models(methods: Any, task: Task) -> dict[str, Adapter]:
    kind = task.outcome.kind
    if methods is None:
        allowed = (entry for entry in EVERY_METHOD if len(task.known) or not entry.needs_target_labels)
        # For numbers, "auto" and the classifiers' names stand for these two.
        methods = ["auto"] + [
            entry.name
            for entry in allowed
            if kind in entry.tasks and entry.name not in ("auto-regressor", "adapted-regressor")
        ]
    if not isinstance(methods, Mapping):
        methods = {
            find_method(each).name if isinstance(each, str) else " ".join(repr(each).split()): each
            for each in _listed(methods)
        }
    models = {
        name: make_for_task(kind, each) if isinstance(each, str) else each for name, each in methods.items()
    }
    for name, model in models.items():
        if not isinstance(model, Adapter):
            raise InputError(
                f"methods must be domainbridge's estimators or their names, and {name} is neither"
            )
        if isinstance(model, DomainRegressor) != (kind == REGRESSION):
            raise InputError(f"the labels call for {kind}, which {name} does not do; see the argument task")
    models.setdefault(SOURCE_ONLY, make_for_task(kind, SOURCE_ONLY))
    return models


def _fit_and_score(task: Task, figures: Callable[..., Line], scores: list[str], model: Adapter) -> Line:
    """The `scores` cost a second fit."""
    started = time.perf_counter()
    try:
        predictor = fit_predictor(model, task := model.read(task))
        answers = predictor.on_target(Decision() if task.n_classes else IDENTITY)
    except Exception as error:
        return {"error": described(error)}
    line: Line = {"seconds": time.perf_counter() - started}
    try:
        line |= figures(predictor, answers)
        if scores:
            held_out = held_out_predictor(model, task)
            # This fit has seen the target's labels, so they cannot score it.
            trial = Trial(replace(held_out, task=held_out.task.without_labels(task.known)))
            line.update((score, trial.score(score)) for score in scores)
    except Exception as error:
        line["error"] = f"not scored: {described(error)}"
    return line


def _class_figures(opinion: SecondOpinion, key: Key | None, predictor: Predictor, answers: Array) -> Line:
    task, codes = predictor.task, answers[:, 0].astype(np.int64)
    line: Line = {"accuracy": float(np.mean(codes[key.rows] == key.labels))} if key else {}
    if len(task.unknown):
        line["collapsed"] = is_collapsed(codes[task.unknown], opinion.held_out.argmax(axis=1))
        estimate = estimate_accuracy(opinion, predictor.outputs(task.sides[1], opinion.asked))
        line |= {ESTIMATE: estimate.value, "estimate_low": estimate.low, "estimate_high": estimate.high}
    return line


def _quantity_figures(key: Key | None, predictor: Predictor, answers: Array) -> Line:
    task, line = predictor.task, Line()
    if key:
        residuals = Residuals(key.labels, answers[key.rows], np.ones(len(key.rows)), KEY)
        line = {name: getattr(residuals, name) for name in _RESIDUAL_MEASURES}
    if len(task.known) >= FEWEST_LABELS:
        labels = task.target_labels[task.known]
        checked = Checked(task.known, labels, np.ones(len(labels)), CROSS_VALIDATION, is_trained_on=True)
        held_out, _ = cross_fitted(predictor.model, task, checked, IDENTITY)
        line[ESTIMATED_RMSE] = accuracy_or_rmse(task, held_out, labels)
    return line
