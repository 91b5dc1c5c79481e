"""The CSV files that we write. A cell that a spreadsheet would run as a formula stays text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from domainbridge.errors import InputError
from domainbridge.store.atomic import atomic_path

_FORMULA = r"\s*[=+\-@]."
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".pq", ".mat", ".npz", ".npy", ".arff", ".json", ".gz"}


def check_csv_name(path: str | os.PathLike[str]) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"The output is a CSV file, so {path} would be misnamed. End its name in .csv or .tsv."
        )


def write_csv(rows: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write a table, or its runs of rows one after another, as UTF-8. The file appears whole or not at all."""
    check_csv_name(path)
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for at, run in enumerate([rows] if isinstance(rows, pd.DataFrame) else rows):
            safe = pd.DataFrame({_inert(str(name)): _inert_column(column) for name, column in run.items()})
            safe.to_csv(file, sep=separator, header=at == 0, index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # Quotes do not stop a formula, and a bare carriage return would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if re.match(_FORMULA, cell, re.DOTALL) and not re.fullmatch(_NUMBER, cell) else cell


def _inert_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufM":
        return column
    risky = column.astype("string").str.contains(r"^\s*[=+\-@]|\r", na=False).to_numpy(dtype=bool)
    return column.astype(object).map(_inert) if risky.any() else column
