"""A check on self-training: do the target's guessed classes still mean what the source's do?"""

from __future__ import annotations

import numpy as np

from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Lesson
from domainbridge.methods.auto.translation import correlation
from domainbridge.numerics.arrays import Array, host_product, indicators, like, to_numpy
from domainbridge.numerics.moments import mean_row

_RIDGE = 2.0


def reverse_scores(encoding: Encoding, lesson: Lesson, *candidates: Array) -> list[float]:
    """For each table of target logits, how well a model trained on its classes alone predicts the source."""
    source, target = (rows - like(mean_row(rows), rows) for rows in (encoding.source, encoding.target))
    gram = to_numpy(target.T @ target).astype(np.float64)
    gram[np.diag_indices_from(gram)] += _RIDGE * np.trace(gram) / target.shape[0] + 1e-6
    classes = (indicators(logits.argmax(axis=1), logits.shape[1]) for logits in candidates)
    matrices = (np.linalg.solve(gram, host_product(target.T, each)) for each in classes)
    return [correlation(host_product(source, matrix), lesson.source) for matrix in matrices]
