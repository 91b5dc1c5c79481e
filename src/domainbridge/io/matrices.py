"""MATLAB and NumPy files, which hold a matrix and its labels among other variables."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.encode.names import nearest_hint
from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table
from domainbridge.wording import quoted

_COMPRESSED_PARTS = ("data", "indices", "indptr", "shape")
# How SciPy returns an object that it cannot decode, before and since its version 1.18.
_OBJECT_FIELDS = ({"s0", "s1", "s2", "arr"}, {"_TypeSystem"})
_HANDLE_MARK = 0xDD000000
_SPARSE_PARTS = {*_COMPRESSED_PARTS, "format", "row", "col", "coords", "offsets", "_is_array"}


@dataclass(frozen=True)
class _Unreadable:
    """A variable that is an error only if it is needed. `why` completes a sentence about it."""

    why: str


_MATLAB_OBJECT = _Unreadable(
    "is a MATLAB object, such as a table, string or categorical. Save it as a matrix or a cell array (cellstr)"
)
_PICKLED = _Unreadable(
    "holds Python objects, and to load them could run code. Save it as numbers or strings, as in y.astype(str)"
)


def read_mat(request: Request) -> Iterator[Table]:
    """Yield the matrix and labels of a MATLAB file, version 4 to 7.3."""
    import pymatreader

    wanted = [name.partition(".")[0] for name in _picked(request)]
    with warnings.catch_warnings(action="ignore"):  # About objects, which get a message if they matter.
        content = pymatreader.read_mat(request.path, variable_names=wanted or None)
        if not content.keys() >= set(wanted):
            content = pymatreader.read_mat(request.path)  # For the names to suggest.
    yield _from_variables(dict(_matlab_variables(content)), request)


def _matlab_variables(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if _is_object(value):
            yield prefix + name, _MATLAB_OBJECT
        elif isinstance(value, dict):
            yield from _matlab_variables(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, _cell_array(value) if isinstance(value, list) else value


def _is_object(value: Any) -> bool:
    if isinstance(value, np.ndarray):  # In version 7.3 an object is stored as its handle.
        return value.dtype == np.uint32 and value.ndim == 1 and _HANDLE_MARK in value[:1]
    return value is None or (isinstance(value, dict) and any(map(set(value).issuperset, _OBJECT_FIELDS)))


def _cell_array(cells: list[Any]) -> Any:
    """Return a cell array of single values, in which an empty cell is a missing one."""
    values = [None if isinstance(cell, np.ndarray) and not cell.size else cell for cell in cells]
    if all(cell is None or np.isscalar(cell) for cell in values):
        return np.array(values, dtype=object)
    return _Unreadable("is a cell array of arrays. Save one of them as a variable of its own")


def read_numpy(request: Request) -> Iterator[Table]:
    """Yield the matrix and labels of an .npz file, or the matrix of an .npy file. Nothing is unpickled."""
    with request.path.open("rb") as file:
        if file.read(2) not in (b"PK", b"\x93N"):
            raise ValueError("it has no NumPy header")
        file.seek(0)
        content = _unless_pickled(np.load, file, allow_pickle=False)
        variables = _archived(content, request) if isinstance(content, Mapping) else {"X": content}
    records = [each for each in variables.values() if isinstance(each, np.ndarray) and each.dtype.names]
    if len(records) == len(variables) == 1:
        yield Table(
            request.name, pd.DataFrame({name: _as_array(records[0][name]) for name in records[0].dtype.names})
        )
    else:
        yield _from_variables(variables, request)


def _unless_pickled(load: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return load(*arguments, **options)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return _PICKLED


def _archived(content: Any, request: Request) -> dict[str, Any]:
    names, variables = list(content), {}
    if {"format", "data", "shape"} <= set(names):
        variables["X"] = sparse.load_npz(request.path)
    elif set(_COMPRESSED_PARTS) <= set(names):
        data, indices, pointers, shape = (content[part] for part in _COMPRESSED_PARTS)
        variables["X"] = sparse.csr_array((data, indices, pointers), shape=tuple(shape))
    if variables:
        names = [name for name in names if name not in _SPARSE_PARTS]
    if (picked := set(_picked(request))) and picked <= {*names, *variables}:
        names = [name for name in names if name in picked]
    return variables | {name: _unless_pickled(content.get, name) for name in names}


def _picked(request: Request) -> list[str]:
    return [name.strip() for name in request.pick.split(",") if name.strip()]


def _from_variables(variables: dict[str, Any], request: Request) -> Table:
    arrays = {name: _as_array(value) for name, value in variables.items()}
    names = _picked(request) or _only_choice(arrays, request, variables)
    for name in names:
        if name not in arrays:
            hint = nearest_hint(name, arrays, "It has {}.")
            raise InputError(f"{request.path} has no variable {quoted(name)}. {hint}")
        if isinstance(variables[name], _Unreadable):
            raise InputError(f"{request.path}: {quoted(name)} {variables[name].why}.")
    matrix, labels = arrays[names[0]], arrays[names[1]] if len(names) > 1 else None
    if matrix.ndim == 1:
        matrix = matrix[None, :] if labels is None or labels.size == 1 else matrix[:, None]
    if (
        len(names) > 2
        or matrix.ndim != 2
        or matrix.dtype.kind not in "biuf"
        or (labels is not None and labels.ndim > 1)
    ):
        raise InputError(
            f"{request.name}: pick a matrix of real numbers, then a vector of labels, as in FILE:X,y. These are "
            f"{_described({name: arrays[name] for name in names})}."
        )
    if labels is None:
        across = matrix.shape[1] != request.width == matrix.shape[0]
    elif labels.size in matrix.shape:
        across, labels = matrix.shape[0] != labels.size, labels.reshape(-1)
    else:
        raise InputError(
            f"{request.name}: {quoted(names[1])} has {labels.size:,} labels, but {quoted(names[0])} is "
            f"{matrix.shape[0]:,} by {matrix.shape[1]:,}. Pick the pair that belong together, as in FILE:X,y."
        )
    matrix = matrix.T if across else matrix
    return Table(
        request.name, sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix, labels, named=False
    )


def _as_array(value: Any) -> Any:
    if sparse.issparse(value):
        if hasattr(value, "check_format"):  # The other formats check their indices when they are built.
            value.check_format(full_check=True)
        return value.toarray().ravel() if 1 in value.shape else value
    array = np.asarray(value)
    array = np.strings.decode(array, errors="backslashreplace") if array.dtype.kind == "S" else array
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.reshape(-1) if array.ndim == 2 and 1 in array.shape else array


def _only_choice(arrays: dict[str, Any], request: Request, variables: dict[str, Any]) -> list[str]:
    """Return the names of the file's one matrix and of its labels, or ask the user to pick."""
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    lines = [name for name, array in arrays.items() if array.size > 1 and array.dtype.kind in "biuf"]
    if not matrices and len(lines) == 1 and request.width in (1, arrays[lines[0]].size):
        return lines  # A batch of one row, or of one column.
    unreadable = [name for name, value in variables.items() if isinstance(value, _Unreadable)]
    if len(matrices) == 1:
        shape = arrays[matrices[0]].shape
        vectors = [name for name, array in arrays.items() if array.ndim == 1]
        # A vector as long as a row is more likely the columns' names, unless nothing else fits.
        fitting = [name for name in vectors if len(arrays[name]) == shape[0]] or [
            name for name in vectors if len(arrays[name]) == shape[1] != request.width
        ]
        is_source = request.width is None
        if len(fitting) == 1 or not (fitting or (is_source and (vectors or unreadable))):
            return matrices + fitting
    if unreadable and len(matrices) < 2 and not (matrices and fitting):
        return unreadable[:1]  # Perhaps the very thing that is missing, so its fault is the one to report.
    raise InputError(
        f"{request.name} does not hold just one matrix and one vector of labels: it has {_described(arrays)}. "
        f"Pick them after a colon, as in {request.path.name}:FEATURES,LABELS."
    )


def _described(arrays: dict[str, Any]) -> str:
    shapes = {name: " x ".join(map(str, array.shape)) or "1" for name, array in list(arrays.items())[:12]}
    return ", ".join(f"{name} ({shape})" for name, shape in shapes.items()) or "nothing"
