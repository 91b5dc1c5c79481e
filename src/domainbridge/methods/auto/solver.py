"""The whole fit for one target."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from domainbridge.methods.auto.confidence import calibrate
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Lesson
from domainbridge.methods.auto.reverse import reverse_scores
from domainbridge.methods.auto.sample import draw_sample
from domainbridge.methods.auto.self_training import State, first_shares, self_train, start, train_with_shares
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.sources import thin_sources, weigh_sources
from domainbridge.methods.auto.unadapted import Unadapted
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.auto.vote import Vote
from domainbridge.methods.auto.voter import Voter
from domainbridge.methods.domains import Domain, Domains
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, Softmax, chain
from domainbridge.numerics.scores import is_translated

SHARES_ONLY = "shares only"


@dataclass(frozen=True)
class Adaptation:
    """One target's model. `AutoAdapter` describes the figures."""

    #: From raw rows to probabilities, for the target and for each source.
    heads: dict[int, RowMap]
    class_shares: Array
    strategy: str
    source_weights: dict[int, float]
    source_accuracy: float
    unadapted_agreement: float
    history: Array


def source_shares(sample: Domains) -> Array:
    """A class that only the target's labels hold counts as an average one."""
    counts = np.bincount(sample.source_labels, minlength=sample.n_classes).astype(np.float64)
    counts[counts == 0] = counts.mean()
    return counts / counts.sum()


def _share_weights(sample: Domains, shares: Array) -> dict[int, Array]:
    """Row weights under which each source has `shares`."""
    weights = {
        source.id: (shares[source.labels] + 1e-6) / np.bincount(source.labels)[source.labels]
        for source in sample.sources
    }
    return weights | {target.id: np.ones(len(target.labels)) for target in sample.targets}


def _first_view(
    sample: Domains, weights: Array | None, spare: tuple[Domain, ...], settings: Settings
) -> tuple[ViewMaker, Encoding]:
    maker = ViewMaker(Encoding.of(sample), Lesson.of(sample, weights), settings, spare)
    return maker, maker.fit(settings.views[0], _share_weights(sample, source_shares(sample)))


def _fit_voters(maker: ViewMaker, sample: Domains, first: Encoding, shares: Array | None) -> Vote:
    lesson, settings = maker.lesson, maker.settings
    plain, *others = filter(maker.applies, settings.views)
    voters = [Voter.of(plain, first, lesson, settings.seed)]
    if shares is None:
        shares = first_shares(Vote(voters[:1], lesson, settings, maker.is_text), source_shares(sample))
    weights = _share_weights(sample, shares)
    voters += [Voter.of(view, maker.fit(view, weights), lesson, settings.seed) for view in others]
    return Vote(voters, lesson, settings, maker.is_text)


def _without_translation(maker: ViewMaker, sample: Domains, vote: Vote) -> tuple[Encoding, Vote] | None:
    """The first view and the vote for a target that is the source but for an offset, once that is taken off."""
    labels, linear = (
        sample.source_labels,
        (each.learner for each in vote.voters if each.view.model == "plain"),
    )
    if not any(is_translated(each.source_scores, labels, each.first_scores, each.offset) for each in linear):
        return None
    maker = replace(maker, read=maker.read.untranslated())
    first = maker.fit(maker.settings.views[0], _share_weights(sample, source_shares(sample)))
    moved = _fit_voters(maker, sample, first, None)
    # Rows selected from one end of the source's range have another mean too, but still differ once they are moved.
    before, after = (each.voters[0].drift.surprise for each in (vote, moved))
    return (first, moved) if after < min(before, maker.settings.least_drift) else None


def _train(
    vote: Vote, plain: Unadapted, first: Encoding, prior: Array, shares: Array | None
) -> tuple[State, str]:
    """The target's model and the name of its strategy."""
    settings, has_labels = vote.settings, len(vote.lesson.known) > 0
    if not has_labels and (state := plain.instead_of_training(vote, prior, shares)) is not None:
        return state, SHARES_ONLY
    if shares is not None:
        state, strategy = train_with_shares(vote, shares), "given shares"
    else:
        state, changed = self_train(vote, prior)
        strategy = "new shares" if changed else "usual shares"
    untrained = start(vote) if shares is None else train_with_shares(vote, shares, rounds=1)
    after, before = reverse_scores(first, vote.lesson, state.logits, untrained.logits)
    if after < settings.least_reverse * before and not has_labels:
        return untrained, "aligned only"
    return state, strategy


def adapt_to(domains: Domains, target: Domain, shares: Array | None, settings: Settings) -> Adaptation:
    sample, spare = draw_sample(domains, target, settings)
    maker, first = _first_view(sample, None, spare, settings)
    trust = weigh_sources(sample, first) if len(sample.sources) > 1 or len(sample.known) else np.ones(1)
    if trust.min() < 1:
        sample, weights = thin_sources(sample, trust)
        doubted = {source.id for source, weight in zip(sample.sources, trust, strict=True) if weight < 0.5}
        maker, first = _first_view(sample, weights, tuple(s for s in spare if s.id not in doubted), settings)
    vote = _fit_voters(maker, sample, first, shares)
    if shares is None and (moved := _without_translation(maker, sample, vote)):
        first, vote = moved
    plain = Unadapted.of(vote.unaligned())
    state, strategy = _train(vote, plain, first, source_shares(sample), shares)
    vote, last = (plain.vote, Softmax()) if strategy == SHARES_ONLY else (vote, calibrate(vote, state, plain))
    heads = {source.id: plain.source_head(source.id) for source in sample.sources}
    return Adaptation(
        heads | {target.id: chain(vote.scorer(target.id, state.scores), state.decoder, last)},
        vote.guesses(state.logits).mean(axis=0, dtype=np.float64) if shares is None else shares,
        strategy,
        {source.id: float(weight) for source, weight in zip(sample.sources, trust, strict=True)},
        plain.accuracy,
        float(np.mean(plain.logits.argmax(axis=1) == state.logits.argmax(axis=1))),
        np.array(state.history),
    )
