"""A folder of images as a table: each file's path within it, and the class folder that it is in."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from domainbridge.encode.pretrained.image_files import SUFFIXES
from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table
from domainbridge.wording import listed

FILE = "file"

# What operating systems and file servers leave among people's files.
_CLUTTER = re.compile(r"\..*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


def holds_images(folder: Path) -> bool:
    """Say whether a folder is one of images, and not of Parquet files."""
    names = [parts[-1].lower() for parts in _walk(folder)]
    return sum(name.endswith(SUFFIXES) for name in names) > sum(
        name.endswith((".parquet", ".pq")) for name in names
    )


def read_image_folder(request: Request) -> Iterator[Table]:
    """A single image is read as a folder that holds only it."""
    folder = request.path if request.path.is_dir() else request.path.parent
    found = sorted(_walk(folder), key=_natural_order) if request.path.is_dir() else [(request.path.name,)]
    images = [parts for parts in found if parts[-1].lower().endswith(SUFFIXES)]
    if not images:
        raise InputError(f"{request.name} holds no images.")
    frame, label = (
        pd.DataFrame({FILE: [_text("/".join(parts)) for parts in images]}),
        request.label or "label",
    )
    if any(classes := _class_folders([parts[:-1] for parts in images])):
        frame[label] = classes
    paths = [folder.joinpath(*parts) for parts in images]
    table = Table(request.name, frame, label_column=label, image_paths=paths)
    if stray := ["/".join(parts) for parts in found if not parts[-1].lower().endswith(SUFFIXES)]:
        table.notes.append(f"{request.name}: passed over files that are not images: {listed(stray, 3)}.")
    yield table


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the parts of each file's path within `folder`. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _CLUTTER.fullmatch(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from ((entry.name, *parts) for parts in _walk(folder / entry.name, (*above, real)))
        else:
            yield (entry.name,)


def _natural_order(parts: tuple[str, ...]) -> tuple[list[str], tuple[str, ...]]:
    """2.jpg comes before 10.jpg, on every system."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), part.casefold()) for part in parts], parts


def _class_folders(folders: list[tuple[str, ...]]) -> list[str]:
    """Each image's class: its outermost folder, below any that only wrap the classes, such as "train"."""
    while True:
        outer = {parts[0].casefold() for parts in folders if parts}
        wraps = outer <= _SPLITS or (len(outer) == 1 and all(len(parts) > 1 for parts in folders))
        if not wraps or not any(len(parts) > 1 for parts in folders):
            break
        folders = [parts[1:] for parts in folders]
    # macOS spells accents apart from their letters.
    return [unicodedata.normalize("NFC", _text(parts[0])) if parts else "" for parts in folders]


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
