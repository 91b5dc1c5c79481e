"""A check on self-training: do the target's guessed classes still mean what the source's do?"""

from __future__ import annotations

import numpy as np

from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Lesson, correlation
from domainbridge.numerics.arrays import Array, indicators

_RIDGE = 2.0


def reverse_scores(encoding: Encoding, lesson: Lesson, *candidates: Array) -> list[float]:
    """For each table of target logits, how well a model trained on its classes alone predicts the source."""
    source, target = (rows - rows.mean(axis=0) for rows in (encoding.source, encoding.target))
    gram = (target.T @ target).astype(np.float64)
    gram[np.diag_indices_from(gram)] += _RIDGE * np.trace(gram) / len(target) + 1e-6
    moments = [target.T @ indicators(logits.argmax(axis=1), logits.shape[1]) for logits in candidates]
    return [correlation(source @ np.linalg.solve(gram, moment), lesson.source) for moment in moments]
