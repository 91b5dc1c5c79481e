"""Running several methods on one task, side by side."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from domainbridge.assess.estimate import estimate_accuracy
from domainbridge.assess.predictions import (
    Predictions,
    ids_of,
    predict_target,
    refit,
    with_target,
)
from domainbridge.assess.problems import is_collapsed
from domainbridge.assess.sample import Sample, column_reader
from domainbridge.assess.scores import ESTIMATE, Trial, find_score
from domainbridge.assess.second_opinion import SecondOpinion
from domainbridge.data.arguments import task_from_arguments
from domainbridge.data.task import Task
from domainbridge.encode.intake import Intake, read_task
from domainbridge.errors import InputError
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.catalogue import CATALOGUE, find_method, make_method
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import deal_folds
from domainbridge.numerics.threads import one_thread_pool

BASELINE = "source-only"


@dataclass(frozen=True)
class _Run:
    name: str
    predicted: Predictions | None = None
    seconds: float = np.nan
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    warning: str | None = None


def compare(
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    answer_key: Any = None,
    methods: Sequence[str | DomainAdapter] | Mapping[str, DomainAdapter] | None = None,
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
        predictions `collapsed` to one class follow, and then those that failed, each with its `error`.
    """
    task = with_target(task_from_arguments(X, y, X_target, y_target, sample_domain)).with_key(answer_key)
    return compare_task(task, methods, scores, n_jobs, progress)


@one_thread_pool()
def compare_task(
    task: Task,
    methods: Any,
    scores: Sequence[str],
    n_jobs: int | None,
    progress: Callable[[str], None],
) -> pd.DataFrame:
    """As `compare`. Each method reads the tables in its own way."""
    key, models = task.key, _models(methods, has_labels=bool(len(task.known)))
    extra = [name for name in dict.fromkeys(map(find_score, _listed(scores))) if name != ESTIMATE]
    intake = Intake.of(task, task.sources, task.targets)
    read = read_task(task, intake, intake)
    opinion = SecondOpinion(Sample.of(read, column_reader(read)))
    lines: dict[str, dict[str, Any]] = {}
    progress(f"Fitting {len(models)} methods")
    for run in _run_all(models, replace(task, key=None), extra, n_jobs):
        lines[run.name] = _line(run, task, opinion, key)
        progress(f"Fitted {len(lines)} of {len(models)} methods")
    figures = [ESTIMATE, "estimate_low", "estimate_high", *extra, *(["accuracy"] if key else []), "seconds"]
    table = pd.DataFrame([lines[name] for name in models], pd.Index(list(models), name="method"))
    table = table.reindex(columns=[*figures, "collapsed", "warning", "error"])
    order = np.lexsort([-table[ESTIMATE], table["collapsed"], table[ESTIMATE].isna()])
    return table.iloc[order]


def _listed(items: Any) -> Any:
    return [items] if isinstance(items, str | DomainAdapter) else items


def _models(methods: Any, *, has_labels: bool) -> dict[str, DomainAdapter]:
    if methods is None:
        methods = [entry.name for entry in CATALOGUE if has_labels or not entry.needs_target_labels]
    if not isinstance(methods, Mapping):
        methods = {
            find_method(each).name if isinstance(each, str) else " ".join(repr(each).split()): each
            for each in _listed(methods)
        }
    models = {name: make_method(each) if isinstance(each, str) else each for name, each in methods.items()}
    for name, model in models.items():
        if not isinstance(model, DomainAdapter):
            raise InputError(
                f"methods must be domainbridge's estimators or their names, and {name} is neither"
            )
    models.setdefault(BASELINE, make_method(BASELINE))
    return models


def _run_all(
    models: dict[str, DomainAdapter], task: Task, scores: list[str], n_jobs: int | None
) -> Iterator[_Run]:
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator_unordered")
    waiting = {name: delayed(_run)(name, model, task, scores) for name, model in models.items()}
    # A worker that dies, say for want of memory, takes the pool with it. What is left then runs one at a time.
    with suppress(Exception):
        for run in parallel(list(waiting.values())):
            del waiting[run.name]
            yield run
    for name, call in waiting.items():
        try:
            yield from Parallel(n_jobs)([call])
        except Exception as error:
            yield _Run(name, error=f"its worker failed ({_described(error)})")


def _described(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text[:200]}"


def _run(name: str, model: DomainAdapter, task: Task, scores: list[str]) -> _Run:
    """Keep a method's warnings with its name. Catching them is not safe in a thread."""
    if threading.current_thread() is not threading.main_thread():
        return _fit_and_score(name, model, task, scores)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        run = _fit_and_score(name, model, task, scores)
    return replace(
        run, warning=next((str(each.message) for each in caught if each.category is UserWarning), None)
    )


def _fit_and_score(name: str, model: DomainAdapter, task: Task, scores: list[str]) -> _Run:
    started = time.perf_counter()
    try:
        task = model.read(task)
        predicted = predict_target(task, refit(model, task))
    except Exception as error:
        return _Run(name, error=_described(error))
    seconds, found = time.perf_counter() - started, dict[str, float]()
    try:
        if scores:
            trial = held_out_trial(model, task)
            found.update((score, trial.score(score)) for score in scores)
    except Exception as error:
        return _Run(name, predicted, seconds, found, f"not scored: {_described(error)}")
    return _Run(name, predicted, seconds, found)


def held_out_trial(model: DomainAdapter, task: Task) -> Trial:
    """Fit on two thirds of each source class, and keep the rest to score on."""
    labels = task.source_labels
    held = (deal_folds(labels, 3) == 0) & (np.bincount(labels)[labels] > 1)
    ids = ids_of(task, task.sides[0])

    def part(mask: Array) -> Task:
        kept = [(each, np.flatnonzero(mask[ids == each.id])) for each in task.sources]
        return replace(task, sources=tuple(each.take(rows) for each, rows in kept if len(rows)))

    return Trial(refit(model, part(~held)), part(held))


def _line(run: _Run, task: Task, opinion: SecondOpinion, key: tuple[Array, Array] | None) -> dict[str, Any]:
    line = {
        **run.scores,
        "seconds": run.seconds,
        "collapsed": False,
        "warning": run.warning,
        "error": run.error,
    }
    if run.predicted is None:
        return line
    source_counts = np.bincount(task.source_labels, minlength=task.n_classes)
    line["collapsed"] = is_collapsed(run.predicted.codes[task.unknown], source_counts)
    if estimate := estimate_accuracy(opinion, run.predicted):
        line |= {ESTIMATE: estimate.value, "estimate_low": estimate.low, "estimate_high": estimate.high}
    if key:
        line["accuracy"] = float(np.mean(run.predicted.codes[key[0]] == key[1]))
    return line
