"""Three label-free models of a target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import optimize

from domainbridge.data.task import Domain
from domainbridge.methods.auto.drift import unexplained_drift
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge
from domainbridge.methods.auto.quantification import shares_by_columns, shares_by_scores, suggested_shares
from domainbridge.methods.auto.sample import SourceSample, draw_target
from domainbridge.methods.auto.self_training import Rule, SelfTraining, first_offset
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.methods.auto.shares import bias_toward, brier_skill
from domainbridge.methods.auto.source_model import SourceFit
from domainbridge.methods.auto.units import unit_conversion
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.auto.vote import Graph, Vote
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.threads import in_threads, together
from domainbridge.steps.columns import Standardise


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

    def _learner(self, view: View) -> SourceRidge:
        """Its view compares the target with sources that are weighted to have the usual class shares."""
        weights = {
            each.id: np.asarray(each.weights)
            * (self.usual[each.labels] + 1e-6)
            / np.bincount(each.labels, each.weights)[each.labels]
            for each in self.sample.domains
        }
        rows = self._maker.fit(view, weights | {self.target.id: np.ones(len(self.target.labels))})
        features = Features.of(rows, self.settings.landmarks * view.kernel)
        return SourceRidge(features, self.sample.members, self.sample.weights, self.settings)

    @cached_property
    def first(self) -> SourceRidge:
        return self._learner(self.settings.views[0])

    @cached_property
    def drift(self) -> float:
        if self.is_tiny:
            return 0.0
        features, rows = (
            self.first.features,
            slice(len(self.sample.domains[0].labels) if self.is_carried else None),
        )
        return unexplained_drift(features.source[rows], self.sample.members[rows], features.target)

    @property
    def doubt(self) -> float:
        """Squared drift over skill. The weaker the model, the more a little drift looks like other shares."""
        return self.drift**2 / max(self.source.skill, 0.02)

    @cached_property
    def source_logits(self) -> Array:
        return self.source.logits(self.target.rows).astype(np.float64)

    @cached_property
    def column_shares(self) -> Array:
        if len(self.usual) > self.settings.most_classes:
            return self.sample.shares
        columns = self._maker.scaled(self.settings.views[0])
        return shares_by_columns(columns.source, self.sample.members, columns.target)

    @cached_property
    def unadapted(self) -> tuple[RowMap, Array]:
        """The source model's map to logits, and those of the target. Drift lowers their confidence.

        Its shares are by EM (Saerens et al., 2002), under a Dirichlet prior on the source's that grows with drift.
        """
        usual, count = self.source.shares, len(self.target.labels)
        factor = 1 / (1 + self.drift)
        logits = factor * self.source_logits + (1 - factor) * np.log(usual)
        shares = self._estimated_shares(logits) if self.given is None else self.given
        bias = np.log((shares + 1e-30) / usual)
        if self.drift:
            # Drift has moved all logits alike, which the shares alone do not undo.
            bias += bias_toward(logits + bias, shares, self.pull * count / (count + LEAST_ROWS), 30)
        step = Standardise(-(bias + (1 - factor) * np.log(usual)) / factor, np.full(len(usual), factor))
        return chain(self.source.logits, step), logits + bias

    def _estimated_shares(self, logits: Array) -> Array:
        usual, count = self.source.shares, len(logits)
        if not self.sample.task.has_target:
            return usual
        noise = 1 / count + 1 / max(self.source.held_out_rows, 1)
        prior = len(usual) / 2 * noise * usual
        if self.drift:
            toward = self.settings.column_weight / (1 + self.doubt)
            prior = prior + self.doubt / 2 * (usual + toward * (self.column_shares - usual))
        return shares_by_scores(
            logits, usual, self.settings.share_prior * count * prior, 0 if self.drift else 2 * noise
        )

    @property
    def pull(self) -> float:
        return self.settings.held_pull if self.given is None else 1.0

    @property
    def usual(self) -> Array:
        return self.sample.shares if self.given is None else self.given

    @cached_property
    def learners(self) -> dict[View, SourceRidge]:
        first, *others = self.settings.views
        return {first: self.first} | dict(
            zip(others, in_threads(self._learner, others, fewest=2), strict=True)
        )

    @cached_property
    def training(self) -> SelfTraining:
        graph = Graph.of(self.learners, self.settings)
        return SelfTraining.of(Vote.of(list(self.learners.values()), graph, self.settings), self.settings)

    def _free(self, training: SelfTraining) -> Rule:
        vote, settings = training.vote.without_graph(), self.settings
        offset = first_offset([each for view, each in self.learners.items() if not view.aligned], self.doubt)
        start = settings.free_sharpness * (vote.scores + offset)
        shares, training = suggested_shares(start, self.sample.shares), replace(training, vote=vote)
        return self.tempered(training.release(start, shares, settings.free_pull, settings.free_rounds))

    def _held(self, training: SelfTraining) -> Rule:
        shares = self.usual
        start = training.hold(shares)
        rule = self.tempered(training.release(start, shares, self.pull, self.settings.loose_rounds))
        if self.given is None:
            return rule
        rule = rule.rescaled(1, np.where(shares > 0, 0, -1e3))
        return rule.rescaled(1, bias_toward(rule.logits, shares, 1, 30))

    @cached_property
    def rules(self) -> list[Rule]:
        """With the shares held and, unless they are given, free."""
        runs = [self._held, self._free] if self.given is None else [self._held]
        return together(*(partial(run, self.training) for run in runs))

    @cached_property
    def clarities(self) -> list[float]:
        return [self.training.clarity(rule) for rule in self.rules]

    def logits(self, place: int) -> Array:
        """Of the source model at place 0, and of the `rules` after it."""
        return self.rules[place - 1].logits if place else self.unadapted[1]

    def tempered(self, rule: Rule) -> Rule:
        """Self-training makes a model sure of its own mistakes, so its confidence is set by the source's skill."""
        shares = rule.shares + 1e-12
        prior, goal = np.log(shares).astype(np.float32), self.settings.kept_skill * self.source.skill

        def excess(power: float) -> float:
            chances = softmax(prior + float(np.exp(power)) * (rule.logits - prior))
            return brier_skill(1 - np.vdot(chances, chances) / len(chances), chances.mean(axis=0)) - goal

        power = (
            -4.0 if excess(-4) >= 0 else 1.0 if excess(1) <= 0 else optimize.brentq(excess, -4, 1, xtol=1e-4)
        )
        return rule.rescaled(factor := float(np.exp(power)), (1 - factor) * prior)
