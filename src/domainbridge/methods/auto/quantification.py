"""Estimating a target's class shares without its labels: from a model's scores, or from the columns."""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, softmax
from domainbridge.numerics.moments import weighted_mean
from domainbridge.steps.priors import mixing_shares, shares_by_em

_ROBUST_ROUNDS = 5


def nearest_mixture(parts: Array, whole: Array) -> Array:
    """The shares with which the rows of `parts` come nearest to `whole`."""
    # A heavy last column makes them add up to one.
    heavy = 10 * np.abs(parts).max() + 1e-9
    shares = mixing_shares(np.vstack([parts.T, np.full(len(parts), heavy)]), np.append(whole, heavy))
    return shares / shares.sum()


def shares_by_columns(source: Rows, members: Array, target: Rows) -> Array:
    """Robust regression of the target's column means on the classes'.

    Other shares move every column in step with its class means, while drift hits some columns hard and spares
    others. Cauchy weights leave the estimate to those that were spared.
    """
    usual, each = members.mean(axis=0, dtype=np.float64), members / members.sum(axis=0)
    means, found = (source.T @ each).T, weighted_mean(target, ones := np.ones(target.shape[0], np.float32))
    within = usual @ (((source * source).T @ each).T - means**2)
    spread = weighted_mean(target * target, ones) - found**2
    if not (varies := (np.ptp(means, axis=0) > 0) & (spread > 1e-4 * found**2)).any():
        return usual
    scale, centre = np.sqrt((within.clip(0) + spread)[varies] / 2), usual @ means
    parts, whole, shares = (means - centre)[:, varies] / scale, (found - centre)[varies] / scale, usual
    for _ in range(_ROBUST_ROUNDS):
        misses = np.square(whole - shares @ parts)
        weights = 1 / np.sqrt(misses + np.median(misses) + 1 / len(ones))
        # A unit Gaussian prior keeps the usual shares where the columns say nothing.
        shares = nearest_mixture(
            np.hstack([parts * weights, np.eye(len(usual))]), np.r_[whole * weights, usual]
        )
    return shares


def shares_by_scores(logits: Array, usual: Array, prior_rows: Array, noise: float) -> Array:
    """By EM (Saerens et al., 2002) under a Dirichlet prior, shrunk by James and Stein's rule.

    `noise` is the log likelihood that a row gains by chance for each share that is set free.
    """
    chances = softmax(logits)

    def em(rows: Array) -> Array:
        return shares_by_em(chances, usual, rows, max_iter=50, tol=1e-4).solution

    if not noise:
        return em(prior_rows)
    gain = np.log(chances @ (em(np.full(len(usual), 1e-3)) / usual)).mean()
    kept = max(1 - noise * (len(usual) - 1) / max(gain, 1e-12), 0)
    return usual + kept * (em(prior_rows) - usual)


def suggested_shares(logits: Array, shares: Array) -> Array:
    """By a damped form of EM that starts from `shares`, for logits that assume equal ones."""
    odds = softmax(logits.astype(np.float64))
    for _ in range(15):
        prior = (shares + 1e-4) ** 0.7
        shares = prior * ((1 / (odds @ prior)) @ odds) / len(odds)
    return shares
