"""From a sample to a vote: which sources count, whether an offset comes off, and each view in turn."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Lesson
from domainbridge.methods.auto.self_training import first_shares
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.methods.auto.sources import thin_sources, weigh_sources
from domainbridge.methods.auto.translation import is_translated
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.auto.vote import Vote
from domainbridge.methods.auto.voter import Voter
from domainbridge.numerics.arrays import Array


def source_shares(sample: Task) -> Array:
    """A class that only the target's labels hold counts as an average one."""
    counts = np.bincount(sample.source_labels, minlength=sample.n_classes).astype(np.float64)
    counts[counts == 0] = counts.mean()
    return counts / counts.sum()


def _share_weights(sample: Task, shares: Array) -> dict[int, Array]:
    """Row weights under which each source has `shares`."""
    weights = {
        source.id: (shares[source.labels] + 1e-6) / np.bincount(source.labels)[source.labels]
        for source in sample.sources
    }
    return weights | {target.id: np.ones(len(target.labels)) for target in sample.targets}


@dataclass(frozen=True)
class Opening:
    """The first view's rows, and the voters that need no guess at the target's shares."""

    maker: ViewMaker
    first: Encoding
    voters: dict[View, Voter]

    @classmethod
    def of(cls, maker: ViewMaker, sample: Task, first: Encoding | None = None) -> Opening:
        views = list(filter(maker.applies, maker.settings.views))
        weights = _share_weights(sample, source_shares(sample))
        encodings = {views[0]: first or maker.fit(views[0], weights)}
        encodings |= {view: maker.fit(view, weights) for view in views if view.model == "plain"}
        voters = {
            view: Voter.of(view, rows, maker.lesson, maker.settings.seed) for view, rows in encodings.items()
        }
        return cls(maker, encodings[views[0]], voters)

    @property
    def surprise(self) -> float:
        return next(iter(self.voters.values())).drift.surprise

    def without_translation(self, sample: Task) -> Opening:
        """For a target that is the source but for an offset, the opening once that is taken off."""
        linear = (voter.learner for view, voter in self.voters.items() if view.model == "plain")
        labels = sample.source_labels
        if not any(
            is_translated(each.source_scores, labels, each.first_scores, each.offset) for each in linear
        ):
            return self
        moved = Opening.of(replace(self.maker, read=self.maker.read.untranslated()), sample)
        # Rows selected from one end of the source's range have another mean too, but still differ once moved.
        return moved if moved.surprise < min(self.surprise, self.maker.settings.least_drift) else self

    def vote(self, sample: Task, shares: Array | None) -> Vote:
        """With all the other views, which compare the domains at the given or guessed shares."""
        maker, lesson, settings = self.maker, self.maker.lesson, self.maker.settings
        alone = Vote(list(self.voters.values())[:1], lesson, settings, maker.is_text)
        weights = _share_weights(
            sample, first_shares(alone, source_shares(sample)) if shares is None else shares
        )
        voters = [
            self.voters.get(view) or Voter.of(view, maker.fit(view, weights), lesson, settings.seed)
            for view in filter(maker.applies, settings.views)
        ]
        return replace(alone, voters=voters)


def open_vote(sample: Task, spare: tuple[Domain, ...], settings: Settings) -> tuple[Task, Array, Opening]:
    """The sample after doubtful sources are thinned, each source's weight, and the opening on that sample."""
    maker = ViewMaker(Encoding.of(sample), Lesson.of(sample), settings, spare)
    first = maker.fit(settings.views[0], _share_weights(sample, source_shares(sample)))
    trust = weigh_sources(sample, first) if len(sample.sources) > 1 or len(sample.known) else np.ones(1)
    if trust.min() >= 1:
        return sample, trust, Opening.of(maker, sample, first)
    sample, weights = thin_sources(sample, trust)
    doubted = {source.id for source, weight in zip(sample.sources, trust, strict=True) if weight < 0.5}
    spare = tuple(source for source in spare if source.id not in doubted)
    maker = ViewMaker(Encoding.of(sample), Lesson.of(sample, weights), settings, spare)
    return sample, trust, Opening.of(maker, sample)
