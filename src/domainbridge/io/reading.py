"""One way in for every format."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from domainbridge.encode.names import nearest_hint
from domainbridge.encode.pretrained.image_files import SUFFIXES as IMAGE_SUFFIXES
from domainbridge.errors import InputError
from domainbridge.io.arrow_columns import to_frame
from domainbridge.io.image_folder import holds_images
from domainbridge.io.table import Request, Table, unpacked_bytes
from domainbridge.io.text import COMPRESSED
from domainbridge.io.trimming import empty_rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.memory import require_memory
from domainbridge.wording import quoted

#: For each format: its module and reader, imported on use, and its suffixes.
FORMATS = {
    "csv": ("delimited", "read_delimited", (".csv", ".txt", ".data")),
    "tsv": ("delimited", "read_delimited", (".tsv", ".tab")),
    "xlsx": ("spreadsheet", "read_spreadsheet", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    "parquet": ("parquet", "read_parquet", (".parquet", ".pq")),
    "arff": ("arff_file", "read_arff", (".arff",)),
    "svmlight": ("svmlight", "read_svmlight", (".svm", ".svmlight", ".libsvm", ".dat", ".tf")),
    "mat": ("matrices", "read_mat", (".mat",)),
    "npz": ("matrices", "read_numpy", (".npz", ".npy")),
    "images": ("image_folder", "read_image_folder", IMAGE_SUFFIXES),
}
_STREAMED = ("csv", "tsv", "parquet", "arff", "svmlight")
_BY_SUFFIX = {suffix: name for name, (_, _, suffixes) in FORMATS.items() for suffix in suffixes}


def read_table(request: Request) -> Table:
    """Read a whole file."""
    runs = _all_runs(request)
    if late := _late_text([run.rows for run in runs]):
        # The earlier runs no longer know how those cells were written.
        runs.clear()
        runs = _all_runs(dataclasses.replace(request, verbatim=(*request.verbatim, *late)))
    with reading_errors(request, "one table"):
        table = _numbered(runs[0] if len(runs) == 1 else _stacked(runs), 1)
    runs.clear()
    pa.default_memory_pool().release_unused()  # Arrow would keep it, and NumPy cannot use it.
    return table


def read_runs(request: Request) -> Iterator[Table]:
    """Yield a file in runs of rows. Text and Parquet files are never in memory whole."""
    first_row = 1
    for run in _filled_runs(request, whole=False):
        count = run.rows.shape[0]
        with reading_errors(request, "a table"):
            run = _numbered(run, first_row)
        yield run
        first_row += count


def _all_runs(request: Request) -> list[Table]:
    runs, held = [], 0
    for run in _filled_runs(request, whole=True):
        runs.append(run)
        # A compressed file's size tells little, so watch it grow: joining the runs takes as much again.
        held += _bytes_held(run.rows)
        if len(runs) > 1:
            require_memory(held, f"Reading {request.name}")
    return runs


def _late_text(runs: list[Any]) -> list[str]:
    """Return the columns that are numbers in one run and text in another."""
    if not isinstance(runs[0], pa.Table) or all(run.schema == runs[0].schema for run in runs):
        return []
    text, numbers = (
        {field.name for run in runs for field in run.schema if field.type == kind}
        for kind in (pa.large_string(), pa.float64())
    )
    return sorted(text & numbers)


def _filled_runs(request: Request, *, whole: bool) -> Iterator[Table]:
    runs = (run for run in _parse(request, whole) if run.rows.shape[0])
    if (first := next(runs, None)) is None:
        raise InputError(f"{request.name} has no rows of data. Check that it was saved or exported whole.")
    yield first
    yield from runs


def _numbered(run: Table, first_row: int) -> Table:
    if isinstance(run.rows, pa.Table):
        run.rows = to_frame(run.rows)
    if run.is_frame:
        run.rows.index = pd.RangeIndex(first_row, first_row + len(run.rows))
        run.rows.attrs["file"] = run.name
        if len(empty_rows(run.rows)):
            run.notes = [
                *run.notes,
                f"{run.name}: rows of empty cells count as rows, so that row numbers match.",
            ]
    return run


def format_of(request: Request) -> str:
    """Return the format that the user named, or that the suffix stands for."""
    path, choices = request.path, ", ".join(FORMATS)
    if not path.exists():
        nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"{path} does not exist. {nearest_hint(path.name, nearby[:2000], 'Check the path.')}"
        )
    if path.is_dir():
        return "images" if holds_images(path) else "parquet"
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    if request.format is not None:
        if (name := request.format.lower().lstrip(".")) in FORMATS or (
            name := _BY_SUFFIX.get(f".{name}", "")
        ):
            return name
        raise InputError(f"{quoted(request.format)} is not a format. Choose from {choices}.")
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()
    if suffix not in _BY_SUFFIX:
        raise InputError(f"The name {path} does not tell its format. Give --format: {choices}.")
    return _BY_SUFFIX[suffix]


def _parse(request: Request, whole: bool) -> Iterator[Table]:
    with reading_errors(request, "a file"):
        name = format_of(request)
    if request.pick and name not in ("xlsx", "mat", "npz"):
        raise InputError(
            f"{request.name}: only a workbook, .mat or .npz file has parts to pick after a colon."
        )
    if request.path.is_file() and not request.path.stat().st_size:
        raise InputError(f"{request.name} is empty. Check that it was saved or exported whole.")
    module, function, _ = FORMATS[name]
    reader = getattr(importlib.import_module(f"domainbridge.io.{module}"), function)
    with reading_errors(request, name):
        if whole or name not in _STREAMED:
            require_memory(_bytes_needed(request, name), f"Reading {request.name}")
        for run in reader(request):
            run.folder = request.path.parent
            yield run


def _bytes_needed(request: Request, name: str) -> int:
    """Estimate, on the low side, the memory that reading a whole file takes."""
    if name == "parquet":
        from domainbridge.io.parquet import decoded_bytes

        return 2 * decoded_bytes(request)
    if name in ("xlsx", "npz") and not request.pick:
        return unpacked_bytes(request.path)
    return request.path.stat().st_size


def _bytes_held(rows: Any) -> int:
    if isinstance(rows, pd.DataFrame | pa.Table):
        return 8 * rows.shape[0] * rows.shape[1]
    return rows.nbytes if isinstance(rows, np.ndarray) else 12 * rows.nnz


@contextmanager
def reading_errors(request: Request, name: str) -> Iterator[None]:
    """Turn a library's complaint about a file in the format `name` into a message."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {request.name}: {error.strerror}.") from error
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"{request.name} does not read as {name}: {reason}. If it is in another format, give --format."
        ) from error


def _stacked(runs: list[Table]) -> Table:
    """Join Arrow tables, or svmlight's matrices. No other format comes in runs."""
    parts = [run.rows for run in runs]
    if isinstance(parts[0], pa.Table):
        return dataclasses.replace(runs[-1], rows=pa.concat_tables(parts, promote_options="permissive"))
    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize((part.shape[0], width))
    labels = np.concatenate([run.labels for run in runs])
    return dataclasses.replace(runs[-1], rows=stack_rows(parts), labels=labels)
