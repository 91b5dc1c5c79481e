"""What a target's labels add: a Gaussian process on the errors of the model that was made without them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from domainbridge.methods.blocks.gaussian_process import fit_process
from domainbridge.methods.regression import settings
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS, cell_means, distinct_rows, group_into_cells
from domainbridge.numerics.maps import Linear, RowMap, chain, fused
from domainbridge.numerics.spectral import significant_eigh
from domainbridge.steps.combining import Summed
from domainbridge.steps.kernels import RadialBasis


@dataclass(frozen=True)
class Basis:
    """A sample of a target's rows as a regressor sees them, and which matrices pick its parts out."""

    rows: Array
    #: To the prediction without labels.
    blend: Linear
    #: To a column for each member's prediction, and each rival's.
    members: Array
    #: To coordinates in which the source's rows vary equally in all directions, and to undistorted ones.
    whitened: Array
    principal: Array


def _unit(basis: Basis, matrix: Array) -> Linear:
    """Centred coordinates of mean squared length one."""
    coordinates = basis.rows @ matrix
    length = np.sqrt(coordinates.var(axis=0).sum()) or 1.0
    return Linear(matrix / length, -coordinates.mean(axis=0) / length)


def _smooth_features(basis: Basis, most: int) -> RowMap:
    """Nyström features of a Gaussian kernel on the row and its prediction, with cell means for landmarks."""
    space = np.hstack([_unit(basis, basis.principal).matrix, _unit(basis, basis.blend.matrix).matrix])
    to_space = Linear(space, -basis.rows.mean(axis=0) @ space)
    points = to_space(basis.rows)
    kernel = RadialBasis(cell_means(points, group_into_cells(points, most=most)), 0.5)
    values, vectors = significant_eigh(kernel(kernel.landmarks))
    return chain(to_space, kernel, Linear(vectors / np.sqrt(values)))


def _chance_of_need(before: Array, after: Array) -> float:
    """That the model needs correcting at all, from held-out errors in units of the source's noise.

    The odds are the ratio of the errors' likelihoods, and more if those before are far above that noise.
    """
    uncorrected, corrected = (np.mean(np.square(each)) + 1e-12 for each in (before, after))
    return float(expit(len(before) / 2 * np.log(uncorrected / corrected) + np.log(max(1, uncorrected / 2))))


def fit_correction(
    basis: Basis, known: Array, labels: Array, variance: float, noises: Array
) -> tuple[RowMap, Array]:
    """A map from the basis to predictions, and each label's prediction by the others.

    `known` are the labelled rows of the basis, `variance` is the source labels', and `noises` is each label's.
    The process has terms for a level, for a slope and the members' weights, a linear one and a smooth one.
    """
    rows, residuals = basis.rows[known], labels - basis.blend(basis.rows[known])[:, 0]
    # Labels in other units, or with a wider spread, call for larger corrections of every kind.
    growth = max(1.0, residuals.var() / variance)
    differences = (basis.members - basis.blend.matrix) * np.sqrt(2 / basis.members.shape[1])
    blends = np.hstack([basis.blend.matrix, 2 * differences])
    terms: list[tuple[RowMap, Array]] = [
        (Linear(np.zeros((rows.shape[1], 1)), np.ones(1)), np.array([max(variance, residuals.mean() ** 2)])),
        (Linear(blends, -basis.rows.mean(axis=0) @ blends), growth * np.array(settings.BLEND_VARIANCES)),
    ]
    # Fewer labels say little about these two, and their rows could be worked back from the weights.
    if distinct_rows(rows).max() + 1 >= LEAST_ROWS:
        terms.append((_unit(basis, basis.whitened), growth * variance * np.array(settings.LINEAR_VARIANCES)))
        smooth = _smooth_features(basis, 2 * len(labels))
        terms.append((smooth, growth * variance * np.array(settings.SMOOTH_VARIANCES)))
    roots = np.sqrt(noises)[:, None]
    features = [term(rows) / roots for term, _ in terms]
    posterior = fit_process(
        [each @ each.T for each in features],
        residuals[:, None] / roots,
        [list(grid) for _, grid in terms],
        settings.NOISES,
    )
    need = _chance_of_need(residuals / roots[:, 0], posterior.held_out[:, 0])
    linear, others = basis.blend, []
    for (term, _), each, dual in zip(terms, features, posterior.duals, strict=True):
        weights = need * each.T @ dual
        if isinstance(term, Linear):
            linear = Linear(linear.matrix + term.matrix @ weights, linear.offset + term.offset @ weights)
        else:
            others.append(fused(term, Linear(weights)))
    corrected = Summed((linear, *others), 2 * len(labels) + rows.shape[1])
    return corrected, labels - need * (posterior.held_out * roots)[:, 0] - (1 - need) * residuals
