"""Reading SOURCE... TARGET into what a method is fitted on. Every job starts here."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.errors import InputError
from domainbridge.io.atomic import check_outputs
from domainbridge.io.csv_writer import check_csv_name
from domainbridge.io.reading import read_table, stack_frames
from domainbridge.io.table import Request, Table, split_pick
from domainbridge.jobs.alignment import request_for
from domainbridge.jobs.features import Features, separate_each_side, separate_features
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.labels import Classes, find_classes, sort_target_labels
from domainbridge.jobs.labels_file import read_given_labels
from domainbridge.jobs.options import TableOptions
from domainbridge.methods.intake import select_rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.prepare.columns import ColumnPlan
from domainbridge.wording import quoted

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Problem:
    """Sources and a target, ready for any method.

    Attributes
    ----------
    sources, target : DataFrames with the same columns, or else arrays or CSR.
    source_labels : for each source, integers or strings.
    target_labels : an object array of the labels to train on, None in other rows; or None.
    answer_key : an object array of hidden labels, None where unknown or trained on; or None.
        It may hold text that is no class of the source.
    picked : marks the rows labelled through ``--labels``, which are no random sample.
    target_label_use : what became of the target's label column: none, placeholder, train, score or ignore.
    ids : `row` (from 1) and the id columns, for each target row.
    label : the label column's name.
    left_out : the reason for each column that is not used.
    notes : sentences on how the files were read.
    layout : the source's columns, which a saved model needs to read a file that has no header.
    plan : the column plan, if it has already been applied to put the rows on a GPU or a cluster.
    """

    source_names: list[str]
    target_name: str
    sources: list[Any]
    source_labels: list[np.ndarray]
    target: Any
    target_labels: np.ndarray | None
    answer_key: np.ndarray | None
    picked: np.ndarray
    target_label_use: str
    classes: Classes
    ids: pd.DataFrame
    label: str
    left_out: dict[str, str]
    notes: list[str]
    layout: dict[str, Any]
    plan: ColumnPlan | None = None

    @cached_property
    def fit_arguments(self) -> dict[str, Any]:
        """The arguments of `fit`: two tables, or stacked rows if there are several sources."""
        if len(self.sources) == 1:
            target = {"X_target": self.target, "y_target": self.target_labels}
            return {"X": self.sources[0], "y": self.source_labels[0], **target}
        parts = [*self.sources, self.target]
        given = np.full(len(self.ids), None) if self.target_labels is None else self.target_labels
        return {
            "X": _stack_tables(parts),
            "y": np.concatenate([*self.source_labels, given]),
            "sample_domain": np.repeat([*range(1, len(parts)), -1], [part.shape[0] for part in parts]),
        }

    def fit(self, model: Any) -> Any:
        """Fit a method. The answer key is never among its arguments."""
        return model.set_params(target_labels="train").fit(**self.fit_arguments)


def _stack_tables(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], pd.DataFrame):
        return stack_frames(parts).reset_index(drop=True)
    return stack_rows(
        [sparse.csr_array(part) for part in parts] if any(map(sparse.issparse, parts)) else parts
    )


def check_files(
    sources: Sequence[File],
    target: File,
    options: TableOptions | None,
    table: File | None,
    *others: File | None,
) -> None:
    """Refuse, before any work, a job that has no source or cannot write its CSV `table` and other outputs."""
    if not sources:
        raise InputError("Give at least two files: a labelled source, then the target.")
    labels = [options.labels] if options and options.labels else []
    check_outputs([table, *others], [split_pick(file)[0] for file in (*sources, target, *labels)])
    if table:
        check_csv_name(table)


def read_problem(
    sources: Sequence[File], target: File, options: TableOptions | None = None, *, own_columns: bool = False
) -> Problem:
    """Read labelled source files and a target file. A file may be written ``FILE:SHEET`` or ``FILE:X,y``.

    With `own_columns`, the target need not have the source's columns.
    """
    options = options or TableOptions()
    tables = read_tables([*sources, target], options)
    separate = separate_each_side if own_columns else separate_features
    return pose_problem(tables, separate(tables, options), options)


def read_tables(files: Sequence[File], options: TableOptions) -> list[Table]:
    """Read the first source, and then the other files with what it has told."""
    first = read_table(request_for(files[0], options, label=options.label))
    columns = tuple(first.rows.columns) if first.named else ()
    known = {"label": options.label, "columns": columns, "width": first.rows.shape[1]}
    return [first, *(read_table(request_for(file, options, **known)) for file in files[1:])]


def pose_problem(tables: list[Table], features: Features, options: TableOptions) -> Problem:
    """Turn tables, the target last, into a problem."""
    notes = list(dict.fromkeys(note for table in tables for note in table.notes)) + features.notes
    where = f"The label column {quoted(features.label)} of {tables[0].name}"
    classes = find_classes(features.source_labels, where, notes, declared=features.label_declared)
    sources, source_labels = _labelled_rows(features, tables, classes, notes)
    use, labels = sort_target_labels(
        features.target_labels, classes, options.target_labels, tables[-1].name, notes
    )
    if use == "score" and tables[-1].name in (table.name for table in tables[:-1]):
        use = "ignore"
        notes.append(f"{tables[-1].name} is also a source, so its labels cannot measure accuracy.")
    ids = features.ids if features.ids is not None else identify_rows(tables[-1], options.id)
    problem = Problem(
        source_names=[table.name for table in tables[:-1]],
        target_name=tables[-1].name,
        sources=sources,
        source_labels=source_labels,
        target=features.rows[-1],
        target_labels=labels if use == "train" else None,
        answer_key=labels if use == "score" else None,
        picked=np.zeros(len(ids), bool),
        target_label_use=use,
        classes=classes,
        ids=ids,
        label=features.label,
        left_out=features.left_out,
        notes=notes,
        layout=features.layout,
    )
    return _with_given_labels(problem, options.labels) if options.labels else problem


def _labelled_rows(
    features: Features, tables: list[Table], classes: Classes, notes: list[str]
) -> tuple[list[Any], list[np.ndarray]]:
    sources, source_labels = [], []
    for table, rows, column in zip(tables, features.rows, features.source_labels, strict=False):
        labels = classes.read(column)
        kept = pd.notna(labels)
        if not kept.any():
            raise InputError(f"{table.name} has no labels. Every file but the last is a labelled source.")
        if not kept.all():
            notes.append(f"{table.name}: left out {(~kept).sum():,} of its rows, which have no label.")
        sources.append(rows if kept.all() else select_rows(rows, np.flatnonzero(kept)))
        source_labels.append(classes.typed(labels[kept]))
    return sources, source_labels


def _with_given_labels(problem: Problem, file: File) -> Problem:
    names = tuple(problem.ids.columns)
    request = Request(*split_pick(file), verbatim=(problem.label, *names), label=problem.label, columns=names)
    given = read_given_labels(request, problem.label, problem.ids, problem.classes)
    picked = pd.notna(given)
    if problem.target_labels is not None:
        clash = picked & pd.notna(problem.target_labels) & (given != problem.target_labels)
        if clash.any():
            raise InputError(
                f"{file} and {problem.target_name} give row {clash.argmax() + 1} different labels. Correct one."
            )
        given = np.where(picked, given, problem.target_labels)
    key = None if problem.answer_key is None else np.where(picked, np.array(None), problem.answer_key)
    if key is not None and not pd.notna(key).any():
        key = None
    return dataclasses.replace(problem, target_labels=given, answer_key=key, picked=picked)
