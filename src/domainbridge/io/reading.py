"""One way in for every format."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode.cells import as_text
from domainbridge.encode.names import nearest_hint
from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table, unpacked_bytes
from domainbridge.io.text import COMPRESSED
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
    "svmlight": ("matrices", "read_svmlight", (".svm", ".svmlight", ".libsvm", ".dat", ".tf")),
    "mat": ("matrices", "read_mat", (".mat",)),
    "npz": ("matrices", "read_numpy", (".npz", ".npy")),
}
_STREAMED = ("csv", "tsv", "parquet", "svmlight")
_BY_SUFFIX = {suffix: name for name, (_, _, suffixes) in FORMATS.items() for suffix in suffixes}


def read_table(request: Request) -> Table:
    """Read a whole file."""
    runs, held = [], 0
    for run in _numbered(request, whole=True):
        runs.append(run)
        # A compressed file's size tells little, so watch it grow: joining the runs takes as much again.
        held += _bytes_held(run.rows)
        if len(runs) > 1:
            require_memory(held, f"Reading {request.name}")
    if len(runs) == 1:
        return runs[0]
    labels = None if runs[0].labels is None else np.concatenate([run.labels for run in runs])
    return dataclasses.replace(runs[-1], rows=_stacked(runs), labels=labels)


def read_runs(request: Request) -> Iterator[Table]:
    """Yield a file in runs of rows. Delimited, svmlight and Parquet files are never in memory whole."""
    return _numbered(request, whole=False)


def _numbered(request: Request, *, whole: bool) -> Iterator[Table]:
    count = 0
    for run in _parse(request, whole):
        if size := run.rows.shape[0]:
            if run.is_frame:
                run.rows.index = pd.RangeIndex(count + 1, count + size + 1)
                run.rows.attrs["file"] = run.name
            count += size
            yield run
    if not count:
        raise InputError(f"{request.name} has no rows of data. Check that it was saved or exported whole.")


def format_of(request: Request) -> str:
    """Return the format that the user named, or that the suffix stands for."""
    path, choices = request.path, ", ".join(FORMATS)
    if not path.exists():
        nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"{path} does not exist. {nearest_hint(path.name, nearby[:2000], 'Check the path.')}"
        )
    if path.is_dir():
        return "parquet"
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
        yield from reader(request)


def _bytes_needed(request: Request, name: str) -> int:
    """Estimate, on the low side, the memory that reading a whole file takes."""
    if name == "parquet":
        from domainbridge.io.parquet import decoded_bytes

        return 2 * decoded_bytes(request.path)
    if name in ("xlsx", "npz") and not request.pick:
        return unpacked_bytes(request.path)
    return request.path.stat().st_size


def _bytes_held(rows: Any) -> int:
    if isinstance(rows, pd.DataFrame):
        return 8 * rows.size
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


def _stacked(runs: list[Table]) -> Any:
    if runs[0].is_frame:
        frame = stack_frames([run.rows for run in runs])
        for name, dtype in frame.dtypes.items():
            # In one piece, or every later look at it joins the runs again.
            if isinstance(dtype, pd.StringDtype):
                frame[name] = pd.array(as_text(frame[name]), dtype=dtype)
        return frame
    width = max(run.rows.shape[1] for run in runs)
    for run in runs:
        run.rows.resize((run.rows.shape[0], width))
    return stack_rows([run.rows for run in runs])


def stack_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put tables one below another. A category stays one, though each table has other values in it."""
    declared = [name for name, dtype in frames[0].dtypes.items() if dtype == "category"]
    stacked = pd.concat(frames)
    return stacked.astype(dict.fromkeys(declared, "category")) if declared else stacked
