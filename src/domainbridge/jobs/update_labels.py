"""The labels that an update is given: in the batch's own column, and in a ``--labels`` file."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from domainbridge.data.outcome import Classes
from domainbridge.io.trimming import empty_rows
from domainbridge.jobs.inputs import joined_labels
from domainbridge.jobs.label_cells import Spellings, sort_target_labels
from domainbridge.jobs.labels_file import GivenLabels, read_given_labels
from domainbridge.jobs.model_reader import ModelReader, Run
from domainbridge.jobs.new_classes import read_marked, with_new_classes
from domainbridge.jobs.options import UpdateOptions
from domainbridge.numerics.arrays import Array
from domainbridge.wording import listed

#: What becomes of a full column of labels, unless the user says: a stream's test-then-train.
SCORE_THEN_TRAIN = "score, then train"


class UpdateLabels(NamedTuple):
    """Each array has a label or None for each row."""

    #: What the batch's own column is for: as `sort_target_labels` says, or `SCORE_THEN_TRAIN`.
    use: str
    shown: Array
    key: Array | None
    #: The model's, with its classes spelled as the labels are.
    outcome: Any


def read_update_labels(
    batch: Run, reader: ModelReader, options: UpdateOptions, file: str, notes: list[str]
) -> UpdateLabels:
    given, rows = GivenLabels(np.full(len(batch.ids), None), reader.spellings), batch.ids["row"].to_numpy()
    if options.labels:
        given = read_given_labels(options.labels, reader.label or "label", batch.ids, given.classes, notes)
    classes, cells, asked, outcome = given.classes, batch.labels, options.target_labels, reader.model.outcome_
    if cells is not None and asked in (None, "train"):
        classes, cells = _with_new_classes(classes, cells, file, rows, notes)
    empty = () if batch.table is None else empty_rows(batch.table)
    use, own = sort_target_labels(cells, classes, asked, file, notes, rows, empty)
    picked = given.labels
    if _are_names(classes) and not _are_names(
        reader.spellings
    ):  # One named class makes names of the numbers.
        outcome = Classes(outcome.names.astype(str).astype(object))
        picked = np.array([None if label is None else str(label) for label in picked], dtype=object)
    shown = joined_labels(own if use == "train" else None, picked, batch.ids, f"{options.labels} and {file}")
    if use != "score" or own is None:
        return UpdateLabels(use, shown, None, outcome)
    return UpdateLabels(
        asked or SCORE_THEN_TRAIN, shown, np.where(pd.notna(shown), np.array(None), own), outcome
    )


def _are_names(classes: Spellings) -> bool:
    return isinstance(next(iter(classes.by_key.values()), None), str)


def _with_new_classes(
    classes: Spellings, cells: pd.Series, file: str, rows: Array, notes: list[str]
) -> tuple[Spellings, pd.Series]:
    """With the classes that the label column adds, and its cells without their marks as new."""
    labels = classes.read(cells)
    filled = pd.notna(labels)
    is_placeholder = filled.all() and len(set(labels)) == 1
    if is_placeholder or not classes.strangers(labels).any():
        return classes, cells
    more = with_new_classes(classes, labels[filled], file, rows[filled])
    if new := [name for key, name in more.by_key.items() if key not in classes.by_key]:
        notes.append(f"{file} adds classes that the model lacks: {listed(new)}.")
    labels[filled] = read_marked(more, labels[filled])
    return more, pd.Series(labels, cells.index, dtype=object)
