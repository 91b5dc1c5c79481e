"""What `update` does whatever is predicted: when to fit again, and which batches to remember."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from domainbridge.data.outcome import as_labels, no_label
from domainbridge.data.pairing import in_step
from domainbridge.data.tables import as_table, count_rows
from domainbridge.data.task import TARGET, Domain, Task
from domainbridge.digest.drift import TOLERANCE, measure_drift
from domainbridge.digest.profile import sample_size
from domainbridge.digest.record import Batch, batch_of, profile_of
from domainbridge.errors import InputError
from domainbridge.methods.updating import classes, quantity
from domainbridge.methods.updating.distillation import distilled
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.selection import EXACT_ROWS, sample_rows
from domainbridge.numerics.threads import one_thread_pool

_TAUGHT = 3


def batch_task(model: Any, X_target: Any, y_target: Any) -> Task:
    """The task in the arguments of `update`."""
    if reason := obstacle(model):
        raise InputError(reason)
    X_target, y_target = in_step(X_target, y_target=y_target)
    count = count_rows(table := as_table(X_target, "X_target"))
    labels = np.full(count, np.nan) if y_target is None else as_labels(y_target, count, "y_target")
    return posed_batch(model, model.intakes_[-1].read(table, "X_target", type(model).__name__), labels)


def posed_batch(model: Any, rows: Rows, labels: Array) -> Task:
    """A task of one target, as the model reads it, and no source. Its labels may add classes."""
    given = ~model.outcome_.is_blank(labels)
    outcome = model.outcome_.including(labels[given])
    codes, targets = outcome.code(labels), [key for key in model.heads_ if key < 0]
    batch = Domain(targets[0] if len(targets) == 1 else TARGET, rows, np.where(given, codes, no_label(codes)))
    return Task((), (batch,), outcome, intakes=model.intakes_)


def needs_update(model: Any, task: Task) -> bool:
    """A batch that has no labels and has not drifted has nothing to teach, and a new fit would only add noise."""
    return bool(len(task.known)) or _has_drifted(model, task)


def _has_drifted(model: Any, task: Task) -> bool:
    profiles, rows = model.digest_.profiles, task.target
    if len(profiles) != 1 or sum(key < 0 for key in model.heads_) > 1:
        return True
    (profile,), rows = profiles.values(), sample_rows(rows, sample_size(rows))
    shares = profile.bins.count(rows, map_rows(model.row_map(), rows))
    return measure_drift(profile, shares, task.intakes[-1], task.n_classes).size > TOLERANCE


def refitted(model: Any, task: Task) -> Any:
    """A model for the task's batch. Its digest does not yet describe that batch."""
    return (classes if task.n_classes else quantity).refitted(model, task)


@one_thread_pool()
def updated(model: Any, task: Task) -> Any:
    if not needs_update(model, task):
        return deepcopy(model)
    (batch,) = task.targets
    if len(batch.labels) < LEAST_ROWS:
        raise InputError(
            f"An update needs at least {LEAST_ROWS} rows, and the batch has {len(batch.labels)}. Gather more first."
        )
    new = refitted(model, task)
    if task.n_classes and new.digest_.student and not _has_drifted(model, task):
        new.heads_[batch.id] = classes.steadied(new, task)
    # A regressor's student is all that it uses of earlier batches.
    batches = _remembered(new.digest_.batches if task.n_classes else (), batch_of(task, batch, new.row_map()))
    new.digest_ = replace(
        new.digest_, profiles={batch.id: profile_of(task, batch, new.row_map())}, batches=batches
    )
    if task.n_classes and len(task.known):
        student = distilled(new, batch.take(batch.draw(EXACT_ROWS), gather=True))
        new.digest_ = replace(new.digest_, student=student)
    return new


def _remembered(earlier: tuple[Batch, ...], latest: Batch) -> tuple[Batch, ...]:
    """The latest batch, the latest few that had labels, and one that had many more. Cells are never merged.

    Older guesses are dropped: they would outvote the source, and a mistake would never be undone.
    """
    batches = (*earlier, latest)
    taught = [at for at, batch in enumerate(batches) if batch.n_labels]
    kept = {len(batches) - 1, *taught[-_TAUGHT:]}
    if taught:
        best = max(taught, key=lambda at: batches[at].n_labels)
        kept |= {best} if batches[best].n_labels > 2 * batches[taught[-1]].n_labels else set()
    return tuple(batch for at, batch in enumerate(batches) if at in kept)
