"""The part of the column plan that sends a column of images or of text through a pretrained model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode.cells import as_text
from domainbridge.encode.names import match_names
from domainbridge.encode.pretrained.checkpoint import IMAGES, TEXTS, Checkpoint
from domainbridge.encode.pretrained.defaults import (
    ENGLISH_MODEL,
    IMAGE_MODEL,
    MULTILINGUAL_MODEL,
    is_english,
    text_model_for,
)
from domainbridge.encode.pretrained.embedding import describe_faults, embed
from domainbridge.encode.pretrained.image_cells import image_of
from domainbridge.errors import InputError
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.spectral import principal_axes
from domainbridge.wording import quoted

#: The features that are kept beside numbers and categories, which hundreds would drown.
COMPONENTS = 32
_ROWS_A_COMPONENT = 10
_ROWS_FOR_AXES = 20_000
_WIDEST = 2**16

Encoders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


@saveable("encoded_column", "name", "kind", "checkpoint", "width", "axes")
class EncodedColumn:
    """A column of `IMAGES` or `TEXTS` as `width` features: the model's own, or their scores on `axes`."""

    name: str
    kind: str
    checkpoint: Checkpoint
    width: int
    axes: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.kind not in (IMAGES, TEXTS) or not 0 <= self.width <= _WIDEST:
            raise ValueError("an encoder's kind or width is malformed")

    def __call__(self, column: pd.Series, *, alone: bool = False) -> np.ndarray:
        """A missing image gives NaN. So does an unreadable one, unless the column is `alone` in its plan."""
        if self.kind == TEXTS:
            rows = embed(TEXTS, self.checkpoint, as_text(column).to_pylist()).rows
        else:
            images = [image_of(cell) for cell in column]
            embedding = embed(IMAGES, self.checkpoint, images)
            if faults := {at: why for at, why in embedding.faults.items() if images[at] is not None}:
                message = f"Column {quoted(self.name)}: {describe_faults(faults, images)}"
                if alone:
                    raise InputError(f"{message}. Remove their rows.")
                warnings.warn(f"{message}. They count as missing values.", stacklevel=2)
            rows = embedding.rows
        if not rows.size:
            return np.full((len(column), self.width), np.nan, np.float32)
        return rows if self.axes is None else rows @ self.axes

    def misses_language(self, column: pd.Series) -> bool:
        """Say whether these are texts in another language than the only one that the model knows."""
        return self.checkpoint.name == ENGLISH_MODEL and not is_english(_sampled_texts(column))


def listed_encoders(encoders: Encoders) -> tuple[str, ...]:
    given = [encoders] if isinstance(encoders, str | os.PathLike) else encoders or ()
    return tuple(map(str, given))


def named_models(encoders: Encoders) -> dict[str, Checkpoint]:
    """Find the models that the user names, by what they read."""
    found: dict[str, Checkpoint] = {}
    for checkpoint in (Checkpoint.find(name) for name in listed_encoders(encoders) if name != "auto"):
        if found.setdefault(kind := checkpoint.reads(), checkpoint) != checkpoint:
            raise InputError(
                f"{found[kind].name} and {checkpoint.name} both encode {kind}. Give one of them."
            )
    return found


def image_model(encoders: Encoders) -> Checkpoint:
    return named_models(encoders).get(IMAGES) or Checkpoint.find(IMAGE_MODEL)


def plan_encoded(
    columns: Mapping[str, Mapping[str, list[pd.Series]]],
    encoders: Encoders,
    unseen: Sequence[pd.DataFrame],
    *,
    beside_others: bool,
    has_target: bool,
) -> tuple[EncodedColumn, ...]:
    """Choose a model for the columns of each kind, each given as it is in every table.

    Images are always encoded, and text only if `encoders` has "auto" or a model of text.
    """
    models = named_models(encoders)
    for kind, checkpoint in models.items():
        if not columns[kind]:
            raise InputError(
                f"The encoder {checkpoint.name} reads {kind}, but no column holds any. "
                f"Say which does, with {'--image' if kind == IMAGES else '--text'}."
            )
    if columns[IMAGES]:
        models[IMAGES] = image_model(encoders)
    if columns[TEXTS] and TEXTS not in models and "auto" in listed_encoders(encoders):
        parts = [part for parts in columns[TEXTS].values() for part in parts]
        for frame in unseen:
            parts += [frame.iloc[:, at] for at in match_names(list(columns[TEXTS]), frame.columns).values()]
        # A target that is yet to come may be in any language.
        models[TEXTS] = Checkpoint.find(
            text_model_for(map(_sampled_texts, parts)) if has_target else MULTILINGUAL_MODEL
        )
    return tuple(
        _fitted(EncodedColumn(name, kind, models[kind], 0), parts, beside_others)
        for kind in columns
        if kind in models
        for name, parts in columns[kind].items()
    )


def _fitted(column: EncodedColumn, parts: list[pd.Series], beside_others: bool) -> EncodedColumn:
    step = sum(map(len, parts)) // _ROWS_FOR_AXES + 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*images cannot be read")  # Reading the rows will name them.
        rows = column(pd.concat([part.iloc[::step].astype(object) for part in parts]))
    if not rows.size:
        raise InputError(f"Column {quoted(column.name)} names no image that can be read. Check the paths.")
    if not beside_others:
        return replace(column, width=rows.shape[1])
    rows = rows[~np.isnan(rows[:, 0])]
    axes = principal_axes(rows, max(1, min(COMPONENTS, len(rows) // _ROWS_A_COMPONENT)))[1]
    return replace(column, width=axes.shape[1], axes=axes.astype(np.float32))


def with_encoders_at(columns: Sequence[EncodedColumn], places: Encoders) -> tuple[EncodedColumn, ...]:
    """Return the columns with their models taken from `places`, which must hold the same weights."""
    moved = list(columns)
    for kind, found in named_models(places).items():
        if not any(each.kind == kind for each in columns):
            raise InputError(f"The model was fitted without an encoder of {kind}. Leave out --encoder.")
        moved = [
            replace(each, checkpoint=each.checkpoint.moved_to(found)) if each.kind == kind else each
            for each in moved
        ]
    return tuple(moved)


def _sampled_texts(column: pd.Series) -> Any:
    return as_text(column.iloc[:: len(column) // _ROWS_FOR_AXES + 1]).to_pylist()
