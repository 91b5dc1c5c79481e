"""Saving and loading a fitted model: a zip of NumPy arrays with a JSON header, and no pickle."""

from __future__ import annotations

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.methods.catalogue import find_method
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import chain
from domainbridge.steps.columns import Densify, FillMissing, OneHot, SparseColumns
from domainbridge.store.atomic import atomic_path
from domainbridge.store.migrations import MIGRATIONS
from domainbridge.store.parts import Encoder, decode, own_method

FORMAT = "domainbridge model"
VERSION = 2
#: The most that a file may expand to, and its header.
MOST_BYTES, MOST_HEADER_BYTES = 2 * 2**30, 128 * 2**20

#: What prediction and monitoring need: each name in the file, and the estimator's attribute.
_MODEL = {
    "outcome": "outcome_",
    "intakes": "intakes_",
    "numbered": "numbered_",
    "features": "features_",
    "heads": "heads_",
    "digest": "digest_",
    "novelty": "novelty_",
}
_SOLVER_RESULTS = ("n_iter_", "stop_reason_", "history_")


def save(model: Adapter, path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Write a fitted model to `path`, atomically.

    Returns phrases that name what the file holds of your data beyond statistics and column and class
    names, such as "a vocabulary" or "scaled or projected training rows".
    """
    check_is_fitted(model)
    if (entry := own_method(model)) is None:
        raise InputError(f"only domainbridge's own methods can be saved, not {type(model).__qualname__}")
    _refuse_raw_rows(model)
    writer = Encoder()
    results = [name for name in (*_SOLVER_RESULTS, *model._saved) if hasattr(model, name)]
    state = {name: writer.encode(getattr(model, attribute)) for name, attribute in _MODEL.items()}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": entry.name,
        "parameters": {name: writer.encode(value) for name, value in model.get_params(deep=False).items()},
        "state": state | {"results": {name: writer.encode(getattr(model, name)) for name in results}},
    }
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **writer.arrays}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        _check_size(path, sum(array.nbytes + 128 for array in arrays.values()), arrays["header"].nbytes + 128)
        np.savez(file, **arrays)
    return tuple(writer.holds)


def load(path: str | os.PathLike[str]) -> Any:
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


def _refuse_raw_rows(model: Adapter) -> None:
    if getattr(getattr(model, "source_fit_", None), "is_tiny", False):
        raise InputError(
            "this model was fitted on fewer than 10 different rows, which could be worked back from its file; "
            "fit it on more, or keep the rows and fit again when needed"
        )
    for key in model.features_:
        steps = chain(model.row_map(key)).steps
        first = next(
            step for step in steps if not isinstance(step, Densify | OneHot | FillMissing | SparseColumns)
        )
        if any("rows" in phrase for phrase in getattr(first, "holds", ())) and model.preprocess is None:
            raise InputError(
                "with preprocess=None this model keeps training rows exactly as given, and a model file never "
                "holds raw rows; use preprocess='auto', or a linear classifier and kernel"
            )


def _read_model(archive: zipfile.ZipFile, path: Any) -> Adapter:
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
    for version in range(header["version"], VERSION):
        header = MIGRATIONS[version](header)
    method = find_method(header["method"]).load()
    model = method(**{name: decode(value, array) for name, value in header["parameters"].items()})
    for name, attribute in _MODEL.items():
        setattr(model, attribute, decode(header["state"][name], array))
    for name in header["state"]["results"].keys() & {*_SOLVER_RESULTS, *method._saved}:
        setattr(model, name, decode(header["state"]["results"][name], array))
    _check_parts_fit(model)
    return model


def _check_parts_fit(model: Adapter) -> None:
    """Predict one empty row, so that an inconsistent file fails here and not in the middle of a job."""
    for key in model.features_:
        if model.row_map(key)(model.intakes_[key < 0].empty_row()).shape != (1, model.outcome_.width):
            raise ValueError("its head and its outcome disagree")
