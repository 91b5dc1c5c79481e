"""The maximum mean discrepancy (MMD): gaps between the domains' means, as a thin factor G of ``X.T @ M @ X``.

The rows-by-rows MMD matrix M is never built.
"""

from __future__ import annotations

import numpy as np

from domainbridge.numerics.arrays import Array
from domainbridge.numerics.summaries import Summary


def paired_means(source: Summary, target: Summary) -> tuple[Array, Array]:
    """Each side's mean, then its mean of every class that both have, as columns."""
    shared = _shared_classes(source, target)
    left, right = (
        np.column_stack([side.moments.mean, side.class_sums[shared].T / side.class_counts[shared]])
        for side in (source, target)
    )
    return left, right


def mean_gaps(
    source: Summary, target: Summary, overall: float = 1.0, by_class: float = 0.0, *, by_shares: bool = False
) -> Array:
    """G, with these weights on the overall gap and on each class's, and M scaled to a Frobenius norm of one.

    `by_shares` multiplies each target class mean by the class's share in the target over that in the source.
    """
    shared = _shared_classes(source, target)
    in_source, in_target = source.class_counts[shared], target.class_counts[shared]
    ratios = np.ones(len(in_source))
    if by_shares:
        ratios = (in_target / target.class_counts.sum()) / (in_source / source.class_counts.sum())
    roots = np.sqrt(np.r_[overall, np.full(len(ratios), by_class)])

    # M is E @ E.T for a column of E a gap, so it has the norm of the small matrix E.T @ E.
    products = np.diag(np.r_[overall_norm(source, target), 1 / in_source + ratios**2 / in_target])
    products[0, 1:] = products[1:, 0] = 1 / source.moments.count + ratios / target.moments.count
    norm = np.linalg.norm(products * np.outer(roots, roots))

    left, right = paired_means(source, target)
    return (left - right * np.r_[1, ratios]) * roots / np.sqrt(norm or 1.0)


def overall_norm(source: Summary, target: Summary) -> float:
    """The Frobenius norm of M for the overall gap alone, before scaling."""
    return 1 / source.moments.count + 1 / target.moments.count


def _shared_classes(source: Summary, target: Summary) -> Array:
    return (source.class_counts > 0) & (target.class_counts > 0)
