"""Eigenvectors and functions of small matrices, and principal axes of tall or wide ones."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg, sparse

from domainbridge.numerics.arrays import Array, Rows, namespace, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.moments import gram_product, mean_row
from domainbridge.numerics.selection import gather_rows
from domainbridge.numerics.summaries import moments

#: Eigenvalues below this share of the largest are rounding error of float32 products.
RANK_TOLERANCE = 1e-7


def fix_signs(vectors: Array) -> Array:
    """Make each column's largest entry positive, so that results repeat across machines."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.where(largest < 0, -1, 1).astype(vectors.dtype)


def descending_eigh(matrix: Array, count: int | None = None) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of a symmetric matrix, and their vectors as columns."""
    size = len(matrix)
    count = size if count is None else min(count, size)
    if 6 * count < size:
        values, vectors = linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
        # The partial solver can return too few vectors when eigenvalues are tied at the cut.
        if len(values) == count:
            return values[::-1], fix_signs(vectors[:, ::-1])
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], fix_signs(vectors[:, ::-1][:, :count])


def significant_eigh(matrix: Array, count: int | None = None) -> tuple[Array, Array]:
    """As `descending_eigh`, cut at the rank. One pair is kept even of a zero matrix."""
    values, vectors = descending_eigh(matrix, count)
    rank = max(1, int((values > RANK_TOLERANCE * values[0]).sum()))
    return np.maximum(values[:rank], np.finfo(np.float32).tiny), vectors[:, :rank]


def matrix_power(matrix: Array, power: float) -> Array:
    """A power of a positive semi-definite matrix; its null space stays null."""
    values, vectors = significant_eigh(matrix)
    return (vectors * values**power) @ vectors.T


def inverse_root(matrix: Array) -> Array:
    """A triangular W such that ``W @ W.T`` is the inverse of a positive definite matrix."""
    # NumPy's Cholesky would work on float32 in double precision.
    upper = linalg.cholesky(matrix, check_finite=False)
    return linalg.get_lapack_funcs("trtri", (upper,))(upper, lower=False, overwrite_c=True)[0]


def polar(matrix: Any) -> Any:
    """The nearest matrix with orthonormal columns."""
    left, _, right = namespace(matrix).linalg.svd(matrix, full_matrices=False)
    return left @ right


def _orthonormal(columns: Array) -> Array:
    values, vectors = significant_eigh(columns.T @ columns)
    return columns @ (vectors / np.sqrt(values))


def centred_products(rows: Rows, mean: Array) -> Array:
    """The inner products of dense or CSR rows about `mean`."""
    along_mean = rows @ mean
    return to_numpy(rows @ rows.T) - along_mean - along_mean[:, None] + mean @ mean


def principal_axes(rows: Rows, count: int, *, seed: int = 0) -> tuple[Array, Array]:
    """The mean row and at most `count` leading axes of the centred rows, as columns.

    Exact where either side is at most `WIDE`, and by a randomised range finder otherwise.
    """
    length, width = rows.shape
    if width <= min(length, WIDE) and not sparse.issparse(rows):
        both = moments(rows)
        return both.mean, significant_eigh(both.scatter, count)[1]
    mean = mean_row(rows)
    # A range finder for half of all axes would solve three eigenproblems of nearly this size.
    if length <= max(WIDE, 2 * count):
        host = gather_rows(rows).astype(np.float64)
        values, vectors = significant_eigh(centred_products(host, mean), count)
        return mean, (host.T @ vectors - np.outer(mean, vectors.sum(axis=0))) / np.sqrt(values)

    def scatter_times(basis: Array) -> Array:
        return gram_product(rows, basis) - length * np.outer(mean, mean @ basis)

    basis = np.random.default_rng(seed).standard_normal((width, min(count + 10, width)))
    for _ in range(2):
        basis = _orthonormal(scatter_times(basis))
    return mean, basis @ significant_eigh(basis.T @ scatter_times(basis), count)[1]
