"""Cells of a table that stand for images: paths, or PIL images."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from domainbridge.encode.pretrained.image_files import SUFFIXES

_SAMPLE = 30


def image_of(cell: Any, folder: Path = Path()) -> Path | Image.Image | None:
    """Return the image that a cell stands for, or None if it is empty. A path starts from `folder`."""
    if isinstance(cell, Image.Image):
        return cell
    if isinstance(cell, os.PathLike):
        return folder / cell
    if not isinstance(cell, str) or not cell.strip():
        return None
    path = folder / os.path.expanduser(cell.strip())  # noqa: PTH111 (Path.expanduser raises on "~old.jpg".)
    # A table that was made on Windows.
    return folder / cell.strip().replace("\\", "/") if "\\" in cell and not _is_file(path) else path


def filled_sample(column: pd.Series) -> list[Any]:
    """Return a few cells that could stand for images, looking further if most are empty."""
    for looked_at in (_SAMPLE, 100 * _SAMPLE):
        spread = column.array[:: len(column) // looked_at + 1].tolist()
        filled = [cell for cell in spread if isinstance(cell, str | Image.Image | os.PathLike) and cell != ""]
        if 2 * len(filled) >= len(spread):
            break
    return filled[:: len(filled) // _SAMPLE + 1]


def image_sample(column: pd.Series) -> list[Any]:
    """Return some filled cells if they are PIL images or are named as image files are, and else none."""
    sample = filled_sample(column) if column.dtype.kind in "OU" else []
    named = [cell for cell in sample if isinstance(cell, Image.Image) or _has_image_suffix(str(cell))]
    return named if 2 * len(named) > len(sample) else []


def count_found(cells: Sequence[Any], folder: Path = Path()) -> int:
    images = (image_of(cell, folder) for cell in cells)
    return sum(isinstance(image, Image.Image) or (image is not None and _is_file(image)) for image in images)


def _has_image_suffix(name: str) -> bool:
    return name.rstrip()[-6:].lower().endswith(SUFFIXES)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long.)
