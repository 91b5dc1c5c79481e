"""Three label-free models of a target, and the weight that each deserves."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import optimize, special

from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import Domain
from domainbridge.methods.auto.drift import unexplained_drift
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.self_training import Rule, SelfTraining, first_offset, suggested_shares
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.methods.auto.shares import bias_toward, brier_skill
from domainbridge.methods.auto.source_model import SourceFit
from domainbridge.methods.auto.views import ViewMaker, Weights
from domainbridge.methods.auto.vote import Vote
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.steps.columns import Standardise
from domainbridge.steps.priors import shares_by_em


@dataclass
class Candidates:
    """The source model under the target's class shares, and self-training with those shares held or free.

    Each is computed on first use, so a target that has not drifted costs no self-training.
    """

    sample: SourceSample
    source: SourceFit
    target: Domain
    #: The target's class shares, if the user knows them.
    given: Array | None
    settings: Settings
    #: For each round of self-training, the share of rows that changed class.
    history: list[float] = field(default_factory=list)

    @property
    def is_tiny(self) -> bool:
        """Whether the target is absent, or so small that its statistics would be chance and give its rows away."""
        return not self.sample.task.has_target or len(self.target.labels) < LEAST_ROWS

    @cached_property
    def _maker(self) -> ViewMaker:
        return ViewMaker(
            Encoding.of([*self.sample.domains, self.target], self.sample.categories, self.settings),
            self.settings,
        )

    def _learner(self, view: View) -> SourceRidge:
        features = Features.of(self._maker.fit(view, self._weights), self.settings.landmarks * view.kernel)
        return SourceRidge(features, self.sample.members, self.sample.weights, self.settings)

    @cached_property
    def first(self) -> SourceRidge:
        return self._learner(self.settings.views[0])

    @cached_property
    def drift(self) -> float:
        if self.is_tiny:
            return 0.0
        return unexplained_drift(self.first.features.source, self.sample.members, self.first.features.target)

    @cached_property
    def source_logits(self) -> Array:
        return self.source.logits(self.target.rows).astype(np.float64)

    @cached_property
    def unadapted(self) -> tuple[RowMap, Array]:
        """The source model's map to logits, and those of the target. Drift lowers their confidence.

        Its shares are by EM (Saerens et al., 2002), under a Dirichlet prior on the source's that grows with drift.
        """
        usual, count = self.source.shares, len(self.target.labels)
        factor = 1 / (1 + self.drift)
        logits = factor * self.source_logits + (1 - factor) * np.log(usual)
        if self.given is None and not self.sample.task.has_target:
            bias = np.zeros(len(usual))
        elif self.given is None:
            doubt = self.drift**2 + 1 / count + 1 / max(self.source.held_out_rows, 1)
            prior_rows = self.settings.share_prior * doubt * count * usual
            bias = np.log(
                shares_by_em(softmax(logits), usual, prior_rows, max_iter=50, tol=1e-4).solution / usual
            )
        else:
            bias = np.log((self.given + 1e-30) / usual)
            bias += bias_toward(logits + bias, self.given, count / (count + LEAST_ROWS), 30) * (
                self.drift > 0
            )
        step = Standardise(-(bias + (1 - factor) * np.log(usual)) / factor, np.full(len(usual), factor))
        return chain(self.source.logits, step), logits + bias

    @cached_property
    def _weights(self) -> Weights:
        """Row weights under which each source has the class shares that are held."""
        weights = {
            each.id: each.weights
            * (self._usual[each.labels] + 1e-6)
            / np.bincount(each.labels, each.weights)[each.labels]
            for each in self.sample.domains
        }
        return weights | {self.target.id: np.ones(len(self.target.labels))}

    @property
    def _usual(self) -> Array:
        return self.sample.shares if self.given is None else self.given

    @cached_property
    def _learners(self) -> dict[View, SourceRidge]:
        first, *others = self.settings.views
        return {first: self.first} | {view: self._learner(view) for view in others}

    @cached_property
    def vote(self) -> Vote:
        return Vote.of(list(self._learners.values()), self.settings)

    @cached_property
    def _first_scores(self) -> Array:
        return self.vote.combine([each.scores for each in self.vote.learners])[0]

    @cached_property
    def _training(self) -> SelfTraining:
        count, n_classes = len(self.target.labels), len(self.sample.classes)
        models = self.vote.joint(self.settings.source_weight, np.ones(count), np.arange(n_classes), n_classes)
        return SelfTraining(self.vote, models, np.full(count, UNLABELLED), self.settings)

    @cached_property
    def held(self) -> Rule:
        shares, training = self._usual, self._training
        pull = self.settings.held_pull if self.given is None else 0.95
        rule, history = training.release(
            training.hold(self._first_scores, shares), shares, pull, self.settings.rounds // 2
        )
        self.history = self.history or history
        rule = self.tempered(rule)
        if self.given is None:
            return rule
        rule = rule.rescaled(1, np.where(shares > 0, 0, -1e3))
        return rule.rescaled(1, bias_toward(rule.logits, shares, 1, 30))

    @cached_property
    def free(self) -> Rule:
        unaligned = [each for view, each in self._learners.items() if not view.aligned]
        logits = self.settings.free_sharpness * (self._first_scores + first_offset(unaligned, self.drift))
        start = logits, suggested_shares(logits, self.sample.shares)
        rule, self.history = self._training.release(*start, self.settings.free_pull, self.settings.rounds)
        return self.tempered(rule)

    def tempered(self, rule: Rule) -> Rule:
        """Self-training makes a model sure of its own mistakes, so its confidence is set by the source's skill."""
        shares = softmax(rule.logits).mean(axis=0, dtype=np.float64) + 1e-12
        prior, goal = np.log(shares).astype(np.float32), self.settings.kept_skill * self.source.skill

        def excess(power: float) -> float:
            chances = softmax(prior + float(np.exp(power)) * (rule.logits - prior))
            return brier_skill(1 - np.vdot(chances, chances) / len(chances), chances.mean(axis=0)) - goal

        power = (
            -4.0 if excess(-4) >= 0 else 1.0 if excess(1) <= 0 else optimize.brentq(excess, -4, 1, xtol=1e-4)
        )
        return rule.rescaled(factor := float(np.exp(power)), (1 - factor) * prior)

    @property
    def adapt_signs(self) -> Array:
        """What speaks for self-training: drift, and classes that the views tell apart as well as the trees do."""
        gain = self.source.skill - self.source.ridge_skill
        return np.array([1, np.log(self.drift + 1e-4), self.source.skill, gain])

    @property
    def free_signs(self) -> Array:
        """What speaks for other class shares: clearer clusters, and a small move."""
        clearer = self._training.clarity(self.free) - self._training.clarity(self.held)
        moved = np.abs(softmax(self.free.logits).mean(axis=0) - self.sample.shares).sum() / 2
        return np.array([1, *clearer, moved])

    @cached_property
    def weights(self) -> Array:
        """Of `unadapted`, `held` and `free`, by two logistic gates."""
        adapt = self._gate(self.settings.adapt_gate, self.adapt_signs) if self.drift else 0.0
        free = self._gate(self.settings.free_gate, self.free_signs) if adapt and self.given is None else 0.0
        return np.array([1 - adapt, adapt * (1 - free), adapt * free])

    def _gate(self, coefficients: tuple[float, ...], signs: Array) -> float:
        least = self.settings.least_weight
        return float(np.clip((special.expit(signs @ coefficients) - least) / (1 - 2 * least), 0, 1))
