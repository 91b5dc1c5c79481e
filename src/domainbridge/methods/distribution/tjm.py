"""Transfer joint matching."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import component_count
from domainbridge.methods.rules import COUNT, one_of
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, SolverResult
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.mmd import mean_gaps
from domainbridge.numerics.selection import EXACT_ROWS
from domainbridge.steps.kernels import landmark_indices

_GAUSSIAN_LANDMARKS = 500


def solve_tjm(
    factor: Array,
    gaps: Array,
    n_components: int,
    *,
    source_landmarks: int,
    rows_each: float,
    ridge: float,
    max_iter: int,
    tol: float,
) -> SolverResult[Array]:
    """Coefficients for the landmarks, the source's first, of which each stands for `rows_each` rows."""
    weights, sizes, history = np.ones(len(factor)), np.zeros(source_landmarks), []
    for _ in range(max_iter):
        basis = Eigenproblem.of(factor, ridge * weights).leading(n_components, gaps, scale="length")
        previous, sizes = sizes, np.linalg.norm(basis[:source_landmarks], axis=1)
        history.append(float(np.linalg.norm(sizes - previous) / np.sqrt(basis.shape[1])))
        if history[-1] <= tol:
            return SolverResult(basis, tuple(history), CONVERGED)
        weights[:source_landmarks] = np.sqrt(rows_each) / (2 * sizes + 1e-12)
    return SolverResult(basis, tuple(history), OUT_OF_ROUNDS)


@with_parameters
class TJM(RepresentationAdapter):
    """Transfer joint matching (Long, Wang, Ding, Sun and Yu, 2014).

    For a source in which many rows are unlike the target. It is kernel `TCA` with a penalty that switches
    off the coefficients A of unhelpful source rows. No label shapes the features::

        minimise  |g' A|^2 + ridge (|A_source|_2,1 + |A_target|^2)  for a fixed variance

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 20, or two a class if that is more.
    ridge : float
        The paper's lambda.
    max_iter, tol : int, float
        Stop after this many reweightings, or when the source's coefficients change by less than this
        share of all coefficients' size.
    kernel : "linear" or "rbf"
    gamma : float or "auto"
        The "rbf" kernel is ``exp(-gamma * squared distance)`` between scaled rows. "auto" is one over the
        median squared distance.
    n_landmarks : int or "auto"
        This many rows have coefficients; with all rows it is exact. "auto" is 4,096, or 500 for "rbf".
    random_state : int
        The seed that draws them.

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        That change in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - It follows skada's form. A common port adds class-conditional terms, and has no factor of 2 in its
      weights.
    - The default size and ridge could not be checked against the paper.
    """

    _rules: ClassVar = {"n_landmarks": COUNT | one_of("auto")}

    n_components: int | str = "auto"
    _: KW_ONLY
    ridge: float = 1.0
    max_iter: int = 10
    tol: float = 1e-2
    kernel: str = "linear"
    gamma: float | str = "auto"
    n_landmarks: int | str = "auto"
    random_state: int = 0

    def _represent(self, task: Task) -> RowMap:
        space, is_linear = Space.of(task), self.kernel == "linear"
        usual = EXACT_ROWS if is_linear else _GAUSSIAN_LANDMARKS
        most = usual if isinstance(self.n_landmarks, str) else self.n_landmarks
        landmarks = space.landmarks(most, self.random_state)
        rows_each = space.row_count / space.excess / len(landmarks)
        if is_linear:
            # Linear kernel columns are a linear map of the rows, so they need no statistics of their own.
            columns = np.sqrt(rows_each) * landmarks
        else:
            space, columns = space.with_gaussian_columns(landmarks, self.gamma), np.eye(len(landmarks))
        counts = len(task.source_labels), len(task.target_labels)
        result = solve_tjm(
            columns @ scatter_factor(space.pooled.moments.scatter),
            columns @ mean_gaps(space.source, space.target),
            component_count(self.n_components, 20, task),
            source_landmarks=len(landmark_indices(counts, most)[0]),
            rows_each=rows_each,
            ridge=self.ridge,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        return space.projection(columns.T @ self._record(result))
