"""Reading SOURCE... TARGET into what a method is fitted on. Every job starts here."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.data.arguments import pose_task
from domainbridge.data.tables import as_table, select_rows
from domainbridge.data.task import SOURCE, TARGET, Task
from domainbridge.encode.cells import distinct_text
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import check_csv_name
from domainbridge.io.reading import read_table
from domainbridge.io.table import Table, split_pick
from domainbridge.jobs.column_matching import request_for
from domainbridge.jobs.domain_column import has_domain_column, split_domains
from domainbridge.jobs.encoded_inputs import find_images
from domainbridge.jobs.features import Features, separate_each_side, separate_features
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.label_cells import Spellings, sort_target_labels
from domainbridge.jobs.labels_file import GivenLabels, read_given_labels
from domainbridge.jobs.number_cells import written_columns
from domainbridge.jobs.numeric_labels import find_labels
from domainbridge.jobs.options import TableOptions
from domainbridge.store.atomic import check_outputs
from domainbridge.wording import quoted

File = str | os.PathLike[str]
_ONE_FILE = "If one file holds both, give --domain COLUMN --target VALUE."


@dataclass(frozen=True)
class Inputs:
    """A task from files, and what its outputs need to say about them."""

    task: Task
    source_names: list[str]
    target_name: str
    #: Marks the target rows labelled through ``--labels``, which are no random sample.
    picked: np.ndarray
    #: What became of the target's label column: none, placeholder, train, score or ignore.
    target_label_use: str
    classes: Spellings
    #: `row` (from 1) and the id columns, for each target row.
    ids: pd.DataFrame
    label: str
    #: The reason for each column that is not used.
    left_out: dict[str, str]
    #: Sentences on how the files were read.
    notes: list[str]

    @property
    def source_files(self) -> list[dict[str, Any]]:
        """Each source's `file` and its number of labelled `rows`."""
        pairs = zip(self.source_names, self.task.sources, strict=True)
        return [{"file": name, "rows": len(source.labels)} for name, source in pairs]


def check_files(
    sources: Sequence[File],
    target: File,
    options: TableOptions | None,
    table: File | None,
    *others: File | None,
) -> None:
    """Refuse, before any work, a job that has no source or cannot write its CSV `table` and other outputs."""
    if not sources and not (options and (options.domain or options.target)):
        raise InputError(f"Give at least two files: a labelled source, then the target. {_ONE_FILE}")
    labels = [options.labels] if options and options.labels else []
    check_outputs([table, *others], [split_pick(file)[0] for file in (*sources, target, *labels)])
    if table:
        check_csv_name(table)


def read_inputs(
    sources: Sequence[File], target: File, options: TableOptions | None = None, *, own_columns: bool = False
) -> Inputs:
    """Read labelled source files and a target file. A file may be written ``FILE:SHEET`` or ``FILE:X,y``.

    With `options.domain`, the `target` file holds source rows too, and `sources` may be empty.
    With `own_columns`, the target need not have the source's columns.
    """
    options = options or TableOptions()
    tables = read_tables([*sources, target], options)
    separate = separate_each_side if own_columns else separate_features
    return gather_inputs(tables, separate(tables, options), options)


def read_tables(files: Sequence[File], options: TableOptions) -> list[Table]:
    """Read the first source, and then the other files with what it has told. ``--domain`` splits the last."""
    if has_domain_column(options):
        files = [*(file for file in files[:-1] if not _is_same_file(file, files[-1])), files[-1]]
    first = read_table(request_for(files[0], options, label=options.label))
    columns = tuple(first.rows.columns) if first.named else ()
    known = {"label": options.label, "columns": columns, "width": first.rows.shape[1]}
    written = first.rows.columns if first.decimal == "," else written_columns(first)
    tables = [first, *(read_table(request_for(file, options, written, **known)) for file in files[1:])]
    find_images(tables, options)
    return [*tables[:-1], *split_domains(tables[-1], options)] if options.domain else tables


def _is_same_file(one: File, other: File) -> bool:
    (path, pick), (other_path, other_pick) = split_pick(one), split_pick(other)
    return pick == other_pick and path.resolve() == other_path.resolve()


def gather_inputs(tables: list[Table], features: Features, options: TableOptions) -> Inputs:
    """Turn tables, the target last, into a task."""
    notes = list(dict.fromkeys(note for table in tables for note in table.notes)) + features.notes
    where = f"The label column {quoted(features.label)} of {tables[0].name}"
    classes = find_labels(features, options, where, notes)
    ids = features.ids if features.ids is not None else identify_rows(tables[-1], options.id)
    is_own_source = _is_own_source(tables, features)
    if is_own_source and (unlabelled := _unlabelled_rows(features, classes)) is not None:
        notes.append(f"{tables[-1].name} is also a source, so only its rows without a label are the target.")
        rows = [*features.rows[:-1], select_rows(as_table(features.rows[-1], "X_target"), unlabelled)]
        features, ids = (
            replace(features, rows=rows, target_labels=None),
            ids.iloc[unlabelled].reset_index(drop=True),
        )
    filled_in = GivenLabels(np.full(len(ids), None), classes)
    if options.labels:
        filled_in = read_given_labels(options.labels, features.label, ids, classes, notes)
    classes, picked = filled_in.classes, pd.notna(filled_in.labels)
    sources, source_labels = _labelled_rows(features, tables, classes, notes)
    use, labels = sort_target_labels(
        features.target_labels,
        classes,
        options.target_labels,
        tables[-1].name,
        notes,
        ids["row"].to_numpy(),
        features.empty_rows,
    )
    if use == "score" and is_own_source:
        use = "ignore"
        notes.append(f"{tables[-1].name} is also a source, so its labels cannot measure accuracy.")
    shown, key = (labels if use == role else None for role in ("train", "score"))
    shown = joined_labels(shown, filled_in.labels, ids, f"{options.labels} and {tables[-1].name}")
    given = dict(enumerate(zip(sources, source_labels, strict=True), SOURCE))
    if key is not None and not pd.notna(key[~picked]).any():
        key = None
    given[TARGET] = as_table(features.rows[-1], "X_target"), shown
    task = pose_task(given, classes.outcome).with_key(key)
    return Inputs(
        task=replace(
            task,
            audit=filled_in.audit,
            kinds=features.kinds,
            layout=features.layout,
            encoders=options.encoder,
        ),
        source_names=[table.name for table in tables[:-1]],
        target_name=tables[-1].name,
        picked=picked,
        target_label_use=use,
        classes=classes,
        ids=ids,
        label=features.label,
        left_out=features.left_out,
        notes=notes,
    )


def _is_own_source(tables: list[Table], features: Features) -> bool:
    """Say whether the target is one of the sources: the same file, or a copy with the same gaps in its labels."""
    if any(_is_same_file(table.name, tables[-1].name) for table in tables[:-1]):
        return True
    target, labels = features.rows[-1], features.target_labels
    if labels is None or not isinstance(target, pd.DataFrame) or "" not in distinct_text(labels)[0]:
        return False
    return any(
        labels.equals(column) and target.equals(rows)
        for rows, column in zip(features.rows, features.source_labels, strict=False)
    )


def _unlabelled_rows(features: Features, classes: Spellings) -> np.ndarray | None:
    """Return the positions of the target's rows that have cells but no label, if there are any."""
    if features.target_labels is None:
        return None
    rows = np.setdiff1d(np.flatnonzero(pd.isna(classes.read(features.target_labels))), features.empty_rows)
    return rows if len(rows) else None


def _labelled_rows(
    features: Features, tables: list[Table], classes: Spellings, notes: list[str]
) -> tuple[list[Any], list[np.ndarray]]:
    sources, source_labels = [], []
    for table, rows, column in zip(tables, features.rows, features.source_labels, strict=False):
        labels = classes.read(column)
        kept = pd.notna(labels)
        if not kept.any():
            raise InputError(f"{table.name} has no labels. A source needs them, and the sources come first.")
        if not kept.all():
            notes.append(f"{table.name}: left out {(~kept).sum():,} of its rows, which have no label.")
        rows = as_table(rows, "X")
        sources.append(rows if kept.all() else select_rows(rows, np.flatnonzero(kept)))
        source_labels.append(classes.typed(labels[kept]))
    return sources, source_labels


def joined_labels(shown: np.ndarray | None, given: np.ndarray, ids: pd.DataFrame, files: str) -> np.ndarray:
    """Return the labels to train on: those of the target's own column, and those of the ``--labels`` file."""
    if shown is None:
        return given
    if (clash := pd.notna(given) & pd.notna(shown) & (given != shown)).any():
        raise InputError(f"{files} give row {ids['row'][clash.argmax()]} different labels. Correct one.")
    return np.where(pd.notna(given), given, shown)
