"""Running several methods on one task, side by side."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.estimate import estimate_accuracy
from domainbridge.assess.classes.problems import is_collapsed
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.predictor import ids_of, with_target
from domainbridge.assess.scores import ESTIMATE, Trial, find_score
from domainbridge.assess.views import Views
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


class _Work(NamedTuple):
    task: Task
    scores: list[str]
    asked: Array


@dataclass(frozen=True)
class _Run:
    name: str
    #: The class of every target row, and the probabilities of the rows that the second opinion is asked about.
    predicted: tuple[Array, Array] | None = None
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
    opinion = SecondOpinion.of(Views.of(read_task(task, intake, intake)))
    lines: dict[str, dict[str, Any]] = {}
    progress(f"Fitting {len(models)} methods")
    for run in _run_all(models, _Work(replace(task, key=None), extra, opinion.asked), n_jobs):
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


def _run_all(models: dict[str, DomainAdapter], work: _Work, n_jobs: int | None) -> Iterator[_Run]:
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator_unordered")
    waiting = {name: delayed(_run)(name, model, work) for name, model in models.items()}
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


def _run(name: str, model: DomainAdapter, work: _Work) -> _Run:
    """Keep a method's warnings with its name. Catching them is not safe in a thread."""
    if threading.current_thread() is not threading.main_thread():
        return _fit_and_score(name, model, work)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        run = _fit_and_score(name, model, work)
    return replace(
        run, warning=next((str(each.message) for each in caught if each.category is UserWarning), None)
    )


def _fit_and_score(name: str, model: DomainAdapter, work: _Work) -> _Run:
    started = time.perf_counter()
    try:
        predictor = fit_predictor(model, task := model.read(work.task))
        codes = Predictions.of(predictor.on_target(Decision())).codes
        predicted = codes, predictor.outputs(task.sides[1], work.asked if len(work.asked) else np.arange(1))
    except Exception as error:
        return _Run(name, error=_described(error))
    seconds, found = time.perf_counter() - started, dict[str, float]()
    try:
        if work.scores:
            trial = held_out_trial(model, task)
            found.update((score, trial.score(score)) for score in work.scores)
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

    return Trial(replace(fit_predictor(model, part(~held)), task=part(held)))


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
    codes, probabilities = run.predicted
    if len(task.unknown):
        line["collapsed"] = is_collapsed(codes[task.unknown], opinion.held_out.argmax(axis=1))
        estimate = estimate_accuracy(opinion, probabilities)
        line |= {ESTIMATE: estimate.value, "estimate_low": estimate.low, "estimate_high": estimate.high}
    if key:
        line["accuracy"] = float(np.mean(codes[key[0]] == key[1]))
    return line
