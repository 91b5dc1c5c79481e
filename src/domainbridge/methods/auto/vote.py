"""The views' models together: how far each is trusted, and their common scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from domainbridge.methods.auto.learner import Lesson
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.voter import MOST_LANDMARKS, Voter
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.maps import RowMap
from domainbridge.steps.combining import Summed

#: The size of drift at which half of the target's offset is put down to it.
_EVEN_DRIFT = 0.7
#: Views with less than this share of the best one's weight are dropped, which speeds prediction.
_LEAST_TRUST = 0.02
#: Counts of mistakes part two views only once they are well above this.
_TRIFLING_MISTAKES = 300


def spread(scores: Array) -> float:
    return float(np.sqrt(scores.var(axis=0).mean())) + 1e-4


@dataclass(frozen=True)
class Scores:
    """The target's scores in one round, and the matrix that each view adds to them."""

    values: Array
    matrices: tuple[Array, ...]


@dataclass(frozen=True)
class Vote:
    voters: Sequence[Voter]
    lesson: Lesson
    settings: Settings
    is_text: bool

    @cached_property
    def trust(self) -> Array:
        merits = np.array([voter.learner.merit for voter in self.voters])
        if self.is_text:
            # These views differ mostly in what their cut to a few axes lost, and mistakes on the source show that.
            merits /= np.sqrt([voter.learner.mistakes + _TRIFLING_MISTAKES for voter in self.voters])
        weights = (merits / merits.max()) ** self.settings.trust_power
        weights[weights < _LEAST_TRUST] = 0
        return weights / weights.sum()

    def unaligned(self) -> Vote:
        """Only the views that treat both domains alike."""
        return replace(self, voters=[voter for voter in self.voters if not voter.view.aligned])

    def _combine(self, fits: Sequence[tuple[Array, Array]]) -> Scores:
        """The weighted mean of scores of equal spread, itself of spread one."""
        factors = [float(trust) / spread(scores) for trust, (_, scores) in zip(self.trust, fits, strict=True)]
        total = np.sum([factor * scores for factor, (_, scores) in zip(factors, fits, strict=True)], axis=0)
        scale = spread(total)
        matrices = [factor / scale * matrix for factor, (matrix, _) in zip(factors, fits, strict=True)]
        return Scores(total / scale, tuple(matrices))

    @cached_property
    def first(self) -> Scores:
        """Scores from the real labels alone."""
        return self._combine([(voter.learner.first, voter.learner.first_scores) for voter in self.voters])

    @cached_property
    def belief(self) -> float:
        """How far the gap between the domains' mean scores speaks of class shares, and not of drift."""
        shared = self.unaligned().voters
        drift = min(each.drift.size for each in shared if each.view.model in ("kernel", "linear"))
        return 1 / (1 + (drift / _EVEN_DRIFT) ** 2)

    @cached_property
    def source_scores(self) -> Array:
        """Held-out scores of spread one, measured from the midpoint of the classes."""
        scores, counts = self._held_out, self.lesson.source.sum(axis=0)
        return scores - ((self.lesson.source.T @ scores)[counts > 0] / counts[counts > 0, None]).mean(axis=0)

    @cached_property
    def _held_out(self) -> Array:
        shared = self.unaligned()
        scores = np.tensordot(shared.trust, [each.learner.source_scores for each in shared.voters], 1)
        return scores / spread(scores)

    @cached_property
    def offset(self) -> Array:
        """The target's mean scores, which centring took from `first`. Under drift, the source's stand in."""
        shared = self.unaligned()
        seen = shared.trust @ [v.learner.offset / spread(v.learner.first_scores) for v in shared.voters]
        gap = seen - self._held_out.mean(axis=0)
        return (self.source_scores.mean(axis=0) + self.belief * gap).astype(np.float32)

    def guesses(self, logits: Array) -> Array:
        """Probabilities for the target's rows, with its real labels in place."""
        probabilities, known = softmax(logits), self.lesson.known
        probabilities[known] = self.lesson.target[known]
        # Denormal numbers would slow every product that follows.
        return np.where(probabilities > 1e-12, probabilities, 0)

    def refit(self, guesses: Array) -> Scores:
        """Held-out scores after training on the guesses too."""
        fits = [
            voter.learner.refit(guesses) if trust else (voter.learner.first, voter.learner.first_scores)
            for voter, trust in zip(self.voters, self.trust, strict=True)
        ]
        return self._combine(fits)

    def fitted_scores(self, scores: Scores) -> Array:
        """What `scorer` gives for the sampled target rows: unlike `scores.values`, these are not held out."""
        return np.sum(
            [v.learner.scores(m) for v, m in zip(self.voters, scores.matrices, strict=True)], axis=0
        )

    def scorer(self, domain: int, scores: Scores) -> RowMap:
        used = zip(self.voters, scores.matrices, self.trust, strict=True)
        return Summed(
            tuple(voter.scorer(domain, matrix) for voter, matrix, trust in used if trust), MOST_LANDMARKS
        )
