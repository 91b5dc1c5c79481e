"""Manifold embedded distribution alignment."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.distribution.artl import AdaptedRegression
from domainbridge.methods.parameters import KernelMethod
from domainbridge.methods.rules import FRACTION, one_of
from domainbridge.methods.spaces import Space, nearest_labels
from domainbridge.methods.subspace.gfk import solve_gfk
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.iteration import SolverResult
from domainbridge.numerics.maps import chain
from domainbridge.numerics.pseudo_labels import iterate_pseudo_labels
from domainbridge.numerics.ridge import fit_ridge


def estimate_balance(sample: Task, labels: Array) -> float:
    """How far apart the domains are within classes, as a share of that and their distance overall."""
    by_class = [
        _distance(sample.source[sample.source_labels == label], sample.target[labels == label])
        for label in range(sample.n_classes)
    ]
    measured = [distance for distance in by_class if distance is not None]
    within, overall = np.mean(measured or 0.0), _distance(sample.source, sample.target) or 0.0
    return float(within / (within + overall)) if within + overall else 0.5


def _distance(source: Array, target: Array) -> float | None:
    """How much better than chance a linear model tells the held-out half of two tables apart, from 0 to 1."""
    if min(len(source), len(target)) < 2:
        return None
    counts = np.array([len(source[::2]), len(target[::2])])
    sides, weights = np.repeat([0, 1], counts), np.repeat(counts.mean() / counts, counts)
    scores = fit_ridge(np.vstack([source[::2], target[::2]]), sides, 2, 1.0, weights=weights)
    right = [np.mean(scores(rows[1::2]).argmax(axis=1) == side) for side, rows in enumerate((source, target))]
    return max(0.0, float(sum(right) - 1))


def solve_meda(regression: AdaptedRegression, balance: float | str, max_iter: int) -> SolverResult[Array]:
    """The gaps of the last round, which settle the classifier."""
    space = regression.space

    def refit(labels: Array) -> Array:
        chosen = estimate_balance(space.scaled_sample, labels) if isinstance(balance, str) else balance
        return regression.gaps(labels, chosen)

    return iterate_pseudo_labels(
        refit,
        lambda gaps, _: regression.scores(gaps)(space.sample.target).argmax(axis=1),
        space.sample.target_labels,
        start=nearest_labels(space.scaled_sample, by_angle=False),
        max_iter=max_iter,
    )


@with_parameters
class MEDA(KernelMethod, DomainAdapter):
    """Manifold embedded distribution alignment (Wang, Feng, Chen, Yu, Huang and Yu, 2018).

    A strong choice for wide features with classes that form clusters. It runs `ARTL`'s classifier with a
    Gaussian kernel on `GFK`'s features, and repeats that on its own pseudo-labels with `BDA`'s gaps G::

        minimise  |X_labelled W - Y|^2 + ridge |W|^2 + alignment |G' W|^2 + smoothness tr(W' X' L X W)

    Parameters
    ----------
    n_components : int or "auto"
        The size of GFK's subspaces (d), at most the rank. "auto" is 20, or two a class if that is more.
    ridge, alignment, smoothness : float
        The paper's eta, lambda and rho.
    balance : float or "auto"
        The paper's mu: the weight, from 0 to 1, of the gaps within classes against the overall one.
        "auto" estimates it in each round from how well a linear model tells the domains apart.
    n_neighbours : int
        Each row's links in the graph (p).
    max_iter : int
        The solver stops sooner if the pseudo-labels repeat.
    {kernel}

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The share of pseudo-labels that changed in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - `balance` is fixed by default, and "auto" uses held-out errors. The authors' code uses training errors,
      which overstate every distance.
    - The graph and the calibration are `ARTL`'s.
    """

    _rules: ClassVar = {"balance": FRACTION | one_of("auto")}

    n_components: int | str = "auto"
    _: KW_ONLY
    ridge: float = 0.1
    alignment: float = 10.0
    smoothness: float = 1.0
    balance: float | str = 0.5
    n_neighbours: int = 10
    max_iter: int = 10
    kernel: str = "rbf"
    gamma: float | str = 0.5

    def _solve(self, task: Task) -> Solution:
        manifold = solve_gfk(task, self.n_components)
        space = Space.of(task.mapped(manifold), by_angle=task.by_angle)
        space = space.with_norm_kernel(self)
        regression = AdaptedRegression.of(
            space,
            ridge=self.ridge,
            alignment=self.alignment,
            smoothness=self.smoothness,
            n_neighbours=self.n_neighbours,
        )
        gaps = self._record(solve_meda(regression, self.balance, self.max_iter))
        return Solution(regression.head(gaps), chain(manifold, space.scaling))
