"""Transfer subspace learning."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import ClassVar, TypeAlias

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.lowrank.common import WORKING_WIDTH, principal_sample
from domainbridge.methods.rules import COUNT, one_of
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, SolverResult
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.selection import sample_rows
from domainbridge.numerics.spectral import descending_eigh, polar
from domainbridge.numerics.summaries import moments
from domainbridge.steps.kernels import GaussianKernel, median_gamma

#: From a basis to a value and its gradient.
Loss: TypeAlias = Callable[[Array], tuple[float, Array]]

_DENSITY_ROWS = 1000
_HALVINGS = 12


def density_gap(source: Array, target: Array, gamma: float) -> Loss:
    """The squared distance between Gaussian density estimates of the projected domains, up to a factor."""
    rows = np.vstack([source, target])
    signs = np.repeat([1 / len(source), -1 / len(target)], [len(source), len(target)])[:, None]

    def loss(basis: Array) -> tuple[float, Array]:
        projected = rows @ basis
        single = projected.astype(np.float32)
        sums = signs * (
            GaussianKernel(single, gamma)(single) @ np.float32(signs * np.c_[np.ones(len(rows)), single])
        )
        return sums[:, 0].sum(), -4 * gamma * rows.T @ (sums[:, :1] * projected - sums[:, 1:])

    return loss


def lost_variance(scatter: Array) -> Loss:
    return lambda basis: (-np.vdot(basis, scatter @ basis), -2 * scatter @ basis)


def within_share(within: Array, total: Array) -> Loss:
    """The share of the projected scatter that lies within classes; Fisher's ratio rises and falls with it."""

    def loss(basis: Array) -> tuple[float, Array]:
        size = np.vdot(basis, total @ basis) or 1.0
        share = np.vdot(basis, within @ basis) / size
        return share, 2 * (within - share * total) @ basis / size

    return loss


def solve_tsl(
    subspace_loss: Loss, gap: Loss, start: Array, *, alignment: float, max_iter: int, tol: float
) -> SolverResult[Array]:
    """Descend over orthonormal bases on ``subspace_loss + alignment * gap``, each as a share of its first size."""
    losses = subspace_loss, gap
    terms = [loss(start) for loss in losses]
    # A gap at rounding level means that the domains coincide, and must not be blown up to one.
    weights = np.array([1.0, alignment]) / np.maximum(np.abs([term[0] for term in terms]), 1e-5)

    def total(terms: list[tuple[float, Array]]) -> tuple[float, Array]:
        values, gradients = zip(*terms, strict=True)
        return float(weights @ values), np.tensordot(weights, gradients, 1)

    basis, (value, gradient), stride = start, total(terms), 0.5
    history = [value]
    while len(history) < max_iter:
        tangent = gradient - basis @ (basis.T @ gradient)
        slope = np.linalg.norm(tangent)
        for _ in range(_HALVINGS if slope > 1e-6 else 0):
            trial = polar(basis - stride / slope * tangent)
            trial_value, trial_gradient = total([loss(trial) for loss in losses])
            if trial_value < value - 1e-4 * stride * slope:
                basis, value, gradient, stride = trial, trial_value, trial_gradient, 1.25 * stride
                break
            stride /= 2
        history.append(value)
        if history[-2] - value <= tol:
            return SolverResult(basis, tuple(history), CONVERGED)
    return SolverResult(basis, tuple(history), OUT_OF_ROUNDS)


@with_parameters
class TSL(RepresentationAdapter):
    """Transfer subspace learning (Si, Tao and Geng, 2010).

    Starts from PCA or LDA and turns the subspace until the two domains' densities in it agree. Use it
    when the domains differ in more than their means. Over orthonormal P it minimises::

        subspace loss(P) + alignment * integral of (density of Xs P - density of Xt P)^2

    with each term divided by its starting size. The densities are Gaussian estimates from at most 1,000
    rows a domain, so the cost of a round does not grow with the rows.

    Parameters
    ----------
    n_components : int
        The subspace's size. With no more columns than this there is nothing to turn.
    subspace : "pca" or "lda"
        Keep the variance of both domains, or keep the labelled classes apart.
    alignment : float
        The weight of the density term (the paper's lambda).
    max_iter, tol : int, float
        Stop after this many rounds, or when one gains no more than `tol`.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is the nearest neighbour.

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The objective at the start and after each step.

    Notes
    -----
    Departures from the paper, and limits:

    - One bandwidth, half the median projected distance, and terms divided by their starting size make
      `alignment` mean the same on any data. skada takes its bandwidth from the covariance, and leaves the
      kernel's distance unsquared.
    - It works on 100 principal components, or twice `n_components` if that is more.

    Examples
    --------
    >>> from domainbridge import TSL
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> TSL().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    _rules: ClassVar = {"n_components": COUNT, "subspace": one_of("pca", "lda")}

    n_components: int = 30
    _: KW_ONLY
    subspace: str = "pca"
    alignment: float = 1.0
    max_iter: int = 10
    tol: float = 1e-4
    random_state: int = 0

    def _represent(self, task: Task) -> RowMap:
        reduce, sample = principal_sample(task, self.random_state, max(WORKING_WIDTH, 2 * self.n_components))
        if self.subspace == "pca":
            kept = (moments(sample.source) + moments(sample.target)).covariance
            loss = lost_variance(kept)
        else:
            labelled = sample.summary()
            between, within = labelled.between_scatter, labelled.within_scatter
            loss = within_share(within, between + within)
            kept = between - np.trace(between) / (np.trace(within) or 1.0) * within
        start = descending_eigh(kept, self.n_components)[1]
        source, target = (
            sample_rows(rows, _DENSITY_ROWS, self.random_state) for rows in (sample.source, sample.target)
        )
        gap = density_gap(source, target, median_gamma(np.vstack([source, target]) @ start))
        result = solve_tsl(loss, gap, start, alignment=self.alignment, max_iter=self.max_iter, tol=self.tol)
        return chain(reduce, Linear(self._record(result)))
