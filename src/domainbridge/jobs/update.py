"""A new model for a new batch, from a model file alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.judge import decision_of, judge_for
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.quality import QualityEstimator
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.data.task import Task
from domainbridge.digest.novelty import novelty_of
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import check_csv_name, write_csv
from domainbridge.io.table import split_pick
from domainbridge.jobs.inputs import File
from domainbridge.jobs.model_reader import ModelReader, Run
from domainbridge.jobs.options import UpdateOptions
from domainbridge.jobs.predictions_file import class_counts, prediction_table, with_rule, with_saved_rule
from domainbridge.jobs.update_labels import SCORE_THEN_TRAIN, read_update_labels
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.methods.updating.update import needs_update, posed_batch, updated
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import map_rows
from domainbridge.store import model_file
from domainbridge.store.atomic import check_outputs

_LABEL_USES = {
    "placeholder": "The label column holds one value throughout, so it is ignored as a placeholder.",
    "ignore": "The file's labels are ignored.",
    "score": "The file's labels are an answer key: hidden from the update, and used to measure it.",
    SCORE_THEN_TRAIN: (
        "Every row has a label. The predictions and the figures are of an update that did not see them; the saved "
        "model has then been trained on them."
    ),
}
_QUALITY = ("accuracy", "auc", "rmse", "estimated_accuracy", "estimated_auc", "estimated_rmse")


@dataclass(frozen=True)
class UpdateSummary:
    """What `update_file` did. `target_labels` is none, placeholder, ignore, train, score, or "score, then train"."""

    file: str
    #: Whether the model changed. It does not for a batch that has neither drifted nor any label.
    updated: bool
    target_labels: str
    trained_on_target_rows: int
    predicted_classes: dict[Any, int]
    notes: list[str]
    #: The batch against the old model, and the quality of the new one on it.
    before: BatchCheck
    after: BatchCheck
    output: str | None
    model: str | None
    model_holds: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return one flat mapping, for JSON. Drift is from the old model, and quality is the new one's."""
        before, after = self.before.to_dict(), self.after.to_dict()
        found = {
            key: (before if key.startswith(("drift", "moved")) else after)[key]
            for key in after
            if key != "name"
        }
        own = {key: value for key, value in vars(self).items() if key not in ("before", "after")}
        return own | found | {f"previous_{key}": before[key] for key in _QUALITY}


def update_file(
    model_path: File,
    file: File,
    options: UpdateOptions | None = None,
    *,
    save: File | None = None,
    output: File | None = None,
    probabilities: bool = False,
    positive: Any = None,
    threshold: float | None = None,
    cost: Mapping[str, float] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> UpdateSummary:
    """Update a saved model for the rows of `file`. The arguments are those of ``domainbridge update``."""
    options = options or UpdateOptions()
    _check_files(model_path, [file, options.labels], save, output)
    old = model_file.load(model_path)
    if reason := obstacle(old):
        raise InputError(reason)
    reader = ModelReader(old, options)
    choices = {"probabilities": probabilities, "positive": positive, "threshold": threshold, "cost": cost}
    choices = with_saved_rule(old, choices, reader.notes)
    progress("Reading")
    batch, notes = reader.whole(file), list(reader.notes)
    use, shown, key, outcome = read_update_labels(batch, reader, options, str(file), notes)
    old = reader.model.with_outcome(outcome)
    progress("Updating")
    task = posed_batch(old, batch.rows, shown)
    judge, new = judge_for(task.outcome, **choices), updated(old, task)
    # The positive class may be one that the old model lacks.
    before = _checked(old, batch, key, choices if old.outcome_.width == task.outcome.width else {})[0]
    after, outputs = _checked(new, batch, key, choices)
    columns = judge.columns(judge.answers(outputs), task.target_labels)
    lines = prediction_table(batch.ids, columns, novelty_of(new.novelty_[min(new.heads_)], batch.rows))
    counts = class_counts(lines, task.outcome)
    if use == SCORE_THEN_TRAIN and key is not None and save:
        new = updated(old, task := posed_batch(old, batch.rows, np.where(pd.notna(shown), shown, key)))
    notes += _notes(task, use)
    holds = model_file.save(with_rule(new, judge_for(new.outcome_, **choices)), save) if save else ()
    if output:
        write_csv(lines, output)
    return UpdateSummary(
        file=str(file),
        updated=needs_update(old, task),
        target_labels=use,
        trained_on_target_rows=len(task.known),
        predicted_classes=counts,
        notes=notes,
        before=before,
        after=after,
        output=str(output) if output else None,
        model=str(save) if save else None,
        model_holds=holds,
    )


def _check_files(model: File, inputs: list[File | None], save: File | None, output: File | None) -> None:
    if not (save or output):
        raise InputError("Give --save for the new model, -o for its predictions, or both.")
    check_outputs([save, output], [model, *(split_pick(file)[0] for file in inputs if file)])
    if output:
        check_csv_name(output)


def _checked(model: Any, batch: Run, key: Array | None, choices: dict[str, Any]) -> tuple[BatchCheck, Array]:
    """What a check finds, and the model's outputs."""
    watch = Watch(model, decision_of(judge_for(model.outcome_, **choices)))
    watch.add_rows(batch.rows, batch.table, outputs := map_rows(model.row_map(watch.domain), batch.rows))
    if key is not None:
        known = pd.notna(key)
        watch.add_labels(model.outcome_.code(key[known]), outputs[known])
    found = watch.findings()
    return found if found.labelled_rows else QualityEstimator(model)(watch, found), outputs


def _notes(task: Task, use: str) -> list[str]:
    notes = [_LABEL_USES[use]] if use in _LABEL_USES else []
    if len(task.known) and use != SCORE_THEN_TRAIN:
        notes.append(f"Labelled rows ({len(task.known):,}) are trained on, and returned as given.")
    return notes
