"""The images and texts of the rows that a report lists, small enough to put in the page."""

from __future__ import annotations

import base64
import io
import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from domainbridge.assess.findings import Diagnosis
from domainbridge.data.tables import is_frame, to_pandas
from domainbridge.encode.pretrained.image_cells import count_found, image_of, image_sample
from domainbridge.encode.pretrained.image_files import UnreadableImage, read_image
from domainbridge.errors import InputError

_THUMBNAIL = 192
_LONGEST_TEXT = 300


@dataclass(frozen=True)
class Item:
    #: A JPEG in base 64, made anew, so that nothing of the file but its look is passed on.
    thumbnail: str = ""
    text: str = ""


def listed_items(diagnosis: Diagnosis, items: Any) -> dict[int, list[Item]]:
    """From a column or a table of images and texts, one line a target row, take those of the rows listed."""
    if items is None or not diagnosis.details:
        return {}
    table = to_pandas(items) if is_frame(items) else pd.Series(list(items), dtype=object).to_frame()
    if len(table) != diagnosis.n_target:
        raise InputError(
            f"items must have one for each of the {diagnosis.n_target} target rows, not {len(table)}"
        )
    shown = [_picture if count_found(image_sample(column)) else _text for _, column in table.items()]
    return {
        row.index: [show(cell) for show, cell in zip(shown, table.iloc[row.index], strict=True)]
        for row in (*diagnosis.details.least_certain, *diagnosis.details.unusual)
    }


def _picture(cell: Any) -> Item:
    if (image := image_of(cell)) is None:
        return Item()
    try:
        with warnings.catch_warnings(action="ignore"):  # Of large images and odd EXIF data.
            small = read_image(image, _THUMBNAIL)
    except UnreadableImage as fault:
        return Item(text=f"The image {fault}.")
    small.thumbnail((_THUMBNAIL, _THUMBNAIL))
    small.info = {}
    small.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return Item(thumbnail=base64.b64encode(jpeg.getvalue()).decode())


def _text(cell: Any) -> Item:
    text = "" if pd.isna(cell) else " ".join(str(cell).split())
    return Item(text=text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")
