"""Saving and loading a fitted model: a zip of NumPy arrays with a JSON header, and no pickle."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from domainbridge.errors import InputError
from domainbridge.io.atomic import atomic_path
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.catalogue import find_method
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import chain
from domainbridge.numerics.saveable import SAVEABLE
from domainbridge.prepare.steps import Densify, FillMissing, SparseColumns

FORMAT = "domainbridge model"
VERSION = 1
#: The most that a file may expand to, and its header.
MOST_BYTES, MOST_HEADER_BYTES = 2 * 2**30, 128 * 2**20

_NEEDED = ("classes_", "source_intake_", "intake_", "numbered_", "features_", "heads_")
_OPTIONAL = ("n_iter_", "stop_reason_", "history_", "file_layout_")


def save(model: DomainAdapter, path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Write a fitted model to `path`, atomically.

    Returns phrases that name what the file holds of your data beyond statistics and column and class
    names, such as "a vocabulary" or "scaled or projected training rows".
    """
    check_is_fitted(model)
    if find_method(type(model).__name__).load() is not type(model):
        raise InputError(f"only domainbridge's own methods can be saved, not {type(model).__qualname__}")
    _refuse_raw_rows(model)
    writer = _Writer()
    names = [name for name in (*_NEEDED, *_OPTIONAL, *model._saved) if hasattr(model, name)]
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": type(model).__name__,
        "parameters": {name: writer.encode(value) for name, value in model.get_params(deep=False).items()},
        "state": {name: writer.encode(getattr(model, name)) for name in names},
    }
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **writer.arrays}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        _check_size(path, sum(array.nbytes + 128 for array in arrays.values()), arrays["header"].nbytes + 128)
        np.savez(file, **arrays)
    return tuple(writer.holds)


def load(path: str | os.PathLike[str]) -> DomainAdapter:
    """Read a model that `save` wrote. Only types on a closed list are built, so no code in the file runs."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read the model file {path}: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _read_model(archive, path)
    except InputError:
        raise
    except Exception as error:  # zipfile, NumPy, json and each row map fail in their own ways
        raise InputError(
            f"{path} is damaged, or is not a domainbridge model file ({type(error).__name__}: {error}); "
            "save the model again"
        ) from error


def _check_size(path: Any, total: int, header: int) -> None:
    if total > MOST_BYTES or header > MOST_HEADER_BYTES:
        raise InputError(
            f"the model {path} expands past the limit of {MOST_BYTES >> 30} GiB, "
            f"or {MOST_HEADER_BYTES >> 20} MiB for its header"
        )


def _refuse_raw_rows(model: DomainAdapter) -> None:
    for key in model.features_:
        steps = chain(model._steps(key)).steps
        first = next(step for step in steps if not isinstance(step, Densify | FillMissing | SparseColumns))
        if any("rows" in phrase for phrase in getattr(first, "holds", ())) and model.preprocess is None:
            raise InputError(
                "with preprocess=None this model keeps training rows exactly as given, and a model file never "
                "holds raw rows; use preprocess='auto', or a linear classifier and kernel"
            )


class _Writer:
    """Turns fitted state into JSON, setting its arrays aside."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.holds: dict[str, None] = {}
        self._names: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
            return {"texts": self.encode(value.tolist()), "objects": value.dtype.kind == "O"}
        if isinstance(value, np.ndarray):
            name = self._names.setdefault(id(value), f"array{len(self._names)}")
            self.arrays[name] = value
            return {"array": name}
        if sparse.issparse(value):
            return {"csr": self.encode([value.data, value.indices, value.indptr, value.shape])}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, Mapping | pd.Series):
            pairs = dict(value)
            return {"keys": self.encode(list(pairs)), "values": self.encode(list(pairs.values()))}
        return self._encode_part(value)

    def _encode_part(self, part: Any) -> Any:
        name = type(part).__name__
        if not is_dataclass(part) or SAVEABLE.get(name) is not type(part):
            raise InputError(
                f"a model that holds a {name} cannot be saved, because loading it could run code; "
                "use plain parameter values and a classifier given by name, such as classifier='logistic'"
            )
        self.holds.update(dict.fromkeys(getattr(part, "holds", ())))
        given = {field.name: self.encode(getattr(part, field.name)) for field in fields(part) if field.init}
        return {"part": name, "fields": given}


def _read_model(archive: zipfile.ZipFile, path: Any) -> DomainAdapter:
    total = sum(member.file_size for member in archive.infolist())
    _check_size(path, total, archive.getinfo("header.npy").file_size)
    arrays: dict[str, Array] = {}

    def array(name: str) -> Array:
        if name not in arrays:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reading to the end also checks the member's checksum
                    raise ValueError(f"{name} is longer than its shape")
        return arrays[name]

    header = json.loads(array("header").tobytes())
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("unknown format")
    if header["version"] > VERSION:
        raise InputError(
            f"{path} was saved by a newer domainbridge (format {header['version']}; this one reads up to "
            f"{VERSION}); upgrade domainbridge"
        )
    method = find_method(header["method"]).load()
    model = method(**{name: _decode(value, array) for name, value in header["parameters"].items()})
    state = header["state"]
    for name in (*_NEEDED, *(name for name in (*_OPTIONAL, *method._saved) if name in state)):
        setattr(model, name, _decode(state[name], array))
    _check_parts_fit(model)
    return model


def _decode(value: Any, array: Any) -> Any:
    match value:
        case list():
            return [_decode(item, array) for item in value]
        case {"array": name}:
            return array(name)
        case {"texts": texts, "objects": objects}:
            return np.array(texts, dtype=object if objects else str)
        case {"csr": parts}:
            *contents, shape = _decode(parts, array)
            matrix = sparse.csr_array(tuple(contents), shape=shape)
            matrix.check_format(full_check=True)
            return matrix
        case {"tuple": items}:
            return tuple(_decode(items, array))
        case {"keys": keys, "values": values}:
            return dict(zip(_decode(keys, array), _decode(values, array), strict=True))
        case {"part": name, "fields": given}:
            return SAVEABLE[name](**{field: _decode(item, array) for field, item in given.items()})
        case dict():
            raise ValueError(f"unknown entry {list(value)}")
    return value


def _check_parts_fit(model: DomainAdapter) -> None:
    """Classify one empty row, so that an inconsistent file fails here and not in the middle of a job."""
    for key in model.features_:
        if model._steps(key)(model._intake(key).empty_row()).shape != (1, len(model.classes_)):
            raise ValueError("its classifier and its classes disagree")
