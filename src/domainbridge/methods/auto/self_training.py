"""Rounds of guessing the target's labels and refitting, with the class shares free or held."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domainbridge.methods.auto.shares import bias_toward, counted_shares, moved_share
from domainbridge.methods.auto.translation import correlation
from domainbridge.methods.auto.vote import Scores, Vote, spread
from domainbridge.numerics.arrays import Array, indicators, softmax
from domainbridge.numerics.maps import Linear

#: Logits for each standard deviation of a score. Held shares start soft, so that whole clusters can move.
_SHARPNESS, _HELD_SHARPNESS = 2.5, 1.5
_FREE_ROUNDS, _HELD_ROUNDS, _RELEASED_ROUNDS = 8, 10, 3
#: A move of the shares beyond `least_change` by this much multiplies the odds of a change by e.
_MOVE_A_NAT = 0.05


@dataclass(frozen=True)
class State:
    """One round's model: the vote's scores, and the map from them to logits."""

    scores: Scores
    decoder: Linear
    #: For each round so far, the share of target rows whose class changed.
    history: tuple[float, ...] = ()

    @cached_property
    def logits(self) -> Array:
        return self.decoder(self.scores.values)

    def biased(self, bias: Array) -> State:
        return State(self.scores, _biased(self.decoder, bias), self.history)

    def next(self, scores: Scores, decoder: Linear) -> State:
        changed = np.mean(decoder(scores.values).argmax(axis=1) != self.logits.argmax(axis=1))
        return State(scores, decoder, (*self.history, float(changed)))


def _biased(decoder: Linear, bias: Array) -> Linear:
    return Linear(decoder.matrix, bias if decoder.offset is None else decoder.offset + bias)


def start(vote: Vote) -> State:
    return State(vote.first, Linear(_SHARPNESS * np.eye(len(vote.offset)), _SHARPNESS * vote.offset))


def first_shares(vote: Vote, shares: Array) -> Array:
    """The shares that the first scores suggest, by a damped form of EM that starts from `shares`."""
    return _damped_shares(start(vote).logits, shares)


def control_error(vote: Vote, source_shares: Array) -> float:
    """By how much `first_shares` underrates the largest class of the source itself, where the truth is known.

    It is large if a rare class overlaps a common one. Self-training would then cut the common one in two.
    """
    found = _damped_shares(_SHARPNESS * vote.source_scores, source_shares)
    return float((source_shares - found)[source_shares.argmax()])


def _damped_shares(logits: Array, shares: Array) -> Array:
    for _ in range(15):
        shares = softmax(logits + 0.7 * np.log(shares + 1e-4, dtype=np.float32)).mean(axis=0)
    return shares


def hold(vote: Vote, shares: Array, sharpness: float = _HELD_SHARPNESS, rounds: int = _HELD_ROUNDS) -> State:
    """Self-training with the shares held."""
    state, scaling = start(vote), Linear(sharpness * np.eye(len(shares)))
    for number in range(rounds):
        scores = vote.refit(vote.guesses(state.logits)) if number else vote.first
        state = state.next(scores, _biased(scaling, bias_toward(scaling(scores.values), shares, 0.95, 15)))
    return state


def release(vote: Vote, state: State, anchor: Array, pull: float, rounds: int) -> State:
    """Self-training in which clear clusters set the shares, and doubtful rows lean toward `anchor`."""
    for _ in range(rounds):
        guesses = vote.guesses(state.logits)
        scores = vote.refit(guesses)
        for _ in range(2):
            decoder = _mixture(scores.values, guesses, vote.lesson.target_weights)
            decoder = _biased(decoder, bias_toward(decoder(scores.values), anchor, pull, 6))
            guesses = vote.guesses(decoder(scores.values))
        state = state.next(scores, decoder)
    return state


def _mixture(scores: Array, guesses: Array, weights: Array) -> Linear:
    """One EM step for Gaussian classes with one covariance, whose means are equally far from their centre.

    A free mean near the centre would collect every row that looks like nothing. The weights of labelled
    rows place the classes, but say nothing of their shares.
    """
    scores, weighted, count = scores.astype(np.float64), weights[:, None] * guesses, scores.shape[1]
    masses = weighted.sum(axis=0, dtype=np.float64) + 1e-3
    means = weighted.T @ scores / masses[:, None]
    within = ((weights[:, None] * scores).T @ scores - (means.T * masses) @ means) / masses.sum()
    within += (0.2 * max(np.trace(within), 0) / count + 0.01) * np.eye(count)
    centre = means.mean(axis=0)
    directions = np.linalg.solve(within, (means - centre).T)
    lengths = np.einsum("ij,ji->i", means - centre, directions) + 1e-9
    directions *= np.sqrt(lengths.mean() / lengths)
    return Linear(directions, np.log(guesses.sum(axis=0) + 1e-3) - centre @ directions)


def _at_labels(vote: Vote, state: State) -> tuple[Array, Array, float]:
    """The labelled rows' held-out logits, at a modest scale; their classes; and that scale."""
    scale = min(1.0, _SHARPNESS / spread(state.logits - state.logits.mean(axis=1, keepdims=True)))
    known = vote.lesson.known
    return scale * state.logits[known].astype(np.float64), vote.lesson.target[known], scale


def _evidence(vote: Vote, state: State) -> float:
    """The log likelihood of the target's labels, in which no one label counts for much."""
    logits, truth, _ = _at_labels(vote, state)
    return float(np.log((softmax(logits) * truth).sum(axis=1) + 0.02).sum())


def _tilted(vote: Vote, state: State) -> State:
    """With the class biases that make the labels likeliest, under a unit Gaussian prior.

    The likelihood is conditional on the rows, so it does not matter which rows were picked for labelling.
    """
    logits, truth, scale = _at_labels(vote, state)
    bias = np.zeros(truth.shape[1])
    for _ in range(20):
        chances = softmax(logits + bias)
        bias += ((truth - chances).sum(axis=0) - bias) / (2 * (chances * (1 - chances)).sum(axis=0) + 1)
    return state.biased(bias / scale)


def _fits_better(vote: Vote, one: State, other: State) -> bool:
    """Whether `one`'s classes are easier to predict, both by correlation and by squared error.

    Correlation alone favours equal classes, and squared error alone a single one.
    """

    def fit(state: State) -> Array:
        classes = indicators(state.logits.argmax(axis=1), len(vote.offset))
        agreement = correlation(vote.refit(classes).values, classes)
        return np.array([agreement, (agreement**2 - 1) * classes.var(axis=0).sum()])

    return bool((fit(one) > fit(other)).all())


def self_train(vote: Vote, source_shares: Array) -> tuple[State, bool]:
    """The final model, and whether it takes the target's shares to have changed."""
    suggested = first_shares(vote, source_shares)
    free = release(vote, start(vote), suggested, 0.2, _FREE_ROUNDS)
    found, equal = counted_shares(vote.guesses(free.logits)), np.full(len(suggested), 1 / len(suggested))
    usual = min(source_shares, equal, key=lambda shares: np.abs(shares - found).sum())
    held = release(vote, hold(vote, usual), usual, 0.4, _RELEASED_ROUNDS)
    log_odds = (moved_share(usual, found, suggested) - vote.settings.least_change) / _MOVE_A_NAT
    if not len(vote.lesson.known):
        changed = log_odds > 0 and not _fits_better(vote, held, free)
        return (free if changed else held), changed
    changed = log_odds + _evidence(vote, free) - _evidence(vote, held) > 0
    return _tilted(vote, free if changed else held), changed


def train_with_shares(vote: Vote, shares: Array, rounds: int = _HELD_ROUNDS) -> State:
    """The final model for shares that the user knows. A class without a share is never predicted."""
    return hold(vote, shares, _SHARPNESS, rounds).biased(np.where(shares > 0, 0, -1e3))
