"""Kernels on a sample, and ridge regression where each row's score from a fit without that row comes free."""

from __future__ import annotations

from functools import reduce

import numpy as np

from domainbridge.numerics.arrays import Array, squared_lengths
from domainbridge.numerics.spectral import inverse_root

_RIDGE = 2e-3  # times the number of rows


def distances_from(gram: Array, columns: Array | slice = slice(None)) -> Array:
    """Squared distances from every row to some, from their inner products."""
    lengths = gram.diagonal()
    distances = gram[:, columns] * -2
    distances += lengths[:, None]
    distances += lengths[columns]
    return np.maximum(distances, 0, out=distances)


def mixed_kernel(gram: Array, columns: Array | slice = slice(None)) -> Array:
    """A Gaussian kernel for curved boundaries, a linear one to reach past the sample, and a constant."""
    kernel = distances_from(gram, columns)
    kernel /= -max(float(np.median(gram.diagonal())), 0.025)
    np.exp(kernel, out=kernel)
    kernel += 0.5 * gram[:, columns]
    kernel += 1
    return kernel


def similarities(gram: Array, reaches: tuple[float, ...]) -> Array:
    """The mean of Gaussian kernels, from inner products. A reach is the share of pairs within a kernel's width."""
    distances = distances_from(gram)
    widths = np.maximum(np.quantile(distances[::5], reaches), 1e-3).tolist()
    return reduce(np.add, (np.exp(distances / -width) for width in widths)) / len(widths)


class LeaveOneOut:
    """Kernel ridge regression, factored once for any goals."""

    def __init__(self, kernel: Array, weights: Array | float = 1.0) -> None:
        system = kernel.copy()
        system[np.diag_indices_from(system)] += _RIDGE * max(len(kernel), 250) / weights
        self._root = inverse_root(system)
        self._diagonal = squared_lengths(self._root)[:, None]

    def __call__(self, goals: Array) -> tuple[Array, Array]:
        """The coefficients, and each row's scores from a fit without it."""
        coefficients = self._root @ (self._root.T @ goals)
        return coefficients, goals - coefficients / self._diagonal
