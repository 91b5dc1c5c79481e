"""The label and mean-gap terms of CroDomSc, ``tr(V' E V)``, without the rows-by-rows matrix E."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, on_host
from domainbridge.numerics.chunks import sum_rows


@dataclass(frozen=True)
class Coupling:
    """``E = diag(diagonal) + loads @ diag(strengths) @ loads.T``.

    The columns of `loads` mark each class, then all labelled rows, and the last is the domain contrast.
    """

    diagonal: Array
    loads: sparse.csr_array
    strengths: Array
    #: Bounds on E's eigenvalues.
    lowest: float
    highest: float

    def sums(self, codes: Rows) -> Array:
        """The sums of codes over each class and over all labelled rows, and last the gap between the domains."""
        loads = self.loads.astype(codes.dtype) if on_host(codes) else self.loads.toarray()
        return sum_rows(lambda chunk, loads: loads.T @ chunk, codes, loads)

    def gains(self, parts: list[slice]) -> Array:
        """The strengths under which each part of the rows can descend alone, and the objective still falls.

        A convex term is bounded by Jensen's inequality, with each part's share of the squared loads as its
        weight. A concave term that spans several parts is bounded by its tangent.
        """
        slots, squares = self.loads.indices, self.loads.data**2
        spans = (slice(*self.loads.indptr[[part.start, part.stop]]) for part in parts)
        sizes = np.array([np.bincount(slots[span], squares[span], len(self.strengths)) for span in spans])
        stretch = np.divide(sizes.sum(axis=0), sizes, out=np.zeros_like(sizes), where=sizes > 0)
        return self.strengths * np.where(self.strengths > 0, stretch, stretch == 1)


def domain_contrast(n_source: int, n_target: int) -> tuple[float, float]:
    """The entries, on source rows and on target rows, of the unit vector that subtracts the domains' means."""
    if not n_target:
        return 0.0, 0.0
    total = n_source + n_target
    return (n_target / (total * n_source)) ** 0.5, -((n_source / (total * n_target)) ** 0.5)


def couple(
    labels: Array, n_source: int, *, cohesion: float, alignment: float, printed: bool = False
) -> Coupling:
    """The coupling of stacked rows, the source's first. Unlabelled rows have label -1."""
    count, known = len(labels), np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[known])
    diagonal = np.zeros(count)
    if printed:
        # The paper's Laplacian, with +1 edges inside a class and -1 edges between, over the labelled count.
        diagonal[known] = cohesion * (2 * sizes[labels[known]] / len(known) - 1)
        by_class, overall = np.full(len(sizes), -2 * cohesion / len(known)), cohesion / len(known)
    else:
        # Each code's squared distance to the mean of its class.
        diagonal[known] = cohesion
        by_class, overall = -cohesion / np.maximum(sizes, 1), 0.0
    contrast = np.repeat(domain_contrast(n_source, count - n_source), [n_source, count - n_source])
    rows = np.concatenate([known, known, np.arange(count)])
    columns = np.concatenate([labels[known], np.full(len(known), len(sizes)), np.full(count, len(sizes) + 1)])
    loads = sparse.csr_array((np.concatenate([np.ones(2 * len(known)), contrast]), (rows, columns)))
    strengths = np.append(by_class, [overall, alignment])
    return Coupling(diagonal, loads, strengths, -cohesion if printed else 0.0, cohesion + alignment)
