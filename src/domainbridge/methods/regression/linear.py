"""Ridge regression to a number, with the penalty that leave-one-out errors choose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like, namespace
from domainbridge.numerics.chunks import map_rows, sum_rows
from domainbridge.numerics.maps import Linear, RowMap
from domainbridge.numerics.moments import gram_product, weighted_mean
from domainbridge.numerics.ridge import conjugate_gradients
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices
from domainbridge.numerics.spectral import centred_products, descending_eigh

#: The penalties tried, as shares of the rows' total variance.
_PENALTIES = np.logspace(-7, 1, 25)
#: The largest matrix to decompose. Beyond it in both rows and columns, the penalty is chosen on a sample.
_DIRECT = 1200


@dataclass(frozen=True)
class RidgeFit:
    """The regression, and what choosing its penalty showed of a sample of the rows."""

    predictor: Linear
    #: The numbers of the sampled rows, and each one's prediction by the others.
    sample: Array
    held_out: Array
    mean: Array
    #: Along the principal axes, largest first, and in the same unit the penalty.
    variances: Array
    penalty: float
    #: The leading ones, as columns.
    axes: Array


def ridge_sample(count: int, width: int) -> Array:
    return sample_indices(count, EXACT_ROWS if width <= _DIRECT else _DIRECT)


def fit_ridge_cv(
    view: RowMap,
    rows: Rows,
    labels: Array,
    weights: Array | None,
    *,
    sample: Array | None = None,
    n_axes: int = 0,
) -> RidgeFit:
    """Minimise ``mean(weight * (view(row) @ w + b - label)^2) + penalty * |w|^2``. `view` gives double precision."""
    sample = ridge_sample(*rows.shape) if sample is None else sample
    features, shares = (
        view(gather_rows(rows, sample)),
        np.ones(len(sample)) if weights is None else weights[sample],
    )
    shares = (shares + 1e-12 * (shares.sum() or 1.0)) / (shares.sum() or 1.0)
    mean, level, roots = (
        weighted_mean(features, shares),
        np.average(labels[sample], weights=shares),
        np.sqrt(shares),
    )
    is_dual = sparse.issparse(features) or features.shape[1] > len(sample)
    if is_dual:
        variances, vectors = descending_eigh(centred_products(features, mean) * np.outer(roots, roots))
    else:
        features = features - mean
        variances, vectors = descending_eigh((scaled := features * roots[:, None]).T @ scaled)
    rank = max(1, int(np.sum(variances > 1e-11 * max(variances[0], 1e-12))))
    variances, vectors = np.maximum(variances[:rank], 1e-30), vectors[:, :rank]
    scores = vectors * np.sqrt(variances) / roots[:, None] if is_dual else features @ vectors

    def in_columns(coordinates: Array) -> Array:
        used = len(coordinates)
        if not is_dual:
            return vectors[:, :used] @ coordinates
        duals = roots[:, None] * vectors[:, :used] / np.sqrt(variances[:used]) @ coordinates
        return features.T @ duals - np.outer(mean, duals.sum(axis=0))

    penalties, centred = _PENALTIES * max(variances.sum(), 1e-12), labels[sample] - level
    inverse = 1 / (variances[:, None] + penalties)
    paths = (scores.T @ (shares * centred))[:, None] * inverse
    leverages = shares[:, None] * (1 + np.square(scores) @ inverse)
    errors = (centred[:, None] - scores @ paths) / np.maximum(1 - leverages, 1e-12)
    best = int((shares @ np.square(errors)).argmin())
    if len(sample) == len(labels):
        matrix = in_columns(paths[:, [best]])
        predictor = Linear(matrix, level - mean @ matrix)
    else:
        # The penalty stands for a prior, which counts for less beside more rows.
        predictor, mean = _on_all_rows(
            view, rows, labels, weights, penalties[best] * len(sample), mean, is_dual
        )
    axes = in_columns(np.eye(min(n_axes, rank)))
    return RidgeFit(
        predictor, sample, labels[sample] - errors[:, best], mean, variances, penalties[best], axes
    )


def _on_all_rows(
    view: RowMap, rows: Rows, labels: Array, weights: Array | None, ridge: float, origin: Array, is_wide: bool
) -> tuple[Linear, Array]:
    """The regression and the mean row. Sums are taken about `origin`, which is near that mean."""
    weights = np.ones(len(labels)) if weights is None else weights / weights.mean()
    count, level = len(labels), np.average(labels, weights=weights)
    sides = np.column_stack([weights, weights * (labels - level)])
    if is_wide:
        features = map_rows(view, rows)
        total, products = sum_rows(lambda chunk, sides: chunk.T @ sides, features, sides).T
        mean = total / count
        matrix = conjugate_gradients(
            lambda W: gram_product(features, W, weights) - np.outer(total, mean @ W) + ridge * W,
            products[:, None],
        )
        return Linear(matrix, level - mean @ matrix), mean

    def sums(chunk: Rows, sides: Any) -> tuple[Any, Any]:
        features = view(chunk)
        features, sides = features - like(origin, features), namespace(features).astype(sides, features.dtype)
        first = features.T @ sides
        features *= namespace(features).sqrt(sides[:, :1])
        return first, features.T @ features

    first, gram = sum_rows(sums, rows, sides, width=len(origin))
    scatter, mean = gram - np.outer(first[:, 0], first[:, 0]) / count, origin + first[:, 0] / count
    matrix = np.linalg.solve(scatter + ridge * np.eye(len(mean)), first[:, 1:])
    return Linear(matrix, level - mean @ matrix), mean
