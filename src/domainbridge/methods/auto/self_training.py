"""Self-training: rounds of pseudo-labelling the target and refitting, with the class shares held or free."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from domainbridge.data.outcome import UNLABELLED
from domainbridge.methods.auto.learner import Features, JointRidge, SourceRidge, correlation
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import bias_toward
from domainbridge.methods.auto.vote import Vote, spread
from domainbridge.numerics.arrays import Array, indicators, softmax


@dataclass(frozen=True)
class Rule:
    """Logits that are linear in some views' features: a matrix for each view, and a bias."""

    matrices: Mapping[Features, Array]
    bias: Array
    #: Of the target's sampled rows; and the same, had each row been left out of the last fit.
    logits: Array
    held_out: Array
    #: For each round, the share of those that changed class.
    history: tuple[float, ...] = ()

    @property
    def shares(self) -> Array:
        return softmax(self.logits).mean(axis=0, dtype=np.float64)

    def rescaled(self, factor: float, bias: Array) -> Rule:
        matrices = {features: factor * matrix for features, matrix in self.matrices.items()}
        own, logits, held_out = (factor * each + bias for each in (self.bias, self.logits, self.held_out))
        return Rule(matrices, own, logits, held_out, self.history)


def first_offset(learners: Sequence[SourceRidge], doubt: float) -> Array:
    """The target's mean scores, from the midpoint of the classes. Under drift, the source's stand in."""
    weights = np.array([each.validation for each in learners]) ** 8
    weights, members = weights / weights.sum(), learners[0].members
    held_out = np.tensordot(weights, [each.held_out for each in learners], 1)
    held_out /= spread(held_out)
    usual = held_out.mean(axis=0) - (members.T @ held_out / members.sum(axis=0)[:, None]).mean(axis=0)
    gap = weights @ [each.offset / spread(each.scores) for each in learners] - held_out.mean(axis=0)
    return (usual + gap / (1 + doubt / 2)).astype(np.float32)


@dataclass(frozen=True)
class SelfTraining:
    """Each round refits the views on the source and on soft pseudo-labels, and decodes their scores anew."""

    vote: Vote
    models: Sequence[JointRidge]
    #: The target's own, which no round changes.
    labels: Array
    settings: Settings

    @classmethod
    def of(cls, vote: Vote, settings: Settings) -> SelfTraining:
        """For a target without labels."""
        count, n_classes = vote.scores.shape
        models = vote.joint(settings.source_weight, np.ones(count), np.arange(n_classes), n_classes)
        return cls(vote, models, np.full(count, UNLABELLED), settings)

    def pseudo_labels(self, logits: Array) -> Array:
        chances, known = softmax(logits.astype(np.float32)), np.flatnonzero(self.labels != UNLABELLED)
        chances[known] = indicators(self.labels[known], logits.shape[1])
        # Denormal numbers would slow every product that follows.
        return np.where(chances > 1e-12, chances, 0)

    def _scores(self, pseudo_labels: Array) -> Array:
        return self.vote.combine([model.refit(pseudo_labels)[1] for model in self.models])[0]

    def hold(self, shares: Array) -> Array:
        """Logits after rounds in which Sinkhorn's iteration holds the class shares."""
        before, scores = None, self.vote.scores
        for _ in range(self.settings.held_rounds):
            logits = self.settings.held_sharpness * scores
            logits += bias_toward(logits, shares, 0.95)
            if np.mean((classes := logits.argmax(axis=1)) != before) < self.settings.settled:
                break
            before, scores = classes, self._scores(self.pseudo_labels(logits))
        return logits

    def release(self, logits: Array, anchor: Array, pull: float, rounds: int) -> Rule:
        """Rounds in which clear clusters set the shares, and doubtful rows lean toward `anchor`."""
        history = []
        for number in range(rounds):
            before, pseudo_labels = logits.argmax(axis=1), self.pseudo_labels(logits)
            solutions, each = zip(*(model.refit(pseudo_labels) for model in self.models), strict=True)
            # New rows have no neighbours, so the last round does without.
            scores, factors = self.vote.combine(each, smooth=number + 1 < rounds)
            for _ in range(2):
                decoder, bias = self._decoder(scores, pseudo_labels)
                logits = np.dot(scores, decoder) + bias
                logits += bias_toward(logits, anchor, pull)
                pseudo_labels = self.pseudo_labels(logits)
            history.append(float(np.mean(before != logits.argmax(axis=1))))
        matrices = {
            model.features: np.dot(factor * model.unwhitened(solution), decoder)
            for model, solution, factor in zip(self.models, solutions, factors, strict=True)
        }
        fitted = sum(features.target @ matrix for features, matrix in matrices.items())
        bias = (logits - fitted).mean(axis=0)
        return Rule(matrices, bias, fitted + bias, logits, tuple(history))

    def _decoder(self, scores: Array, pseudo_labels: Array) -> tuple[Array, Array]:
        """One EM step for Gaussian classes with one covariance.

        A mean near the centre would collect every row that looks like nothing, so all are kept equally far from
        it. But among plain classes one may well lie between two others.
        """
        masses, count = pseudo_labels.sum(axis=0, dtype=np.float64) + 1e-3, scores.shape[1]
        if count > self.settings.most_classes:
            return np.array(self.settings.held_sharpness, np.float32), np.zeros(count, np.float32)
        scores = scores.astype(np.float64)
        means = pseudo_labels.T @ scores / masses[:, None]
        within = (scores.T @ scores - (means.T * masses) @ means) / masses.sum()
        within += (0.2 * max(np.trace(within), 0) / count + 0.01) * np.eye(count)
        centre = means.mean(axis=0)
        directions = np.linalg.solve(within, (means - centre).T)
        lengths = np.einsum("ij,ji->i", means - centre, directions) + 1e-9
        if self.vote.has_plain_classes:
            bias = np.log(masses) - centre @ directions - lengths / 2
            return directions.astype(np.float32), (bias - bias.mean()).astype(np.float32)
        directions *= np.sqrt(lengths.mean() / lengths)
        return directions.astype(np.float32), (np.log(masses) - centre @ directions).astype(np.float32)

    def clarity(self, rule: Rule) -> float:
        """The correlation of a rule's classes with the held-out scores of models that are fitted to them."""
        classes = indicators(rule.logits.argmax(axis=1), len(rule.bias))
        return correlation(self._scores(classes), classes)
