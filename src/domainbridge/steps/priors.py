"""Estimating the target's class shares from a source classifier's output."""

from __future__ import annotations

import numpy as np
from scipy import optimize, special

from domainbridge.numerics.arrays import Array, Rows, indicators, like, namespace, softmax
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, SolverResult
from domainbridge.numerics.saveable import saveable

# Classifiers that answer exactly 0 must still have a logarithm.
_LEAST_PROBABILITY = 1e-12


@saveable("tilt_probabilities", "inverse_temperature", "biases")
class TiltProbabilities:
    """``softmax(inverse_temperature * log(probabilities) + biases)``."""

    inverse_temperature: float
    biases: Array

    def __call__(self, probabilities: Rows) -> Rows:
        logs = namespace(probabilities).log(probabilities + _LEAST_PROBABILITY)
        return softmax(logs * float(self.inverse_temperature) + like(self.biases, probabilities))


def fit_tilt(probabilities: Array, labels: Array) -> TiltProbabilities:
    """The temperature and class biases under which held-out labels are likeliest.

    A unit Gaussian prior around no change keeps both finite when every answer is right or a class is absent.
    """
    logs = np.log(probabilities.astype(np.float64) + _LEAST_PROBABILITY)
    truth = indicators(labels, logs.shape[1])

    def loss(change: Array) -> tuple[float, Array]:
        tilted = special.log_softmax(np.exp(change[0]) * logs + change[1:], axis=1)
        misses = np.exp(tilted) - truth
        slope = np.r_[np.exp(change[0]) * np.vdot(misses, logs), misses.sum(axis=0)]
        return change @ change / 2 - np.vdot(truth, tilted), change + slope

    start = np.zeros(1 + logs.shape[1])
    change = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-10, 10)] * len(start)).x
    return TiltProbabilities(float(np.exp(change[0])), change[1:])


def shares_by_em(
    probabilities: Array, source_shares: Array, known_counts: Array, *, max_iter: int, tol: float
) -> SolverResult[Array]:
    """The likeliest class shares of some unlabelled rows and of rows of known class, counted in `known_counts`.

    The history is the largest change of a share.
    """
    likelihoods = probabilities / source_shares
    shares, history = source_shares, []
    for _ in range(max_iter):
        counts = known_counts + shares * (likelihoods.T @ (1 / (likelihoods @ shares)))
        shares, previous = counts / counts.sum(), shares
        history.append(float(np.abs(shares - previous).max()))
        if history[-1] <= tol:
            return SolverResult(shares, tuple(history), CONVERGED)
    return SolverResult(shares, tuple(history), OUT_OF_ROUNDS)


def mixing_shares(parts: Array, mixture: Array) -> Array:
    """The weights of 0 or more with which the columns of `parts` come nearest to `mixture`."""
    # SciPy raises an error when its usual three rounds a column run out, as they can if columns are alike.
    return optimize.nnls(parts, mixture, maxiter=100 * parts.shape[1])[0]


def shares_by_confusion(confusion: Array, predicted_shares: Array) -> Array:
    """The class shares that explain the predicted ones.

    ``confusion[i, j]`` is the share of held-out rows of class j that were predicted as i.
    """
    shares = mixing_shares(confusion, predicted_shares)
    return shares / shares.sum() if shares.any() else predicted_shares
