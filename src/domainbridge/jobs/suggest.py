"""Writing the target rows most worth labelling, as a file to fill in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request
from domainbridge.jobs.options import TableOptions
from domainbridge.jobs.problem import File, Problem, check_files, read_problem
from domainbridge.methods.catalogue import make_method
from domainbridge.prepare.names import match_names
from domainbridge.workflow.suggestion import check_rows, suggest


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
    check_rows(rows)
    check_files(sources, target, options, output)
    model = make_method(method, **(parameters or {}))
    progress("Reading")
    problem = read_problem(sources, target, options)
    label = "label" if problem.label in problem.ids else problem.label
    _refuse_to_erase_labels(Path(output), label, problem)
    progress(f"Fitting {type(model).__name__}")
    problem.fit(model)
    progress("Choosing rows")
    chosen, carried = suggest(model, **problem.fit_arguments, rows=rows), np.flatnonzero(problem.picked)
    listed = np.concatenate([chosen, carried])
    labels = None if problem.target_labels is None else problem.target_labels[listed]
    write_csv(problem.ids.iloc[listed].assign(**{label: labels}), output)
    return SuggestSummary(
        rows=(chosen + 1).tolist(),
        carried_rows=len(carried),
        label=label,
        classes=model.classes_.tolist(),
        left_out=problem.left_out,
        notes=problem.notes,
        output=str(output),
    )


def _refuse_to_erase_labels(output: Path, label: str, problem: Problem) -> None:
    """Running the command twice must not replace a file that someone has filled in."""
    if not output.is_file():
        return
    try:
        table = read_table(Request(output, label=label, columns=tuple(problem.ids.columns)))
    except InputError:
        return
    places = match_names([label], table.rows.columns) if table.is_frame else {}
    if places and pd.notna(problem.classes.read(table.rows.iloc[:, places[label]])).any():
        raise InputError(
            f"{output} already has labels filled in. Name another output, and pass this one as --labels to "
            "carry them over."
        )
