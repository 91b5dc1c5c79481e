"""Writing the target rows most worth labelling, as a file to fill in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.predictor import Predictor
from domainbridge.assess.suggestion import choose_rows, rows_to_ask
from domainbridge.data.task import Task
from domainbridge.encode.cells import distinct_text
from domainbridge.encode.names import match_names, name_key
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.io.image_folder import FILE
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request, Table, numbered_names
from domainbridge.io.xlsx_writer import write_form
from domainbridge.jobs.features import separate_features
from domainbridge.jobs.inputs import File, Inputs, check_files, gather_inputs, read_tables
from domainbridge.jobs.labels_file import AUDIT_WEIGHT
from domainbridge.jobs.method_choice import MethodChoice
from domainbridge.jobs.new_classes import MARK, suspicion
from domainbridge.jobs.options import TableOptions
from domainbridge.numerics.arrays import to_numpy

#: More cells than this are no longer something to read.
_MOST_CELLS = 50


@dataclass(frozen=True)
class SuggestSummary:
    #: From 1: the most useful first or, for an audit, in random order.
    rows: list[int]
    audit: bool
    #: Rows of the earlier ``--labels`` file, which the new one repeats with their labels.
    carried_rows: int
    label: str
    #: Empty for a number.
    classes: list[Any]
    left_out: dict[str, str]
    notes: list[str]
    output: str


def suggest_files(
    sources: Sequence[File],
    target: File,
    output: File,
    options: TableOptions | None = None,
    *,
    rows: int | None = None,
    audit: bool = False,
    method: str = "auto",
    parameters: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> SuggestSummary:
    """Write `rows` target rows to label to `output`. The arguments are those of ``domainbridge suggest``."""
    count, options = rows_to_ask(rows, audit=audit), options or TableOptions()
    is_workbook = Path(output).suffix.lower() == ".xlsx"
    check_files(sources, target, options, *([None, output] if is_workbook else [output]))
    options = (choice := MethodChoice(method, parameters or {})).reading(options)
    progress("Reading")
    tables = read_tables([*sources, target], options)
    inputs = gather_inputs(tables, separate_features(tables, options), options)
    label = "label" if inputs.label in inputs.ids else inputs.label
    _refuse_to_erase_labels(Path(output), label, inputs)
    model = choice.unfitted(inputs.task)
    progress(f"Fitting {type(model).__name__}")
    model.fit_task(task := model.read(inputs.task))
    progress("Choosing rows")
    chosen, weights = choose_rows(Predictor(model, task), count, audit=audit)
    lines = _lines(inputs, chosen, weights, label)
    cells, notes = _cells(tables[-1], lines), list(inputs.notes)
    if cells.shape[1] < (width := tables[-1].rows.shape[1]) > _MOST_CELLS:
        notes.append(f"The file shows {cells.shape[1]} of the target's {width:,} columns.")
    lines, classes = pd.concat([lines, cells], axis=1), model.classes_.tolist() if task.n_classes else []
    if is_workbook:
        write_form(lines, output, label, _as_labels_read_back(task))
    else:
        write_csv(lines, output)
    return SuggestSummary(
        rows=lines["row"].iloc[: len(chosen)].tolist(),
        audit=audit,
        carried_rows=len(lines) - len(chosen),
        label=label,
        classes=classes,
        left_out=inputs.left_out,
        notes=notes,
        output=str(output),
    )


def _as_labels_read_back(task: Task) -> list[Any]:
    """The classes, with a mark on each new one that would be taken for a slip without it."""
    names, old = task.outcome.names.tolist() if task.n_classes else [], set(task.source_labels.tolist())
    return [
        name if at in old or not suspicion(name, names[:at] + names[at + 1 :]) else f"{MARK}{name}"
        for at, name in enumerate(names)
    ]


def _lines(inputs: Inputs, chosen: np.ndarray, weights: np.ndarray, label: str) -> pd.DataFrame:
    """The ids, labels and any audit weights of the chosen rows, and then of those labelled before."""
    task, carried = inputs.task, np.flatnonzero(inputs.picked)
    given = task.target_labels[carried]
    given = np.array(_as_labels_read_back(task), dtype=object)[given] if task.n_classes else given
    lines = inputs.ids.iloc[np.r_[chosen, carried]].reset_index(drop=True)
    lines[label] = pd.Series([*[None] * len(chosen), *given], dtype=object)
    earlier = np.full(len(task.target_labels), np.nan)
    if task.audit:
        earlier[task.audit.rows] = task.audit.weights
    parts = [weights, earlier[carried]]
    if total := sum(np.isfinite(part).sum() for part in parts):
        # Two audits each stand for the whole target, and count by their sizes.
        scaled = [part * np.isfinite(part).sum() / total for part in parts]
        lines[AUDIT_WEIGHT] = np.concatenate(scaled).round(4)
    return lines


def _cells(target: Table, lines: pd.DataFrame) -> pd.DataFrame:
    """What the target holds in the rows of these lines. Of many columns, those of text come first."""
    if not target.is_frame:
        width = target.rows.shape[1] if target.rows.shape[1] <= _MOST_CELLS else 0
        values = to_numpy(target.rows[lines["row"].to_numpy() - 1][:, :width])
        return pd.DataFrame(values, columns=numbered_names(width))
    frame = target.rows.loc[lines["row"]].reset_index(drop=True)
    if target.image_names is not None:
        frame = frame.drop(columns=FILE, errors="ignore")
    shown = np.sort(np.argsort([dtype.kind == "f" for dtype in frame.dtypes], kind="stable")[:_MOST_CELLS])
    taken = {name_key(name) for name in (*lines.columns, AUDIT_WEIGHT)}
    return pd.DataFrame(
        {
            f"{name} (cell)" if name_key(name) in taken else name: column.convert_dtypes()
            for name, column in frame.iloc[:, shown].items()
        }
    )


def _refuse_to_erase_labels(output: Path, label: str, inputs: Inputs) -> None:
    """Running the command twice must not replace a file that someone has filled in."""
    if not output.is_file() or not output.stat().st_size:
        return
    try:
        table = read_table(Request(output, label=label, columns=tuple(inputs.ids.columns)))
    except InputError as error:
        raise InputError(
            f"{output} exists and may hold labels, but does not read: {error} Name another output, or delete it."
        ) from error
    places = match_names([label], table.rows.columns) if table.is_frame else {}
    if places and any(text.strip() for text in distinct_text(table.rows.iloc[:, places[label]])[0]):
        raise InputError(
            f"{output} already has labels filled in. Name another output, and pass this one as --labels to "
            "carry them over."
        )
