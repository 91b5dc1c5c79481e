"""Drawing a probability sample of the target that measures a model with few labels."""

from __future__ import annotations

import numpy as np

from domainbridge.data.task import Audit
from domainbridge.numerics.arrays import Array

#: The share of the sample that is spread evenly, because a model is often sure and wrong.
_EVEN_SHARE = 0.6


def inclusion_chances(sizes: Array, count: int) -> Array:
    """In proportion to `sizes`, as far as no chance passes 1, and adding up to `count`."""
    ordered = np.sort(sizes)[::-1]
    factors = (count - np.arange(count)) / np.cumsum(ordered[::-1])[::-1][:count]
    return np.minimum(sizes * factors[np.argmax(factors * ordered[:count] <= 1 + 1e-12)], 1)


def draw_audit(error_scale: Array, count: int, seed: int = 0) -> Audit:
    """More rows where errors vary more (Neyman), by systematic sampling along that scale, which stratifies.

    The rows come in random order, so that labelling only the first of them still gives a probability sample.
    """
    rng, count = np.random.default_rng(seed), min(count, len(error_scale))
    error_scale = np.nan_to_num(error_scale.astype(np.float64))
    sizes = _EVEN_SHARE + (1 - _EVEN_SHARE) * error_scale / (error_scale.mean() or 1)
    chances = inclusion_chances(sizes, count)
    order = np.lexsort([rng.random(len(sizes)), sizes])
    marks = rng.uniform(1e-6, 1 - 1e-6) + np.arange(count)
    rows = rng.permutation(order[np.searchsorted(np.cumsum(chances[order]), marks)])
    return Audit(rows, 1 / chances[rows])
