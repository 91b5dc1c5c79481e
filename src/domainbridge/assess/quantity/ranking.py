"""One yardstick for several regressors, with few target labels or none."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.labelled_rows import CROSS_VALIDATION, KEY, Checked, cross_fitted
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.assess.runs import Run, described, held_out_predictor, run_all
from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.errors import InputError
from domainbridge.methods.weighting.density_ratios import ratios_by_classifier
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import IDENTITY
from domainbridge.numerics.selection import gather_rows, sample_indices, take_rows

ESTIMATED_RMSE = "estimated_rmse"
#: With this many target labels, they are a better yardstick than the source's rows.
FEWEST_LABELS = 5
_SCORED_ROWS = 2000
_MEASURES = ("rmse", "mae", "r2")


def rmse(predictions: Array, labels: Array, weights: Array | None = None) -> float:
    return float(np.sqrt(np.average(np.square(predictions - labels), weights=weights)))


def _asked(task: Task) -> Array:
    return sample_indices(len(task.target_labels), _SCORED_ROWS)


def cross_validated_rmse(predictor: Predictor) -> float:
    """On the target's labelled rows, by five refits."""
    task = predictor.task
    labels = task.target_labels[task.known]
    checked = Checked(task.known, labels, np.ones(len(labels)), CROSS_VALIDATION, is_trained_on=True)
    return rmse(cross_fitted(predictor.model, task, checked, IDENTITY)[0][:, 0], labels)


def _estimated(trial: Predictor) -> float:
    task = trial.task
    if len(task.known):
        return rmse(trial.outputs(task.sides[1], task.known)[:, 0], task.target_labels[task.known])
    return _importance_weighted(trial)


def _importance_weighted(trial: Predictor) -> float:
    """The source's error, with each row weighed by how like the target it is (Sugiyama et al., 2007)."""
    task, scale = trial.task, trial.views.pooled_maps[SOURCE]
    rows = sample_indices(len(task.source_labels), _SCORED_ROWS)
    weights = ratios_by_classifier(
        scale(gather_rows(task.source, rows)), scale(gather_rows(task.target, _asked(task)))
    )
    return rmse(trial.outputs(task.sides[0], rows)[:, 0], task.source_labels[rows], weights)


def _reverse_validation(trial: Predictor) -> float:
    """The source's error by the method refitted from its predictions back to the source (Zhong et al., 2010)."""
    task, asked = trial.task, _asked(trial.task)
    rows = sample_indices(len(task.source_labels), _SCORED_ROWS)
    source = Domain(SOURCE, take_rows(task.target, asked), trial.outputs(task.sides[1], asked)[:, 0])
    target = Domain(TARGET, take_rows(task.source, rows), np.full(len(rows), np.nan))
    turned = replace(
        task, sources=(source,), targets=(target,), numbered=False, order=None, key=None, audit=None
    )
    return rmse(fit_predictor(trial.model, turned).on_target()[:, 0], task.source_labels[rows])


_SCORES: dict[str, Callable[[Predictor], float]] = {
    ESTIMATED_RMSE: _estimated,
    "importance_weighted": _importance_weighted,
    "reverse_validation": _reverse_validation,
}


def error_score(name: str) -> Callable[[Any], float]:
    """An RMSE from a model and a task whose labelled rows it did not see. Smaller is better."""
    if name not in _SCORES:
        raise InputError(
            f"the score {name} is for classes; for a numeric label choose from {', '.join(_SCORES)}"
        )
    return _SCORES[name]


def compare_regressors(
    task: Task, models: dict[str, Any], scores: list[str], n_jobs: int | None, progress: Callable[[str], None]
) -> pd.DataFrame:
    """The table of `compare`, the lowest estimated RMSE first."""
    key, task = task.key, replace(task, key=None)
    work = partial(_fit_and_score, task=task, scores={name: error_score(name) for name in scores})
    lines = []
    for run in run_all(work, models, n_jobs, progress):
        lines.append({**run.scores, "seconds": run.seconds, "warning": run.warning, "error": run.error})
        if key and run.predicted is not None:
            residuals = Residuals(key.labels, run.predicted[key.rows], np.ones(len(key.rows)), KEY)
            lines[-1] |= {name: getattr(residuals, name) for name in _MEASURES}
    columns = [ESTIMATED_RMSE, *scores, *(_MEASURES if key else ()), "seconds", "warning", "error"]
    table = pd.DataFrame(lines, pd.Index(list(models), name="method")).reindex(columns=columns)
    return table.sort_values(ESTIMATED_RMSE, kind="stable")


def _fit_and_score(name: str, model: Any, task: Task, scores: dict[str, Any]) -> Run:
    started = time.perf_counter()
    try:
        predictor = fit_predictor(model, task := model.read(task))
        run = Run(name, predictor.on_target(), time.perf_counter() - started)
    except Exception as error:
        return Run(name, error=described(error))
    try:
        is_labelled = len(task.known) >= FEWEST_LABELS
        trial: Any = (scores or not is_labelled) and held_out_predictor(model, task)
        run.scores[ESTIMATED_RMSE] = (
            cross_validated_rmse(predictor) if is_labelled else _importance_weighted(trial)
        )
        run.scores.update((each, score(trial)) for each, score in scores.items())
    except Exception as error:
        return replace(run, error=f"not scored: {described(error)}")
    return run
