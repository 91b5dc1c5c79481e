"""How far to trust each source, judged by a small model of its own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Learner, Lesson
from domainbridge.methods.auto.translation import correlation
from domainbridge.methods.auto.vote import spread
from domainbridge.methods.auto.voter import RIDGES
from domainbridge.numerics.arrays import Array, indicators
from domainbridge.numerics.selection import stratified_indices, take_rows

_LEAST_WEIGHT, _THINNED_BELOW = 0.01, 0.3
#: With this many target labels, their verdict on a source counts half.
_EVEN_LABELS = 10


def weigh_sources(sample: Task, encoding: Encoding) -> Array:
    """From 0.01 to 1 for each source, by its merit, its agreement with the others and the target's labels."""
    target = sample.targets[0]
    unlabelled = replace(sample, targets=(replace(target, labels=np.full_like(target.labels, -1)),))
    learners = [
        Learner(
            encoding.rows[source.id],
            encoding.target,
            Lesson.of(replace(unlabelled, sources=(source,))),
            RIDGES["linear"],
        )
        for source in sample.sources
    ]
    tested = np.array([_borne_out(learner, sample) for learner in learners])
    merits = tested * [learner.merit for learner in learners]
    opinions = [learner.first_scores / spread(learner.first_scores) for learner in learners]
    consensus = np.tensordot(merits**2, opinions, 1)
    worth = merits * [max(correlation(opinion, consensus), 0.01) for opinion in opinions]
    return np.maximum(tested.max() * (worth / worth.max()) ** 3, _LEAST_WEIGHT)


def thin_sources(sample: Task, trust: Array) -> tuple[Task, Array]:
    """Drop most rows of the sources that are trusted far less than the best, and weigh each row that stays.

    A weight alone would leave them their full say in column statistics, merits and calibration.
    """
    kept, sources = np.minimum(trust / (_THINNED_BELOW * trust.max()), 1), []
    for source, share in zip(sample.sources, kept, strict=True):
        rows = stratified_indices(source.labels, round(share * len(source.labels)))
        sources.append(replace(source, rows=take_rows(source.rows, rows), labels=source.labels[rows]))
    return replace(sample, sources=tuple(sources)), np.repeat(trust / kept, [len(s.labels) for s in sources])


def _borne_out(learner: Learner, sample: Task) -> float:
    """1 for a source whose model does at least half as well on the target's labels as on its own."""
    known = sample.known
    if len(np.unique(sample.target_labels[known])) < 2:
        return 1.0
    tested = correlation(
        learner.first_scores[known], indicators(sample.target_labels[known], sample.n_classes)
    )
    # A few labels, or hard ones, get the benefit of one standard error.
    ratio = 2 * (tested + 1 / np.sqrt(len(known))) / learner.learnable
    return float(np.clip(ratio, _LEAST_WEIGHT, 1) ** (len(known) / (len(known) + _EVEN_LABELS)))
