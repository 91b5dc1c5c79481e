"""Running the methods side by side on a user's files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from joblib import cpu_count, parallel_config

from domainbridge.assess.comparison import compare_task
from domainbridge.assess.findings import SOURCE_ONLY
from domainbridge.assess.scores import find_score
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.jobs.inputs import File, check_files, read_inputs
from domainbridge.jobs.options import TableOptions, check_jobs
from domainbridge.methods.catalogue import find_method

# Each worker holds its own copy of the tables.
_MOST_WORKERS = 8


@dataclass(frozen=True)
class CompareSummary:
    #: The rows of `compare`'s table, the best first, with None for what is not known.
    methods: list[dict[str, Any]]
    #: How many target rows `accuracy`, or `rmse`, is measured on.
    accuracy_rows: int
    left_out: dict[str, str]
    notes: list[str]
    output: str | None
    #: How many target rows the methods were trained on.
    labelled_rows: int = 0


def compare_files(
    sources: Sequence[File],
    target: File,
    options: TableOptions | None = None,
    *,
    output: File | None = None,
    methods: Sequence[str] = (),
    scores: Sequence[str] = (),
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> CompareSummary:
    """Rank the methods on these files. The arguments are those of ``domainbridge compare``."""
    check_files(sources, target, options, output)
    check_jobs(n_jobs)
    methods, scores = [find_method(name).name for name in methods], [find_score(name) for name in scores]
    progress("Reading")
    inputs = read_inputs(sources, target, options)
    most = len({*methods, SOURCE_ONLY}) if methods else _MOST_WORKERS
    with _workers(n_jobs, scheduler, most) as workers:
        table = compare_task(inputs.task, methods or None, scores, workers, progress).reset_index()
    if table["seconds"].isna().all():
        raise InputError(f"Every method failed; {table['method'][0]} with: {table['error'][0]}")
    if output:
        write_csv(table.round(4), output)
    lines = [
        {name: None if pd.isna(value) else value for name, value in line.items()}
        for line in table.to_dict("records")
    ]
    for line in lines if inputs.task.n_classes else ():
        ends = [line.pop("estimate_low"), line.pop("estimate_high")]
        line["estimated_accuracy_range"] = None if None in ends else ends
    accuracy_rows = len(inputs.task.key.rows) if inputs.task.key else 0
    return CompareSummary(
        lines,
        accuracy_rows,
        inputs.left_out,
        inputs.notes,
        str(output) if output else None,
        len(inputs.task.known),
    )


@contextmanager
def _workers(n_jobs: int | None, scheduler: str | None, most: int) -> Iterator[int]:
    """Choose joblib's backend, and yield its number of jobs."""
    if scheduler is None:
        yield n_jobs or min(cpu_count(), most, _MOST_WORKERS)
        return
    from domainbridge.jobs.cluster import connected

    with connected(scheduler), parallel_config(backend="dask"):
        yield -1
