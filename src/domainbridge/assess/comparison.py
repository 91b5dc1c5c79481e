"""Running several methods on one task, side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.estimate import estimate_accuracy
from domainbridge.assess.classes.problems import is_collapsed
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.findings import SOURCE_ONLY
from domainbridge.assess.predictor import with_target
from domainbridge.assess.quantity.ranking import ESTIMATED_RMSE, compare_regressors
from domainbridge.assess.runs import Run, described, held_out_predictor, run_all
from domainbridge.assess.scores import ESTIMATE, Trial, find_score
from domainbridge.assess.views import Views
from domainbridge.data.arguments import task_from_arguments
from domainbridge.data.outcome import CLASSIFICATION, REGRESSION, Classes, Quantity
from domainbridge.data.pairing import in_step
from domainbridge.data.task import Task
from domainbridge.encode.intake import Intake, read_task
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.methods.catalogue import EVERY_METHOD, REGRESSORS, find_method, make_for_task
from domainbridge.methods.regression.base import DomainRegressor
from domainbridge.methods.rules import one_of
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.threads import one_thread_pool


class _Work(NamedTuple):
    task: Task
    scores: list[str]
    asked: Array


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
    key, models = task.key, _models(methods, task)
    extra = [
        name
        for name in dict.fromkeys(map(find_score, _listed(scores)))
        if name not in (ESTIMATE, ESTIMATED_RMSE)
    ]
    if task.outcome.kind == REGRESSION:
        return compare_regressors(task, models, extra, n_jobs, progress)
    intake = Intake.of(task, task.sources, task.targets)
    opinion = SecondOpinion.of(Views.of(read_task(task, intake, intake)))
    work = partial(_fit_and_score, work=_Work(replace(task, key=None), extra, opinion.asked))
    lines = {run.name: _line(run, task, opinion, key) for run in run_all(work, models, n_jobs, progress)}
    figures = [ESTIMATE, "estimate_low", "estimate_high", *extra, *(["accuracy"] if key else []), "seconds"]
    table = pd.DataFrame([lines[name] for name in models], pd.Index(list(models), name="method"))
    table = table.reindex(columns=[*figures, "collapsed", "warning", "error"])
    order = np.lexsort([-table[ESTIMATE], table["collapsed"], table[ESTIMATE].isna()])
    return table.iloc[order]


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


def _fit_and_score(name: str, model: Adapter, work: _Work) -> Run:
    started = time.perf_counter()
    try:
        predictor = fit_predictor(model, task := model.read(work.task))
        codes = Predictions.of(predictor.on_target(Decision())).codes
        predicted = codes, predictor.outputs(task.sides[1], work.asked if len(work.asked) else np.arange(1))
    except Exception as error:
        return Run(name, error=described(error))
    seconds, found = time.perf_counter() - started, dict[str, float]()
    try:
        if work.scores:
            trial = Trial(held_out_predictor(model, task))
            found.update((score, trial.score(score)) for score in work.scores)
    except Exception as error:
        return Run(name, predicted, seconds, found, f"not scored: {described(error)}")
    return Run(name, predicted, seconds, found)


def _line(run: Run, task: Task, opinion: SecondOpinion, key: tuple[Array, Array] | None) -> dict[str, Any]:
    line = {
        **run.scores,
        "seconds": run.seconds,
        "collapsed": False,
        "warning": run.warning,
        "error": run.error,
    }
    if run.predicted is None:
        return line
    codes, probabilities = run.predicted
    if len(task.unknown):
        line["collapsed"] = is_collapsed(codes[task.unknown], opinion.held_out.argmax(axis=1))
        estimate = estimate_accuracy(opinion, probabilities)
        line |= {ESTIMATE: estimate.value, "estimate_low": estimate.low, "estimate_high": estimate.high}
    if key:
        line["accuracy"] = float(np.mean(codes[key[0]] == key[1]))
    return line
