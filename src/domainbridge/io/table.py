"""What a reader is asked for, and what it returns."""

from __future__ import annotations

import os
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.wording import listed


@dataclass(frozen=True)
class Request:
    """A file to read, and what is known about it beforehand.

    Attributes
    ----------
    path : the file, or a folder of Parquet files.
    pick : what followed the colon in ``FILE:pick``: a sheet, or variables.
    decimal : the decimal mark, if the user gave it.
    verbatim : names or positions of columns whose cells must stay as written, such as ids.
    label : the label column's name or position, which helps to find the header.
    columns : the source's column names, which help to find a target's header.
    width : the number of features expected, which orients a matrix that has no labels.
    """

    path: Path
    pick: str = ""
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str = ""
    verbatim: tuple[str, ...] = ()
    label: str | None = None
    columns: tuple[str, ...] = ()
    width: int | None = None

    @property
    def name(self) -> str:
        return f"{self.path}:{self.pick}" if self.pick else str(self.path)

    def convertible(self, names: Sequence[str], *, named: bool = True) -> list[int]:
        """Return the positions of the columns that need not stay as written."""
        if not named and not all(map(str.isdecimal, self.verbatim)):
            return []  # A name could mean any of them.
        verbatim = set(self.verbatim)
        for position in (int(name) for name in self.verbatim if name.isdecimal()):
            verbatim.update(names[position - 1 : position], self.columns[position - 1 : position])
        kept = set(match_names(verbatim, names).values())
        return [at for at in range(len(names)) if at not in kept]


@dataclass
class Table:
    """The rows of a file, or a run of them.

    Attributes
    ----------
    rows : a DataFrame indexed by row number from 1, an array, or CSR. A reader may hand an Arrow table to
        `io.reading`, which joins runs far faster than pandas does.
    labels : the labels of a format that keeps them apart from the features.
    label_column : the column that the format itself marks as the label.
    named : whether the file names its columns.
    indexed : whether columns are svmlight indices, whose first number and count a file does not state.
    decimal : the decimal mark that the reader saw, or that the separator implies.
    typed : whether the format keeps whole numbers apart from floats, as a sheet or a matrix does not.
    notes : what the user should know about how the file was read.
    folder : where the paths in its cells start from.
    image_paths : a folder's images. Its cells are text, which cannot spell a name that is not UTF-8.
    image_names : each row's image as the user names it, once a job has found a column of images.
    """

    name: str
    rows: Any
    labels: Any = None
    label_column: str | None = None
    named: bool = True
    indexed: bool = False
    decimal: str = ""
    typed: bool = False
    notes: list[str] = field(default_factory=list)
    folder: Path = Path()
    image_paths: list[Path] | None = None
    image_names: Any = None

    @property
    def is_image_folder(self) -> bool:
        return self.image_paths is not None

    @property
    def is_frame(self) -> bool:
        return hasattr(self.rows, "columns")


def split_pick(file: str | os.PathLike[str]) -> tuple[Path, str]:
    """Split ``FILE:pick``. A file whose own name holds a colon is taken whole."""
    path, _, pick = os.fspath(file).rpartition(":")
    if path and not os.path.exists(file) and (os.path.isfile(path) or Path(path).suffix):  # noqa: PTH110, PTH113
        return Path(path), pick
    return Path(file), ""


def unpacked_bytes(path: Path) -> int:
    """Return the size of a zip archive's contents, or of any other file."""
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def refuse_repeated_names(names: Sequence[str], file: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{file} has two columns named {listed(repeated)}. Rename or remove one.")


def numbered_names(count: int) -> list[str]:
    """Name the columns of a file that has no header."""
    return [f"column {position}" for position in range(1, count + 1)]
