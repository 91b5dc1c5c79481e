"""How much likelier each source row is under the target than under the source.

Each estimator is fitted on bounded samples and then weighs every source row in one pass.
"""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy import optimize

from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.logistic import fit_logistic
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.neighbours import squared_distances
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices, sample_rows
from domainbridge.steps.kernels import GaussianKernel, draw_landmarks, median_gamma, nystrom_features

_FOLDS = 3
# A penalty needs only the rough scale of the rows.
_SCALE_ROWS = 128
_BASIS_SIZE = 100
_GAMMA_FACTORS = (0.5, 1, 2, 4, 8, 16)
_ULSIF_RIDGES = (1e-3, 1e-2, 1e-1, 1)


def _values(function: RowMap, rows: Rows, width: int | None = None) -> Array:
    return to_numpy(map_rows(function, rows, width=width)).astype(np.float64)


def ratios_by_classifier(source: Rows, target: Rows, *, seed: int = 0) -> Array:
    """The odds of "target" by logistic regression, each row's from a fit that did not see it. Mean 1."""
    count = source.shape[0]
    chosen = sample_indices(count, EXACT_ROWS, seed)
    sample, others = gather_rows(source, chosen), sample_rows(target, seed=seed)
    folds = np.random.default_rng(seed).permutation(count) % _FOLDS
    cost, slopes, offsets = 2 * median_gamma(sample_rows(sample, _SCALE_ROWS)), [], []
    for fold in range(_FOLDS):
        seen = sample[np.flatnonzero(folds[chosen] != fold)] if count > 1 else sample
        sizes = np.array([seen.shape[0], others.shape[0]])
        balanced = np.repeat(cost * sizes.mean() / sizes, sizes)
        scores = fit_logistic(stack_rows([seen, others]), np.repeat([0, 1], sizes), balanced, tol=1e-3)
        slopes.append(np.diff(scores.matrix)[:, 0])
        offsets.append(np.diff(scores(np.zeros(len(scores.matrix))))[0])
    log_odds = _values(Linear(np.column_stack(slopes), np.array(offsets)), source)[np.arange(count), folds]
    odds = np.exp(log_odds - log_odds.max())
    return odds / odds.mean()


def match_mean(features: Array, goal: Array, *, ridge: float, max_weight: float) -> Linear:
    """Minimise ``|mean(w * features) - goal|^2 + ridge * mean(w^2)`` for mean(w) = 1, 0 <= w <= max_weight.

    The best weights are a clipped linear function of the features, so the dual has one unknown a feature
    rather than one a row. Returns that function, unclipped.
    """
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    # Scaling by the dual's curvature, which is nearly diagonal for Nystrom features, saves most steps.
    scales = 1 / np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred) + ridge)
    centred *= scales
    gap, stiffness = (goal - mean) * scales, ridge * scales**2

    def dual(point: Array) -> tuple[float, Array]:
        offset, slope = point[0], point[1:]
        linear = centred @ slope + offset
        weights = np.clip(linear, 0, max_weight)
        value = np.mean(weights * (linear - weights / 2)) - offset + slope @ (stiffness * slope / 2 - gap)
        return value, np.r_[weights.mean() - 1, weights @ centred / len(weights) + stiffness * slope - gap]

    start = np.r_[1.0, np.zeros(len(mean))]
    point = optimize.minimize(dual, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x
    slope = point[1:] * scales
    return Linear(slope[:, None], np.array([point[0] - mean @ slope]))


def ratios_by_kmm(source: Rows, target: Rows, *, n_landmarks: int, max_weight: float, seed: int = 0) -> Array:
    """Kernel mean matching, under a Gaussian kernel of median width."""
    samples = sample_rows(source, seed=seed), sample_rows(target, seed=seed)
    count = sum(sample.shape[0] for sample in samples)
    size = min(n_landmarks, count)
    require_memory(8 * size * (4 * size + 2 * count), f"KMM with {size:,} landmarks")
    features = nystrom_features(draw_landmarks(samples, n_landmarks, seed))
    ours, theirs = (map_rows(features, sample, width=n_landmarks) for sample in samples)
    # The exact kernel's diagonal is a ridge of about this size, which landmarks would leave out.
    weigh = match_mean(ours, theirs.mean(axis=0), ridge=1 / len(ours), max_weight=max_weight)
    is_whole = len(ours) == source.shape[0]
    weights = _values(weigh, ours) if is_whole else _values(chain(features, weigh), source, n_landmarks)
    return np.clip(weights[:, 0], 0, max_weight)


def ulsif_coefficients(on_source: Array, on_target: Array, ridge: float) -> Array:
    """uLSIF's coefficients, given each row's value under each basis function."""
    system = on_source.T @ on_source / len(on_source) + ridge * np.eye(on_source.shape[1])
    return np.maximum(np.linalg.solve(system, on_target.mean(axis=0)), 0)


def ratios_by_ulsif(source: Rows, target: Rows, *, seed: int = 0) -> Array:
    """A least-squares fit of the ratio by Gaussian basis functions; half the rows choose their width and the ridge."""
    rng = np.random.default_rng(seed)
    samples = sample_rows(source, seed=seed), sample_rows(target, seed=seed)
    ours, theirs = (sample[rng.permutation(sample.shape[0])] for sample in samples)
    # Centres come from the half that is fitted, since a row scores highly under its own kernel.
    centres, gamma = theirs[: 2 * _BASIS_SIZE : 2], median_gamma(stack_rows([ours, theirs]))
    distances = [squared_distances(rows, centres).astype(np.float64) for rows in (ours, theirs)]
    kernels = {each: [np.exp(-each * gamma * side) for side in distances] for each in _GAMMA_FACTORS}

    def held_out_error(setting: tuple[float, float]) -> float:
        on_source, on_target = kernels[setting[0]]
        coefficients = ulsif_coefficients(on_source[::2], on_target[::2], setting[1])
        return np.mean((on_source[1::2] @ coefficients) ** 2) / 2 - np.mean(on_target[1::2] @ coefficients)

    can_hold_out = min(map(len, distances)) > 1
    factor, ridge = min(product(kernels, _ULSIF_RIDGES), key=held_out_error) if can_hold_out else (1, 1)
    on_source, on_target = kernels[factor]
    ratio = Linear(ulsif_coefficients(on_source, on_target, ridge)[:, None])
    return _values(chain(GaussianKernel(centres, factor * gamma), ratio), source)[:, 0]


def clipped(ratios: Array, max_weight: float) -> Array:
    """Weights of mean 1, after cutting the ratios at `max_weight` times their mean."""
    if not ratios.any():
        return np.ones_like(ratios)
    weights = np.minimum(ratios / ratios.mean(), max_weight)
    return weights / weights.mean()


def evened(weights: Array, least_share: float) -> Array:
    """Weights of mean 1, mixed with equal ones until at least `least_share` of the rows are effective."""
    # The effective share is 1 / (1 + variance).
    if least_share * (1 + weights.var()) <= 1:
        return weights
    return 1 + (weights - 1) * np.sqrt((1 / least_share - 1) / weights.var())
