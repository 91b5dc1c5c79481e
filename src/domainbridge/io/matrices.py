"""Formats that hold a matrix and its labels: svmlight, MATLAB and NumPy files."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.encode.names import nearest_hint
from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table
from domainbridge.io.text import open_text
from domainbridge.wording import quoted

BLOCK_CHARACTERS = 1 << 24
MAX_SVMLIGHT_INDEX = 1 << 25
_CSR_PARTS = ("data", "indices", "indptr", "shape")
_NO_LABEL = re.compile(r"^[ \t]*(?:\?(?=\s)|(?=\d+:))", re.MULTILINE)


def read_svmlight(request: Request) -> Iterator[Table]:
    """Yield runs of rows in which column i holds the file's index i, whether it counts from 0 or 1."""
    from sklearn.datasets import load_svmlight_file

    with open_text(request) as text:
        while block := text.read(BLOCK_CHARACTERS) + text.readline():
            rows, labels = load_svmlight_file(
                io.BytesIO(_NO_LABEL.sub("nan ", block).encode()), zero_based=True
            )
            if rows.shape[1] > MAX_SVMLIGHT_INDEX + 1:
                raise InputError(
                    f"{request.name} uses the feature index {rows.shape[1] - 1:,}; the limit is "
                    f"{MAX_SVMLIGHT_INDEX:,}. Number the features without gaps, or hash them to fewer."
                )
            yield Table(request.name, sparse.csr_array(rows), labels, named=False, indexed=True)


def read_mat(request: Request) -> Iterator[Table]:
    """Yield the matrix and labels of a MATLAB file, version 5 or 7.3."""
    import pymatreader

    variables = {
        name: value for name, value in pymatreader.read_mat(request.path).items() if name[:2] != "__"
    }
    yield _from_variables(variables, request)


def read_numpy(request: Request) -> Iterator[Table]:
    """Yield the matrix and labels of an .npz file, or the matrix of an .npy file. Nothing is unpickled."""
    with request.path.open("rb") as file:
        if file.read(2) not in (b"PK", b"\x93N"):
            raise ValueError("it has no NumPy header")
        file.seek(0)
        content = np.load(file, allow_pickle=False)
        if isinstance(content, np.ndarray):
            variables = {"X": content}
        else:
            picked = [name for name in _picked(request) if name in content]
            everything = not picked or "indptr" in content
            variables = {name: content[name] for name in (content if everything else picked)}
    if all(part in variables for part in _CSR_PARTS):
        data, indices, pointers, shape = (variables.pop(part) for part in _CSR_PARTS)
        kind = sparse.csc_array if "csc" in str(variables.pop("format", "")) else sparse.csr_array
        variables["X"] = kind((data, indices, pointers), shape=tuple(shape))
    yield _from_variables(variables, request)


def _picked(request: Request) -> list[str]:
    return [name.strip() for name in request.pick.split(",") if name.strip()]


def _from_variables(variables: dict[str, Any], request: Request) -> Table:
    arrays = {name: _as_array(value) for name, value in variables.items()}
    names = _picked(request) or _only_choice(arrays, request)
    for name in names:
        if name not in arrays:
            hint = nearest_hint(name, arrays, "It has {}.")
            raise InputError(f"{request.path} has no variable {quoted(name)}. {hint}")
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
            f"{request.name}: pick a matrix of real numbers, then a vector of labels, as in FILE:X,y."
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
        if value.format != "coo":  # which checked its indices when it was built
            value.check_format(full_check=True)
        return value.toarray().ravel() if 1 in value.shape else value
    array = np.asarray(
        value, dtype=None if not isinstance(value, list) or all(map(np.isscalar, value)) else object
    )
    array = array.astype(str) if array.dtype.kind == "S" else array
    return array.reshape(-1) if array.ndim == 2 and 1 in array.shape else array


def _only_choice(arrays: dict[str, Any], request: Request) -> list[str]:
    """Return the names of the file's one matrix and of its labels, or ask the user to pick."""
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    if len(matrices) == 1:
        shape = arrays[matrices[0]].shape
        vectors = [name for name, array in arrays.items() if array.ndim == 1]
        # A vector as long as a row is more likely the columns' names, unless nothing else fits.
        fitting = [name for name in vectors if len(arrays[name]) == shape[0]] or [
            name for name in vectors if len(arrays[name]) == shape[1] != request.width
        ]
        if len(fitting) == 1 or not (fitting or (vectors and request.width is None)):
            return matrices + fitting
    shapes = ", ".join(
        f"{name} ({' x '.join(map(str, array.shape)) or 1})" for name, array in list(arrays.items())[:12]
    )
    raise InputError(
        f"{request.name} does not hold just one matrix and one vector of labels: it has {shapes or 'nothing'}. "
        f"Pick them after a colon, as in {request.path.name}:FEATURES,LABELS."
    )
