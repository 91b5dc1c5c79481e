"""Joint distribution adaptation."""

from __future__ import annotations

from dataclasses import KW_ONLY, replace

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import DUAL_RULES, KernelMethod, component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array, unit_rows
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.iteration import SolverResult
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.neighbours import distances_to_others
from domainbridge.numerics.pseudo_labels import iterate_pseudo_labels

UNDONE = "the guesses blurred the source's classes, and were undone"
_CHECKED_ROWS = 1000
#: Pseudo-labels may cost the source this share of its rows, and two standard errors, before they are undone.
_MOST_LOSS = 0.04


def _found_by_neighbour(space: Space, basis: Array) -> Array:
    """For some source rows, whether the nearest other one after the projection has their class."""
    rows, labels = Linear(basis)(space.sample.source), space.sample.source_labels
    probes, distances = distances_to_others(unit_rows(rows) if space.by_angle else rows, _CHECKED_ROWS)
    return labels[distances.argmin(axis=1)] == labels[probes]


def blurs_classes(space: Space, before: Array, after: Array) -> bool:
    """Whether the source's own classes are clearly harder to tell apart under `after`.

    Wrong pseudo-labels mix the classes' means. The gaps then lie along the very directions that part the classes.
    """
    losses = _found_by_neighbour(space, before).astype(float) - _found_by_neighbour(space, after)
    return bool(losses.mean() > _MOST_LOSS + 2 * losses.std() / np.sqrt(len(losses)))


def solve_jda(
    space: Space,
    n_components: int,
    *,
    ridge: float,
    max_iter: int,
    balance: float = 0.5,
    by_shares: bool = False,
) -> SolverResult[Array]:
    """The projection that keeps variance while closing the overall gap and the gap within each class."""
    problem = Eigenproblem.of(scatter_factor(space.pooled.moments.scatter), ridge).diagonalised()

    def refit(labels: Array) -> Array:
        return problem.leading(n_components, space.gaps(labels, balance, by_shares=by_shares), scale="length")

    result = iterate_pseudo_labels(
        refit,
        lambda basis, _: space.nearest_labels(Linear(basis)),
        space.sample.target_labels,
        # Without the overall gap, a first round with no pseudo-labels would have nothing to close.
        start=space.nearest_labels() if balance == 1 or by_shares else None,
        max_iter=max_iter,
    )
    if max_iter > 1 and blurs_classes(space, unguided := refit(space.sample.target_labels), result.solution):
        return replace(result, solution=unguided, stop_reason=UNDONE)
    return result


@with_parameters
class JDA(KernelMethod, RepresentationAdapter):
    """Joint distribution adaptation (Long, Wang, Ding, Sun and Yu, 2013).

    For a shift that moves each class in its own way. It starts as `TCA`, pseudo-labels the target by the
    nearest neighbour, and repeats with the class-conditional MMD, a gap g_c in each of C classes, as a cost::

        S v = value (C g g' + sum of g_c g_c' + ridge I) v

    Known target labels replace the pseudo-labels. If those make the source's own classes clearly harder to
    tell apart, as they do where classes overlap, the projection without them is kept.

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 100, or two a class if that is more.
    ridge : float
        The paper's lambda. Smaller closes the gaps further.
    max_iter : int
        The paper's T. The solver stops sooner if the pseudo-labels repeat.
    {dual kernel}

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The share of pseudo-labels that changed in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - The pseudo-labels are undone if they cost the source's own nearest-neighbour accuracy over 4 points and
      two standard errors; `stop_reason_` says so. That happens on none of the twelve Office-Caltech pairs.
    - The linear kernel is the model of the paper's Office-Caltech figures. For faces its authors use "primal"
      with ``ridge=0.1``.
    """

    _rules = DUAL_RULES

    n_components: int | str = "auto"
    _: KW_ONLY
    ridge: float = 1.0
    max_iter: int = 10

    def _represent(self, task: Task) -> RowMap:
        space = Space.of(task).with_dual_kernel(self)
        count = component_count(self.n_components, 100, task)
        return space.projection(
            self._record(solve_jda(space, count, ridge=self.ridge, max_iter=self.max_iter))
        )
