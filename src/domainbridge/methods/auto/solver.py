"""The whole fit for one target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.methods.auto.confidence import calibrate
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.opening import open_vote, source_shares
from domainbridge.methods.auto.reverse import reverse_scores
from domainbridge.methods.auto.sample import draw_sample
from domainbridge.methods.auto.self_training import State, self_train, start, train_with_shares
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.unadapted import Unadapted
from domainbridge.methods.auto.vote import Vote
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, Softmax, chain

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


def adapt_to(task: Task, target: Domain, shares: Array | None, settings: Settings) -> Adaptation:
    sample, trust, opening = open_vote(*draw_sample(task, target, settings), settings)
    if shares is None:
        opening = opening.without_translation(sample)
    vote = opening.vote(sample, shares)
    plain = Unadapted.of(vote.unaligned())
    state, strategy = _train(vote, plain, opening.first, source_shares(sample), shares)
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
