"""Saving a model of a source alone, to be updated where the target lives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domainbridge.errors import InputError
from domainbridge.io.table import split_pick
from domainbridge.jobs.encoded_inputs import encoder_notes
from domainbridge.jobs.features import separate_features
from domainbridge.jobs.inputs import File, gather_inputs, read_tables
from domainbridge.jobs.method_choice import MethodChoice
from domainbridge.jobs.options import SourceOptions, TableOptions
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.store import model_file
from domainbridge.store.atomic import check_outputs


@dataclass(frozen=True)
class TrainSummary:
    """What `train_files` did."""

    task: str
    sources: list[dict[str, Any]]
    label: str
    columns: int
    left_out: dict[str, str]
    #: On held-out source rows: one of the two.
    source_accuracy: float | None
    source_rmse: float | None
    #: The accuracy of always predicting the commonest class.
    majority_share: float | None
    notes: list[str]
    model: str
    model_holds: tuple[str, ...]


def train_files(
    sources: Sequence[File],
    save: File,
    options: SourceOptions | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> TrainSummary:
    """Fit the default method on labelled `sources`, and save it. The arguments are those of ``domainbridge train``."""
    if not sources:
        raise InputError("Give one or more labelled files to train on.")
    check_outputs([save], [split_pick(file)[0] for file in sources])
    choice = MethodChoice("auto", dict(parameters or {}))
    reading = replace(TableOptions(**vars(options or SourceOptions())), target_labels="ignore")
    progress("Reading")
    tables = read_tables(sources, reading)
    if reading.domain:
        tables.pop()  # The target's rows are left for `update`.
    # Files are read beside a target. The last source stands in for one, and is then dropped.
    tables.append(replace(tables[-1], notes=[]))
    features = replace(separate_features(tables, reading), target_labels=None, notes=[])
    inputs = gather_inputs(tables, features, reading)
    model = choice.unfitted(inputs.task)
    progress(f"Fitting {type(model).__name__}")
    model.fit_task(task := model.read(replace(inputs.task, targets=(), has_target=False)))
    plan, labels = task.intakes[-1].plan, task.source_labels
    return TrainSummary(
        task=task.outcome.kind,
        sources=inputs.source_files,
        label=inputs.label,
        columns=task.intakes[-1].width,
        left_out=inputs.left_out | (plan.left_out if plan else {}),
        source_accuracy=model.source_accuracy_ if task.n_classes else None,
        source_rmse=None if task.n_classes else model.source_fit_.noise**0.5,
        majority_share=float(np.bincount(labels).max() / len(labels)) if task.n_classes else None,
        notes=[*inputs.notes, *encoder_notes(task), *filter(None, [obstacle(model)])],
        model=str(save),
        model_holds=model_file.save(model, save),
    )
