"""Pretrained encoders as scikit-learn transformers."""

from __future__ import annotations

import os
import warnings
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from domainbridge.encode.pretrained import context
from domainbridge.encode.pretrained.checkpoint import IMAGES, TEXTS, Checkpoint
from domainbridge.encode.pretrained.defaults import (
    ENGLISH_MODEL,
    IMAGE_MODEL,
    MULTILINGUAL_MODEL,
    is_english,
    text_model_for,
)
from domainbridge.encode.pretrained.embedding import Embedding, describe_faults, embed
from domainbridge.encode.pretrained.image_cells import image_of
from domainbridge.errors import InputError
from domainbridge.wording import quoted


@dataclass(eq=False, repr=False)
class _Encoder(TransformerMixin, BaseEstimator):
    model: str | os.PathLike[str] = "auto"
    _: KW_ONLY
    revision: str | None = None
    device: str = "cpu"
    precision: str = "auto"

    _kind: ClassVar[str]

    def _item(self, cell: Any) -> Any:
        raise NotImplementedError

    def _default_model(self, items: list[Any]) -> str:
        raise NotImplementedError

    def fit(self, X: Any = (), y: Any = None) -> Self:
        """Find the model, and download it if need be. Nothing is learned from `X`."""
        model = self._default_model(self._items(X)) if self.model == "auto" else self.model
        self.checkpoint_ = Checkpoint.find(model, self.revision)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        width, name = self._embed([]).rows.shape[1], type(self).__name__.lower()
        return np.array([f"{name}{at}" for at in range(width)], dtype=object)

    def _items(self, X: Any) -> list[Any]:
        if isinstance(X, str | bytes | os.PathLike | Image.Image):
            raise InputError(f"give a list of {self._kind}, not a single {type(X).__name__}")
        if len(shape := getattr(X, "shape", ())) > 1:
            if shape[1:] != (1,):
                raise InputError(f"give a list or one column of {self._kind}; got the shape {shape}")
            X = np.asarray(X)[:, 0]
        return [self._item(cell) for cell in (X.to_pylist() if hasattr(X, "to_pylist") else X)]

    def _embed(self, items: list[Any]) -> Embedding:
        if self.precision not in ("auto", "float32"):
            raise InputError(f'precision must be "auto" or "float32"; got {self.precision!r}')
        if not hasattr(self, "checkpoint_"):
            self.fit(items)
        if not items:  # Only a row tells the width.
            return Embedding(
                self._embed(["" if self._kind == TEXTS else Image.new("L", (8, 8))]).rows[:0], {}
            )
        with context.encoding(device=self.device):
            return embed(self._kind, self.checkpoint_, items, exact=self.precision == "float32")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


@dataclass(eq=False, repr=False)
class ImageEncoder(_Encoder):
    """Turn paths or PIL images into the features of a pretrained model, as rows of unit length.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder. "auto" is ``facebook/dinov2-small``.
    revision : str, optional
        A branch, tag or commit on the hub.
    device : str
        A PyTorch device, such as "cuda".
    precision : "auto" or "float32"
        "auto" multiplies in bfloat16 on a CPU that has it, if the model's features stay the same.
    unreadable : "raise" or "nan"
        Whether a missing or damaged image is an error, or gets a warning and a row of NaN.

    Attributes
    ----------
    checkpoint_ : the model's ``name``, ``revision`` and ``sha256``.
    """

    _: KW_ONLY
    unreadable: str = "raise"

    _kind: ClassVar[str] = IMAGES

    def _item(self, cell: Any) -> Path | Image.Image | None:
        if not isinstance(cell, str | os.PathLike | Image.Image) and pd.isna(cell) is not True:
            raise InputError(f"an image must be a path or a PIL image; got {quoted(cell)}")
        return image_of(cell)

    def _default_model(self, items: list[Any]) -> str:
        return IMAGE_MODEL

    def transform(self, X: Any) -> np.ndarray:
        """Return a float32 row for each image. It fits itself first, if need be."""
        if self.unreadable not in ("raise", "nan"):
            raise InputError(f'unreadable must be "raise" or "nan"; got {self.unreadable!r}')
        embedding = self._embed(images := self._items(X))
        if embedding.faults:
            message = describe_faults(embedding.faults, images)
            if self.unreadable == "raise" or not embedding.rows.size:
                raise InputError(f'{message}. Remove them, or set unreadable="nan".')
            warnings.warn(message, stacklevel=2)
        return embedding.rows


@dataclass(eq=False, repr=False)
class TextEncoder(_Encoder):
    """Turn strings into the features of a pretrained model, as rows of unit length.

    A missing text counts as an empty one, and a long one is cut at the model's limit.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder. "auto" takes an English or a multilingual model, by the
        texts that `fit` is given, so give it those of both domains.
    revision : str, optional
        A branch, tag or commit on the hub.
    device : str
        A PyTorch device, such as "cuda".
    precision : "auto" or "float32"
        "auto" multiplies in bfloat16 on a CPU that has it, if the model's features stay the same.

    Attributes
    ----------
    checkpoint_ : the model's ``name``, ``revision`` and ``sha256``.
    """

    _kind: ClassVar[str] = TEXTS

    def _item(self, cell: Any) -> str:
        if not pd.api.types.is_scalar(cell) or isinstance(cell, bytes):
            raise InputError(f"a text must be a string; got {quoted(cell)}")
        return "" if pd.isna(cell) else str(cell).encode(errors="replace").decode()

    def _default_model(self, items: list[Any]) -> str:
        # With nothing to judge by, only the multilingual model is safe.
        return text_model_for([items]) if items else MULTILINGUAL_MODEL

    def transform(self, X: Any) -> np.ndarray:
        """Return a float32 row for each text. It fits itself first, if need be."""
        rows = self._embed(texts := self._items(X)).rows
        if self.model == "auto" and self.checkpoint_.name == ENGLISH_MODEL and not is_english(texts):
            warnings.warn(
                "TextEncoder chose an English model for the texts that it was fitted on, but these are in "
                "another language. Fit it on the texts of both domains.",
                stacklevel=2,
            )
        return rows
