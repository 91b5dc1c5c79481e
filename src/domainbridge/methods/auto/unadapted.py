"""The vote of the first models, calibrated on the source: for source rows, and for a target without drift."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from domainbridge.methods.auto.self_training import State, control_error, first_shares
from domainbridge.methods.auto.shares import bias_toward
from domainbridge.methods.auto.vote import Scores, Vote
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.maps import Linear, RowMap, Softmax, chain
from domainbridge.numerics.selection import EXACT_ROWS, sample_indices
from domainbridge.steps.priors import fit_tilt, shares_by_em

#: The source's shares count as this many target rows a class, so that a few rows cannot empty a class.
_PRIOR_ROWS = 2


@dataclass(frozen=True)
class Unadapted:
    vote: Vote
    scores: Scores
    #: From source scores to logits.
    decoder: Linear
    offset: Array
    #: On held-out source rows.
    accuracy: float

    @classmethod
    def of(cls, vote: Vote) -> Unadapted:
        learners, trust, lesson = [voter.learner for voter in vote.voters], vote.trust, vote.lesson
        held_out = np.tensordot(trust, [each.source_scores for each in learners], 1) + lesson.source_mean
        rows = sample_indices(len(held_out), EXACT_ROWS)
        held_out, labels = held_out[rows], lesson.source[rows].argmax(axis=1)
        soft = fit_softmax(held_out, labels)
        tilt = fit_tilt(soft(held_out), labels)
        sharpness = soft.inverse_temperature * tilt.inverse_temperature
        decoder = Linear(sharpness * np.eye(held_out.shape[1]), sharpness * lesson.source_mean + tilt.biases)
        scores = Scores(
            np.tensordot(trust, [each.first_scores for each in learners], 1),
            tuple(float(weight) * each.first for weight, each in zip(trust, learners, strict=True)),
        )
        accuracy = float(np.mean((sharpness * held_out + tilt.biases).argmax(axis=1) == labels))
        return cls(vote, scores, decoder, trust @ [each.offset for each in learners], accuracy)

    @property
    def logits(self) -> Array:
        """Of the target's rows, under the source's shares."""
        return self.decoder(self.scores.values + self.offset)

    def source_head(self, domain: int) -> RowMap:
        return chain(self.vote.scorer(domain, self.scores), self.decoder, Softmax())

    def recentred(self) -> Unadapted:
        """With all of the target's offset that may be drift taken out."""
        vote = self.vote
        usual = vote.trust @ [voter.learner.source_scores.mean(axis=0) for voter in vote.voters]
        return replace(self, offset=usual + vote.belief**3 * (self.offset - usual))

    def with_shares(self, source_shares: Array, shares: Array | None) -> State:
        """The model for a target that differs in its class shares alone. Without `shares`, EM finds them."""
        if shares is None:
            prior_rows = _PRIOR_ROWS * len(source_shares) * source_shares
            shares = shares_by_em(
                softmax(self.logits), source_shares, prior_rows, max_iter=100, tol=1e-4
            ).solution
        bias = self.decoder(self.offset[None])[0] + np.log((shares + 1e-30) / source_shares)
        return State(self.scores, Linear(self.decoder.matrix, bias))

    def instead_of_training(self, whole: Vote, source_shares: Array, shares: Array | None) -> State | None:
        """The model for an unlabelled target where self-training by the `whole` vote would do harm, else None."""
        settings = whole.settings
        is_tiny = len(whole.lesson.target) < min(settings.fewest_rows, 2 * len(source_shares))
        if is_tiny or whole.voters[0].drift.surprise < settings.least_drift:
            return self.with_shares(source_shares, shares)
        if shares is not None:
            return None
        if control_error(whole, source_shares) > settings.most_control_error:
            # A little drift misleads EM a lot here, so no share may move by more than a factor of two.
            recentred = self.recentred()
            found = softmax(recentred.with_shares(source_shares, None).logits).mean(axis=0)
            found = np.clip(found, source_shares / 2, 2 * source_shares)
            return recentred.with_shares(source_shares, found / found.sum())
        # Self-training would cut a lone class into pieces. But drift alone can push EM into one class,
        # so the estimate that allows for drift has to agree, and it sets the shares.
        state, cautious = self.with_shares(source_shares, None), first_shares(whole, source_shares)
        agreed = np.minimum(softmax(state.logits).mean(axis=0), cautious)
        if agreed.max() <= settings.most_share:
            return None
        return state.biased(bias_toward(state.logits, cautious, 1.0, 50))
