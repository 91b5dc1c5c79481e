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
from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request
from domainbridge.jobs.inputs import File, Inputs, check_files, read_inputs
from domainbridge.jobs.options import TableOptions
from domainbridge.methods.catalogue import make_method


@dataclass(frozen=True)
class SuggestSummary:
    #: From 1, the most useful first.
    rows: list[int]
    #: Rows of the earlier ``--labels`` file, which the new one repeats with their labels.
    carried_rows: int
    label: str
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
    rows: int = 20,
    method: str = "auto",
    parameters: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> SuggestSummary:
    """Write `rows` target rows to label to `output`. The arguments are those of ``domainbridge suggest``."""
    rows = rows_to_ask(rows, audit=False)
    check_files(sources, target, options, output)
    model = make_method(method, **(parameters or {}))
    progress("Reading")
    inputs = read_inputs(sources, target, options)
    label = "label" if inputs.label in inputs.ids else inputs.label
    _refuse_to_erase_labels(Path(output), label, inputs)
    progress(f"Fitting {type(model).__name__}")
    model.fit_task(task := model.read(inputs.task))
    progress("Choosing rows")
    chosen, carried = choose_rows(Predictor(model, task), rows, audit=False)[0], np.flatnonzero(inputs.picked)
    listed = np.concatenate([chosen, carried])
    labels = np.append(model.classes_.astype(object), np.array([None]))[task.target_labels[listed]]
    write_csv(inputs.ids.iloc[listed].assign(**{label: labels}), output)
    return SuggestSummary(
        rows=(chosen + 1).tolist(),
        carried_rows=len(carried),
        label=label,
        classes=model.classes_.tolist(),
        left_out=inputs.left_out,
        notes=inputs.notes,
        output=str(output),
    )


def _refuse_to_erase_labels(output: Path, label: str, inputs: Inputs) -> None:
    """Running the command twice must not replace a file that someone has filled in."""
    if not output.is_file():
        return
    try:
        table = read_table(Request(output, label=label, columns=tuple(inputs.ids.columns)))
    except InputError:
        return
    places = match_names([label], table.rows.columns) if table.is_frame else {}
    if places and pd.notna(inputs.classes.read(table.rows.iloc[:, places[label]])).any():
        raise InputError(
            f"{output} already has labels filled in. Name another output, and pass this one as --labels to "
            "carry them over."
        )
