"""How far to trust each of several sources, judged by a small model of its own."""

from __future__ import annotations

import numpy as np

from domainbridge.data.task import Domain
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge, correlation
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.auto.vote import spread
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.cells import LEAST_ROWS

_LEAST_TRUST = 0.01


def weigh_sources(sample: SourceSample, target: Domain, settings: Settings) -> dict[int, float]:
    """From 0.01 to 1 for each source, by its validation score, its agreement with the others and any labels."""
    domains = [*sample.domains, target]
    view = ViewMaker(Encoding.of(domains, sample.categories, settings), settings).fit(settings.views[0], {})
    ends = np.cumsum([len(each.labels) for each in sample.domains])[:-1]
    learners = [
        SourceRidge(
            Features(Encoding({}, {key: view.rows[key] for key in (each.id, target.id)})),
            members,
            np.asarray(each.weights),
            settings,
        )
        for each, members in zip(sample.domains, np.split(sample.members, ends), strict=True)
    ]
    scores = np.array([each.validation * borne_out(each, target, sample.classes) for each in learners])
    opinions = [each.scores / spread(each.scores) for each in learners]
    consensus = np.tensordot(scores**2, opinions, 1)
    worth = scores * [max(correlation(opinion, consensus), _LEAST_TRUST) for opinion in opinions]
    trust = np.maximum((worth / worth.max()) ** 3, _LEAST_TRUST)
    return {each.id: float(weight) for each, weight in zip(sample.domains, trust, strict=True)}


def borne_out(learner: SourceRidge, target: Domain, classes: Array) -> float:
    """1 for a model that does at least half as well on the target's labels as on the source's, and else less."""
    known = target.known[np.isin(target.labels[target.known], classes)]
    if len(np.unique(target.labels[known])) < 2:
        return 1.0
    tested = correlation(learner.scores[known], (target.labels[known, None] == classes).astype(np.float32))
    # A few labels, or hard ones, get the benefit of one standard error.
    ratio = (
        2
        * (tested + 1 / np.sqrt(len(known)))
        / max(correlation(learner.held_out, learner.members), _LEAST_TRUST)
    )
    return float(np.clip(ratio, _LEAST_TRUST, 1) ** (len(known) / (len(known) + LEAST_ROWS)))
