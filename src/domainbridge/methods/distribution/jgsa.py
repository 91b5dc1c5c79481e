"""Joint geometrical and statistical alignment."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np
from scipy import linalg

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import KernelMethod, component_count
from domainbridge.methods.rules import POSITIVE
from domainbridge.methods.spaces import Space, nearest_labels
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.iteration import SolverResult
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.mmd import overall_norm, paired_means
from domainbridge.numerics.pseudo_labels import iterate_pseudo_labels


def solve_jgsa(
    space: Space,
    n_components: int,
    *,
    label_weight: float,
    coupling: float,
    target_weight: float,
    max_iter: int,
) -> SolverResult[list[Array]]:
    """The source's projection and the target's."""
    source, n_classes = space.source, space.task.n_classes
    gain = linalg.block_diag(
        np.sqrt(label_weight) * source.between_factor,
        np.sqrt(target_weight) * scatter_factor(space.target.moments.scatter),
    )
    width = len(source.moments.mean)
    cost = np.kron(
        [[coupling, -coupling], [-coupling, coupling + target_weight]], space.excess * np.eye(width)
    )
    cost[:width, :width] += label_weight * source.within_scatter
    problem = Eigenproblem.of(gain, cost).diagonalised()
    norm = n_classes * overall_norm(source, space.target)

    def refit(labels: Array) -> list[Array]:
        left, right = paired_means(source, space.pseudo_labelled(labels))
        gaps = np.vstack([left, -right]) / np.sqrt(norm)
        gaps[:, 0] *= np.sqrt(n_classes)
        return np.vsplit(problem.leading(min(n_components, width), gaps, scale="cost"), 2)

    def relabel(bases: list[Array], _: int) -> Array:
        sample = space.sample
        return nearest_labels(sample.mapped(sample.by_side(*map(Linear, bases))), by_angle=False)

    known = space.sample.target_labels
    return iterate_pseudo_labels(refit, relabel, known, start=space.nearest_labels(), max_iter=max_iter)


@with_parameters
class JGSA(KernelMethod, RepresentationAdapter):
    """Joint geometrical and statistical alignment (Zhang, Li and Ogunbona, 2017).

    For a shift too large for one shared projection. It learns A for the source and B for the target, with
    `JDA`'s gaps and pseudo-labels. With the source's scatters between and within classes, Sb and Sw, and
    the target's scatter St, it maximises the ratio of::

        target_weight tr(B' St B) + label_weight tr(A' Sb A)
        to  gaps(A, B) + coupling |A - B|^2 + target_weight |B|^2 + label_weight tr(A' Sw A)

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 30, or two a class if that is more.
    label_weight : float
        The paper's beta, from 0 to 1.
    coupling : float
        How close the two projections stay: the paper's lambda, alpha in its code.
    target_weight : float
        The paper's mu.
    max_iter : int
        The solver stops sooner if the pseudo-labels repeat.
    {kernel}
    classifier : str or scikit-learn classifier
        "auto" is "nearest", as in the paper.

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The share of pseudo-labels that changed in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - "rbf" is the linear form on Nystrom features.
    """

    _rules: ClassVar = {"coupling": POSITIVE, "target_weight": POSITIVE}
    _usual_classifier = "nearest"

    n_components: int | str = "auto"
    _: KW_ONLY
    label_weight: float = 0.1
    coupling: float = 1.0
    target_weight: float = 1.0
    max_iter: int = 10

    def _represent(self, task: Task) -> dict[int, RowMap]:
        space = Space.of(task).with_norm_kernel(self)
        result = solve_jgsa(
            space,
            component_count(self.n_components, 30, task),
            label_weight=self.label_weight,
            coupling=self.coupling,
            target_weight=self.target_weight,
            max_iter=self.max_iter,
        )
        return task.by_side(*map(space.projection, self._record(result)))
