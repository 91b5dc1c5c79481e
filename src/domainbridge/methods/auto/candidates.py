"""Three label-free models of a target, and the weight that each deserves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, special

from domainbridge.data.task import Domain
from domainbridge.methods.auto.drift import reverse_scores, unexplained_drift
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge
from domainbridge.methods.auto.sample import SourceSample, draw_target
from domainbridge.methods.auto.self_training import Rule, SelfTraining, first_offset, suggested_shares
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.methods.auto.shares import bias_toward, brier_skill
from domainbridge.methods.auto.source_model import SourceFit
from domainbridge.methods.auto.units import unit_conversion
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.auto.vote import Graph, Vote, spread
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
    #: The target's sampled rows after `conversion`, and their numbers in it.
    target: Domain
    conversion: RowMap
    origins: Array
    #: The target's class shares, if the user knows them.
    given: Array | None
    settings: Settings
    #: Whether `source` comes from an earlier fit. It then knows only the first of the sample's domains.
    is_carried: bool = False

    @classmethod
    def of(
        cls, sample: SourceSample, source: SourceFit, target: Domain, given: Array | None, settings: Settings
    ) -> Candidates:
        drawn, origins = draw_target(target, sample.is_text, settings)
        conversion = unit_conversion(sample, drawn.rows, settings.other_units)
        if given is not None:
            given = given[sample.classes] + (not given[sample.classes].any())
            given = given / given.sum()
        converted = replace(drawn, rows=conversion(drawn.rows))
        return cls(sample, source.of_classes(sample.classes), converted, conversion, origins, given, settings)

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

    def _learner(self, view: View, shares: Array) -> SourceRidge:
        """Its view compares the target with sources that are weighted to have these class shares."""
        weights = {
            each.id: np.asarray(each.weights)
            * (shares[each.labels] + 1e-6)
            / np.bincount(each.labels, each.weights)[each.labels]
            for each in self.sample.domains
        }
        rows = self._maker.fit(view, weights | {self.target.id: np.ones(len(self.target.labels))})
        features = Features.of(rows, self.settings.landmarks * view.kernel)
        return SourceRidge(features, self.sample.members, self.sample.weights, self.settings)

    @cached_property
    def first(self) -> SourceRidge:
        return self._learner(self.settings.views[0], self.usual)

    @cached_property
    def drift(self) -> float:
        if self.is_tiny:
            return 0.0
        features, rows = (
            self.first.features,
            slice(len(self.sample.domains[0].labels) if self.is_carried else None),
        )
        return unexplained_drift(features.source[rows], self.sample.members[rows], features.target)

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
            # The weaker the model, the more a little drift looks like a great change of shares.
            doubt = self.drift**2 / np.clip(2 * self.source.skill, 0.02, 1)
            doubt += len(usual) / 2 * (1 / count + 1 / max(self.source.held_out_rows, 1))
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

    @property
    def usual(self) -> Array:
        return self.sample.shares if self.given is None else self.given

    def _learners(self, shares: Array) -> dict[View, SourceRidge]:
        first, *others = self.settings.views
        return {first: self.first} | {view: self._learner(view, shares) for view in others}

    @cached_property
    def held_learners(self) -> dict[View, SourceRidge]:
        return self._learners(self.usual)

    @cached_property
    def held_training(self) -> SelfTraining:
        graph = Graph.of(self.held_learners, self.settings)
        return SelfTraining.of(
            Vote.of(list(self.held_learners.values()), graph, self.settings), self.settings
        )

    def _start(self, scores: Array, learners: list[SourceRidge]) -> tuple[Array, Array]:
        """Logits from the source's labels alone, and the class shares that they suggest."""
        logits = self.settings.free_sharpness * (scores + first_offset(learners, self.drift))
        return logits, suggested_shares(logits, self.sample.shares)

    @cached_property
    def _free_learners(self) -> dict[View, SourceRidge]:
        shares = self._start(self.first.scores / spread(self.first.scores), [self.first])[1]
        has_moved = np.abs(shares - self.usual).sum() / 2 >= self.settings.least_move
        return self._learners(shares) if has_moved else self.held_learners

    @cached_property
    def free_training(self) -> SelfTraining:
        """With less smoothing, which would let large classes swallow small ones."""
        held = self.held_training
        graph = replace(held.vote.graph, smoothing=held.vote.graph.smoothing / 2)
        vote = Vote.of(list(self._free_learners.values()), graph, self.settings)
        return (
            replace(held, vote=vote)
            if self._free_learners is self.held_learners
            else SelfTraining.of(vote, self.settings)
        )

    @cached_property
    def held(self) -> Rule:
        shares, training = self.usual, self.held_training
        pull = self.settings.held_pull if self.given is None else 0.95
        rule = self.tempered(
            training.release(training.hold(shares), shares, pull, self.settings.loose_rounds)
        )
        if self.given is None:
            return rule
        rule = rule.rescaled(1, np.where(shares > 0, 0, -1e3))
        return rule.rescaled(1, bias_toward(rule.logits, shares, 1, 30))

    @cached_property
    def free(self) -> Rule:
        unaligned = [each for view, each in self._free_learners.items() if not view.aligned]
        start, settings = self._start(self.free_training.vote.scores, unaligned), self.settings
        return self.tempered(self.free_training.release(*start, settings.free_pull, settings.free_rounds))

    def rule(self, place: int) -> Rule:
        """By its place in `weights`."""
        return self.held if place == 1 else self.free

    def logits(self, place: int) -> Array:
        return self.rule(place).logits if place else self.unadapted[1]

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
        """For self-training speak drift, distinct classes, and a source model that answers otherwise on the target.

        Against it speak trees that beat the views, and rare classes that overlap a common one.
        """
        shares, source, chances = self.sample.shares, self.source, softmax(self.source_logits)
        overlap = (1 - special.entr(shares).sum() / np.log(max(len(shares), 2))) * (1 - source.skill)
        less_sure = abs(source.accuracy - chances.max(axis=1).mean()) + 0.02
        changed = less_sure + np.abs(chances.mean(axis=0) - shares).sum() / 2
        lead = source.skill - source.ridge_skill
        return np.array(
            [1, np.log(self.drift), source.skill, lead, overlap, np.log(changed), np.log(less_sure)]
        )

    @property
    def free_signs(self) -> Array:
        """For free shares speak clearer clusters; against them, following the source model's bias, and collapse."""
        clearer = self.free_training.clarity(self.free) - self.held_training.clarity(self.held)
        unadapted, held, free = (self.logits(place).argmax(axis=1) for place in range(3))
        closer = np.mean(free == unadapted) - np.mean(held == unadapted)
        return np.array([1, np.tanh(clearer.max() / 0.02), np.tanh(closer / 0.1), min(clearer[0] + 0.3, 0)])

    @cached_property
    def weights(self) -> Array:
        """Of `unadapted`, `held` and `free`, by two logistic gates."""
        # Views that miss most of what the source model knows have nothing to build on.
        may_adapt = 2 * self.source.ridge_skill > self.source.skill and self.drift > 0
        adapt = self._gate(self.settings.adapt_gate, self.adapt_signs) if may_adapt else 0.0
        adapt = adapt if adapt and self._keeps_the_classes() else 0.0
        free = self._gate(self.settings.free_gate, self.free_signs) if adapt and self.given is None else 0.0
        return np.array([1 - adapt, adapt * (1 - free), adapt * free])

    def _keeps_the_classes(self) -> bool:
        """Self-training may follow clusters that are no classes, such as batches."""
        view, rules = self.first.features.view, [self.held, self.free] if self.given is None else [self.held]
        tables = self.first.scores, *(rule.logits for rule in rules)
        before, *after = reverse_scores(view.source, self.sample.members, view.target, *tables)
        return max(after) >= self.settings.least_reverse * before

    def _gate(self, coefficients: tuple[float, ...], signs: Array) -> float:
        least = self.settings.least_weight
        return float(np.clip((special.expit(signs @ coefficients) - least) / (1 - 2 * least), 0, 1))
