"""Gaussian-process regression on what a model gets wrong about a few labelled rows."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domainbridge.numerics.arrays import Array, softmax

#: Settings with less than this share of the likeliest one's evidence are not solved for.
_LEAST_BELIEF = 1e-3


@dataclass(frozen=True)
class Posterior:
    """The correction of a row is ``sum(kernel(row, labelled rows) @ dual)``, over the kernels and their `duals`.

    For a kernel ``F @ F.T``, add ``F.T @ dual`` to the weights that a model already has on the features F:
    stored on their own, those of one label would be that row.
    """

    #: For each kernel, a row a label and a column an output.
    duals: Array
    #: Each label's residual after the correction by all the others.
    held_out: Array
    #: The mean variances of the kernels and of the noise, given the labels.
    variances: Array
    noise: float


def fit_process(
    kernels: Sequence[Array],
    residuals: Array,
    variances: Sequence[Sequence[float]],
    noises: Sequence[float],
    *,
    temperature: float = 1.0,
) -> Posterior:
    """Average over every choice of a variance for each kernel and one for the noise, by marginal likelihood.

    `kernels` are labels by labels, and `residuals` has a column for each output. Outputs that say much the same
    count too often, unless a `temperature` above one flattens the evidence. The cost is cubic in the labels.
    """
    stacked, levels = np.array(kernels, np.float64), np.array(noises, np.float64)
    choices = np.array(list(itertools.product(*variances)), np.float64)

    def spectrum(choice: Array) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(np.tensordot(choice, stacked, 1))
        return 1 / (values.clip(0) + levels[:, None]), vectors

    spectra = [spectrum(choice) for choice in choices]
    evidence = np.array(
        [
            residuals.shape[1] * np.log(precisions).sum(axis=1)
            - precisions @ np.square(vectors.T @ residuals).sum(axis=1)
            for precisions, vectors in spectra
        ]
    )
    beliefs = softmax(evidence.reshape(1, -1) / (2 * temperature)).reshape(evidence.shape)
    beliefs[beliefs < _LEAST_BELIEF * beliefs.max()] = 0
    beliefs /= beliefs.sum()
    duals, held_out = np.zeros((len(stacked), *residuals.shape)), np.zeros(residuals.shape)
    for at, level in np.argwhere(beliefs):
        precisions, vectors = spectra[at][0][level], spectra[at][1]
        dual = beliefs[at, level] * vectors @ (precisions[:, None] * (vectors.T @ residuals))
        duals += choices[at][:, None, None] * dual
        held_out += dual / (np.square(vectors) @ precisions)[:, None]
    return Posterior(duals, held_out, beliefs.sum(axis=1) @ choices, float(beliefs.sum(axis=0) @ levels))
