"""What target labels change: Gaussian-process classification, with the label-free logits as the prior mean."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import optimize, special

from domainbridge.methods.auto.settings import Settings
from domainbridge.numerics.arrays import Array, indicators, softmax
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.maps import Linear, Rescale, RowMap, Softmax, chain
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.spectral import significant_eigh
from domainbridge.steps.columns import SignedRoot
from domainbridge.steps.combining import Summed


@dataclass(frozen=True)
class Correction:
    """New logits are ``recalibration(old logits) + features @ matrix``."""

    recalibration: RowMap
    matrix: Array
    #: The log probability that it gave the labels before it saw them.
    evidence: float


#: From logits to the roots of their probabilities, but for a factor: the features that let classes trade rows.
_ROOTS = chain(Softmax(), SignedRoot())


def fit_correction(
    logits: Array, features: Array, known: Array, labels: Array, reach: float, settings: Settings
) -> Correction:
    """The posterior mode under each choice of scales, averaged by Laplace's approximation of their evidence.

    `logits` are log probabilities of the target's rows, and `features` have a mean squared length of one.
    One kernel compares rows by those probabilities and another by their features. Each labelled row enters as
    the mean of its neighbourhood, so that the result cannot give it away. `reach`, up to 1, scales the wide priors.
    """
    truth = indicators(labels, logits.shape[1], np.float64)
    by_class = np.column_stack([np.ones(len(known)), _ROOTS(logits[known])]) / np.sqrt(2)
    blocks = by_class, _neighbourhoods(features, known)
    bases = [_row_space(block.astype(np.float64), 2 * settings.axes) for block in blocks]
    reduced, widths = (
        np.hstack([block @ basis for block, basis in zip(blocks, bases, strict=True)]),
        [each.shape[1] for each in bases],
    )
    modes, evidence = [], []
    # A surprising label or two favour any wide prior, so the widest scales have to wait for more.
    narrowest = np.array([settings.class_variances[0][0], settings.feature_variances[0][0]])
    most_variance = narrowest[0] * len(known) ** 1.5
    for choice in itertools.product(settings.class_variances, settings.feature_variances):
        variances, priors = np.transpose(choice)
        scales = np.repeat(np.sqrt(np.clip(reach * variances, narrowest, most_variance)), widths)
        mode, found = _posterior_mode(logits[known], reduced * scales, truth)
        modes.append(scales[:, None] * mode)
        evidence.append(found + np.log(priors).sum())
    beliefs = special.softmax(evidence)
    on_classes, on_features = (
        basis @ part
        for basis, part in zip(bases, np.split(np.tensordot(beliefs, modes, 1), widths[:1]), strict=True)
    )
    width, on_classes = logits.shape[1], on_classes / np.sqrt(2)
    parts = Rescale(1.0), chain(_ROOTS, Linear(on_classes[1:], on_classes[0]))
    return Correction(Summed(parts, width), on_features, float(special.logsumexp(evidence)))


def _neighbourhoods(features: Array, rows: Array) -> Array:
    distinct = features[np.unique(distinct_rows(features), return_index=True)[1]]
    if len(distinct) < LEAST_ROWS:
        return np.zeros((len(rows), features.shape[1]))
    nearest = nearest_indices(features[rows], distinct, LEAST_ROWS)
    return reduce(np.add, (distinct[column] for column in nearest.T)) / LEAST_ROWS


def _row_space(block: Array, most: int) -> Array:
    """Orthonormal columns that span the rows, or their `most` leading directions."""
    if len(block) >= block.shape[1]:
        return significant_eigh(block.T @ block, most)[1]
    values, vectors = significant_eigh(block @ block.T, most)
    return block.T @ (vectors / np.sqrt(values))


def _posterior_mode(offsets: Array, features: Array, truth: Array) -> tuple[Array, float]:
    """Multinomial logistic regression under a unit Gaussian prior, and its log evidence."""
    count, n_classes = features.shape[1], truth.shape[1]

    def loss(flat: Array) -> tuple[float, Array]:
        logits = offsets + features @ flat.reshape(count, n_classes)
        chances = softmax(logits)
        return flat @ flat / 2 - np.log(chances[truth > 0] + 1e-300).sum(), flat + (
            features.T @ (chances - truth)
        ).ravel()

    best = optimize.minimize(
        loss, np.zeros(count * n_classes), jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-6}
    )
    mode = best.x.reshape(count, n_classes)
    chances = softmax(offsets + features @ mode)
    curvatures = chances * (1 - chances) * n_classes / (n_classes - 1)
    # Each class's determinant is taken in the features' own axes, which spares a factorisation a class.
    axes = features @ np.linalg.eigh((features.T * curvatures.sum(axis=1)) @ features)[1]
    return mode, -best.fun - np.log1p(curvatures.T @ np.square(axes)).sum() * (n_classes - 1) / n_classes / 2
