"""Updating the default classifier: its solver runs on stand-ins for the source and for earlier batches."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from domainbridge.data.task import Task


def refitted(model: Any, task: Task) -> Any:
    digest = model.digest_.recoded(task.outcome.code(model.classes_), task.n_classes)
    sources = [cells.draw(key) for key, cells in digest.sources.items()]
    sources += [batch.cells.draw(key) for key, batch in enumerate(digest.batches, max(digest.sources) + 1)]
    new = clone(model).set_params(class_shares=None)
    new.fit_task(replace(task, sources=tuple(sources), numbered=model.numbered_), digest=False)
    new.digest_ = digest
    return new
