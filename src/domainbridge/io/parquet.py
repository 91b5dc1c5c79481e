"""Parquet files, and folders of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.arrow_columns import ArrowColumns, to_frame
from domainbridge.io.table import Request, Table, refuse_repeated_names

BATCH_CELLS = 1 << 22
PIECE_BYTES = 1 << 25
_NULL_IN_FOLDER_NAME = "__HIVE_DEFAULT_PARTITION__"
#: These keep superseded rows in their Parquet files, and only a log says which.
_VERSIONED = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}


def parquet_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's Parquet files with part 2 before part 10."""
    if not path.is_dir():
        return [path]
    root = path.resolve()
    while "=" in root.name:  # One partition of a table.
        root = root.parent
    for kind, log in _VERSIONED.items():
        if any(root.glob(log)):
            raise InputError(
                f"{path} is a {kind} table, whose files also hold deleted and replaced rows. Export its "
                "current rows as Parquet."
            )
    visible = (
        file for file in path.rglob("*") if not any(part[0] in "._" for part in file.relative_to(path).parts)
    )
    if not (files := list(filter(_is_parquet, visible))):
        raise InputError(
            f"{path} is a folder with no Parquet files or images. Name a file, or a folder of either."
        )
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), str(file)))


def _is_parquet(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:  # Hive writes no suffix.
        return file.suffix.lower() in (".parquet", ".pq") or content.read(4) == b"PAR1"


@dataclass(frozen=True)
class _Part:
    """One file, and the columns that are not among its data."""

    path: Path
    #: Those that it stores, but for an unnamed index.
    stored: tuple[str, ...]
    #: From folder names such as ``year=2024``.
    constants: dict[str, str]
    #: A named RangeIndex of pandas, as its start and step.
    ranges: dict[str, tuple[int, int]]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.stored, *self.ranges, *self.constants)

    def columns(self, rows: pa.Table | pa.RecordBatch, first: int) -> dict[str, pa.Array]:
        """Return the columns of the file's rows from position `first` on."""
        places = np.arange(first, first + rows.num_rows)
        stored = dict(zip(rows.column_names, rows.columns, strict=True))
        return (
            {name: stored[name] for name in self.stored if name in stored}
            | {name: pa.array(start + step * places) for name, (start, step) in self.ranges.items()}
            | {name: pa.repeat(value, len(places)) for name, value in self.constants.items()}
        )


def _open(path: Path) -> parquet.ParquetFile:
    try:
        return parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path} is no Parquet file, or was cut short. If it is in another format, give --format."
        ) from error


def _parts(request: Request) -> Iterator[tuple[_Part, parquet.ParquetFile]]:
    first = None
    for path in parquet_files(request.path):
        with _open(path) as file:
            part = _describe(path, file.schema_arrow, request)
            if differing := set(part.names) ^ (first := first or set(part.names)):
                raise InputError(
                    f"{path} has other columns than the first Parquet file in {request.path}: only one of them "
                    f"has {min(differing)!r}."
                )
            yield part, file


def _describe(path: Path, schema: pa.Schema, request: Request) -> _Part:
    refuse_repeated_names(schema.names, str(path))
    stored = tuple(name for name in schema.names if not (name.startswith("__") and name.endswith("__")))
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = {
        str(index["name"]): (index["start"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] is not None and str(index["name"]) not in stored
    }
    # Folders above the one that was named count only for a column that the source has.
    above = _folder_values(request.path.absolute() if request.path.is_dir() else path.absolute().parent)
    constants = {name: above[name] for name in match_names(above, request.columns)}
    if request.path.is_dir():
        constants |= _folder_values(path.parent.relative_to(request.path))
    constants = {name: value for name, value in constants.items() if name not in stored}
    return _Part(path.resolve(), stored, constants, ranges)


def _folder_values(folder: Path) -> dict[str, str]:
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part)
    return {name: "" if value == _NULL_IN_FOLDER_NAME else value for name, value in pairs}


def _converter(request: Request, file: parquet.ParquetFile) -> ArrowColumns:
    schema = file.schema_arrow
    # Arrow restores a category of words as a dictionary. One of numbers shows only in pandas' metadata.
    described = (schema.pandas_metadata or {}).get("columns", ())
    categorical = {each["name"] for each in described if each["pandas_type"] == "categorical"}
    return ArrowColumns(
        request, categorical | {each.name for each in schema if pa.types.is_dictionary(each.type)}
    )


def read_parquet(request: Request) -> Iterator[Table]:
    """Yield a Parquet file, or a folder of them, in runs of rows."""
    converter, count = None, 0
    for part, file in _parts(request):
        if converter is None:
            converter, order = _converter(request, file), part.names
        first = 0
        row_bytes = _decoded_bytes(file) // max(file.metadata.num_rows, 1)
        for batch in file.iter_batches(batch_size=max(256, BATCH_CELLS // max(row_bytes // 4, 64))):
            columns = part.columns(batch, first)
            rows = converter.table({name: columns[name] for name in order}, count + 1)
            first, count = first + len(batch), count + len(batch)
            yield Table(request.name, rows, typed=True, notes=converter.notes)


def decoded_bytes(request: Request) -> int:
    """Estimate from the metadata what a file or folder takes in memory, at four bytes a cell or more."""
    return sum(_decoded_bytes(file) for _, file in _parts(request))


def _decoded_bytes(file: parquet.ParquetFile) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return sum(max(group.total_byte_size, 4 * group.num_rows * group.num_columns) for group in groups)


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file: what one worker reads at a time."""

    part: _Part
    converter: ArrowColumns
    groups: tuple[int, ...]
    first_row: int
    rows: int

    @property
    def path(self) -> Path:
        return self.part.path

    @property
    def columns(self) -> tuple[str, ...]:
        return self.part.names

    def read(self, columns: list[str] | None = None) -> pd.DataFrame:
        stored = [name for name in self.part.stored if columns is None or name in columns]
        with _open(self.path) as file:
            found = self.part.columns(file.read_row_groups(self.groups, stored), self.first_row - 1)
        frame = to_frame(
            self.converter.table({name: found[name] for name in columns or found}, self.first_row)
        )
        frame.index = pd.RangeIndex(self.first_row, self.first_row + self.rows)
        frame.attrs["file"] = str(self.path)
        return frame


def parquet_pieces(path: Path) -> list[Piece]:
    """Cut a file or a folder into pieces, in the order of its rows."""
    request, pieces, converter = Request(path), [], None
    for part, file in _parts(request):
        converter = converter or _converter(request, file)
        groups, first_row, rows, size = [], 1, 0, 0
        for at in range(file.num_row_groups):
            group = file.metadata.row_group(at)
            groups.append(at)
            rows, size = rows + group.num_rows, size + group.total_byte_size
            if rows and (size >= PIECE_BYTES or at == file.num_row_groups - 1):
                pieces.append(Piece(part, converter, tuple(groups), first_row, rows))
                groups, first_row, rows, size = [], first_row + rows, 0, 0
    return pieces
