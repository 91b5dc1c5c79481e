"""Explicit features for the Gaussian kernel, so that a kernel method is its linear form on other rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, namespace
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import Chain, Linear, chain
from domainbridge.numerics.neighbours import squared_distances
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import gather_rows, sample_indices, sample_rows
from domainbridge.numerics.spectral import significant_eigh

_WIDTH_ROWS = 500


@saveable("gaussian_kernel", "landmarks", "gamma")
class GaussianKernel:
    """``exp(-gamma * squared distance)`` to each landmark. Map a table with ``width=len(landmarks)``."""

    landmarks: Rows
    gamma: float

    holds: ClassVar = ("scaled or projected training rows",)

    def __call__(self, rows: Rows) -> Rows:
        exponents = squared_distances(rows, self.landmarks)
        exponents *= -float(self.gamma)
        return namespace(exponents).exp(exponents)


@saveable("radial_basis", "centres", "gamma")
class RadialBasis(GaussianKernel):
    """A Gaussian kernel whose landmarks are means of many rows."""

    holds: ClassVar[Any] = ()


def landmark_indices(counts: Sequence[int], most: int, seed: int = 0) -> list[Array]:
    """Row numbers in each table: all, or about `most` in the tables' shares and at least one of each."""
    return [sample_indices(count, max(1, most * count // sum(counts)), seed) for count in counts]


def draw_landmarks(tables: Sequence[Rows], most: int, seed: int = 0) -> Rows:
    """The rows that `landmark_indices` picks, stacked in main memory."""
    chosen = landmark_indices([table.shape[0] for table in tables], most, seed)
    return stack_rows([gather_rows(table, rows) for table, rows in zip(tables, chosen, strict=True)])


def median_gamma(rows: Rows) -> float:
    """One over the median squared distance between different rows: a kernel width for any scale."""
    sample = sample_rows(rows, _WIDTH_ROWS).astype(np.float64)
    distances = squared_distances(sample, sample)
    apart = np.sort(
        distances[np.tri(len(distances), k=-1, dtype=bool) & (distances > 1e-9 * distances.max())]
    )
    return 2 / float(apart[len(apart) // 2] + apart[(len(apart) - 1) // 2]) if len(apart) else 1.0


def gaussian_kernel(landmarks: Rows, gamma: float | str = "auto") -> GaussianKernel:
    """Kernel values as features, for a penalty on dual coefficients. "auto" is `median_gamma`."""
    return GaussianKernel(landmarks, median_gamma(landmarks) if gamma == "auto" else float(gamma))


def nystrom_features(landmarks: Rows, gamma: float | str = "auto") -> Chain:
    """Features whose inner products are the kernel (exact at the landmarks), for a penalty on the RKHS norm."""
    kernel = gaussian_kernel(landmarks, gamma)
    values, vectors = significant_eigh(kernel(landmarks.astype(np.float64)))
    return chain(kernel, Linear(vectors / np.sqrt(values)))
