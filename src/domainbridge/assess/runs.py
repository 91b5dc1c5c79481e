"""Running several methods in parallel, so that one's failure or warning stays with its name."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.predictor import Predictor, ids_of
from domainbridge.data.tables import is_lazy_frame, select_rows
from domainbridge.data.task import Domain, Task
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import deal_folds

#: A method's figures by name, and any "error" or "warning".
Line = dict[str, Any]


def run_all(
    work: Callable[[Any], Line],
    models: Mapping[str, Any],
    n_jobs: int | None,
    progress: Callable[[str], None],
) -> list[Line]:
    """``work(model)`` for each, in their order."""
    progress(f"Fitting {len(models)} methods")
    calls = {name: delayed(_with_warning)(work, name, model) for name, model in models.items()}
    lines = dict[str, Line]()
    # A worker that dies, say for want of memory, takes the pool with it. What is left then runs one at a time.
    with suppress(Exception):
        for name, line in Parallel(n_jobs, batch_size=1, return_as="generator_unordered")([*calls.values()]):
            lines[name] = line
            progress(f"Fitted {len(lines)} of {len(models)} methods")
    for name in [name for name in models if name not in lines]:
        try:
            lines.update(Parallel(n_jobs)([calls[name]]))
        except Exception as error:
            lines[name] = {"error": f"its worker failed ({described(error)})"}
        progress(f"Fitted {len(lines)} of {len(models)} methods")
    return [lines[name] for name in models]


def held_out_predictor(model: Any, task: Task) -> Predictor:
    """Fit on two thirds of the source, or of each of its classes, and keep the rest to score on."""
    strata = task.source_labels if task.n_classes else np.zeros(len(task.source_labels), int)
    held = (deal_folds(strata, 3) == 0) & (np.bincount(strata)[strata] > 1)
    ids = ids_of(task, task.sides[0])

    def part(mask: Array) -> Task:
        kept = [(each, np.flatnonzero(mask[ids == each.id])) for each in task.sources]
        return replace(task, sources=tuple(_with_table(each, rows) for each, rows in kept if len(rows)))

    return replace(fit_predictor(model, part(~held)), task=part(held))


def _with_table(source: Domain, rows: Array) -> Domain:
    """Some rows, also as the user gave them, which is how a model of their own takes them."""
    is_at_hand = source.table is not None and not is_lazy_frame(source.table)
    return replace(source.take(rows), table=select_rows(source.table, rows) if is_at_hand else None)


def described(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text[:200]}"


def _with_warning(work: Callable[[Any], Line], name: str, model: Any) -> tuple[str, Line]:
    """Catching warnings is not safe in a thread."""
    if threading.current_thread() is not threading.main_thread():
        return name, work(model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        line = work(model)
    messages = (str(each.message) for each in caught if each.category is UserWarning)
    return name, line | {"warning": next(messages, None)}
