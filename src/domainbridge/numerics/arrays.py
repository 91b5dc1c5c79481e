"""Moving between NumPy, sparse matrices and other array libraries."""

from __future__ import annotations

from typing import Any, TypeAlias

import array_api_compat
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

#: One row a sample: a NumPy, CSR, PyTorch, CuPy or Dask array.
Rows: TypeAlias = Any
#: A NumPy array in main memory.
Array: TypeAlias = NDArray[Any]


def on_host(rows: Rows) -> bool:
    return isinstance(rows, np.ndarray | np.generic) or sparse.issparse(rows)


def is_lazy(rows: Rows) -> bool:
    return array_api_compat.is_dask_array(rows)


def namespace(rows: Rows) -> Any:
    """The array API functions for `rows`; NumPy's for a sparse matrix."""
    return np if on_host(rows) else array_api_compat.array_namespace(rows)


def to_numpy(values: Any) -> Array:
    """A dense copy or view in main memory."""
    if sparse.issparse(values):
        return values.toarray()
    if array_api_compat.is_torch_array(values):
        return values.detach().cpu().numpy()
    if array_api_compat.is_cupy_array(values):
        return values.get()
    if on_host(values) or is_lazy(values) or not array_api_compat.is_array_api_obj(values):
        return np.asarray(values)
    return np.from_dlpack(values)


def like(values: Any, rows: Rows) -> Any:
    """NumPy `values` beside `rows`: on their device and, if floating, in their precision."""
    values = np.asarray(values)
    floating = values.dtype.kind == "f"
    if on_host(rows):
        return values.astype(rows.dtype, copy=False) if floating else values
    # PyTorch takes neither negative strides nor read-only memory, hence the copy.
    return namespace(rows).asarray(
        values.copy(), dtype=rows.dtype if floating else None, device=array_api_compat.device(rows)
    )


def host_product(rows: Rows, thin: Array) -> Array:
    """``rows @ thin``, computed where the rows are and returned in main memory."""
    return to_numpy(rows @ like(thin, rows))


def as_float32(rows: Rows) -> Rows:
    if on_host(rows):
        return rows.astype(np.float32, copy=False)
    return namespace(rows).astype(rows, namespace(rows).float32, copy=False)


def squared_lengths(rows: Rows) -> Any:
    if sparse.issparse(rows):
        return rows.multiply(rows) @ np.ones(rows.shape[1], rows.dtype)
    if on_host(rows):
        return np.einsum("ij,ij->i", rows, rows)
    return namespace(rows).sum(rows * rows, axis=1)


def scale_rows(rows: Rows, factors: Any) -> Rows:
    if sparse.issparse(rows):
        return with_entries(rows, rows.data * np.repeat(factors, np.diff(rows.indptr)))
    return rows * factors[:, None]


def with_entries(rows: sparse.csr_array, entries: Array) -> sparse.csr_array:
    """The pattern of a CSR matrix with other stored values."""
    return sparse.csr_array((entries, rows.indices, rows.indptr), shape=rows.shape)


def unit_rows(rows: Rows) -> Rows:
    """Rows of length one; a zero row stays zero."""
    xp = namespace(rows)
    lengths = xp.sqrt(squared_lengths(rows))
    return scale_rows(rows, 1 / xp.where(lengths > 0, lengths, xp.ones_like(lengths)))


def one_hot(labels: Any, n_classes: int, rows: Rows) -> Any:
    """Class indicators on the device and in the precision of `rows`; a label of -1 gives a zero row."""
    return namespace(rows).astype(labels[:, None] == like(np.arange(n_classes), rows), rows.dtype)


def indicators(labels: Array, n_classes: int, dtype: DTypeLike = np.float32) -> Array:
    """`one_hot` in main memory."""
    return one_hot(labels, n_classes, np.empty(0, dtype))


def softmax(scores: Rows) -> Rows:
    xp = namespace(scores)
    weights = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True)


def join_columns(left: Rows, right: Rows) -> Rows:
    """Two blocks side by side: CSR if the left one is."""
    if sparse.issparse(left):
        return sparse.hstack([left, sparse.csr_array(right)], format="csr")
    return namespace(left).concat([left, right], axis=1)
