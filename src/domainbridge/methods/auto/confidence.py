"""Making a self-trained model's confidence honest."""

from __future__ import annotations

import numpy as np

from domainbridge.methods.auto.self_training import State
from domainbridge.methods.auto.shares import bias_toward, counted_shares
from domainbridge.methods.auto.unadapted import Unadapted
from domainbridge.methods.auto.vote import Vote, spread
from domainbridge.numerics.arrays import softmax
from domainbridge.numerics.calibration import softmax_reaching
from domainbridge.numerics.maps import Softmax

#: With this many target labels, their held-out accuracy makes half of the expected accuracy.
_EVEN_LABELS = 100


def calibrate(vote: Vote, state: State, plain: Unadapted) -> Softmax:
    """The softmax whose mean confidence is the accuracy to be expected.

    Self-training makes a model sure of its own mistakes. The first models have not seen its guesses, so the
    chance that they give them is a fairer measure: the mean of that with and without alignment.
    """
    logits, known = state.decoder(vote.fitted_scores(state.scores)), vote.lesson.known
    chosen, before = logits.argmax(axis=1), plain.logits
    aligned = Unadapted.of(vote)
    after = aligned.decoder(aligned.scores.values)
    after += bias_toward(after, counted_shares(logits), 0.95, 15)
    expected = np.mean([softmax(each)[np.arange(len(chosen)), chosen] for each in (before, after)])
    right = vote.lesson.target[known, state.logits[known].argmax(axis=1)].sum()
    expected = (_EVEN_LABELS * expected + right) / (_EVEN_LABELS + len(known))
    # However clear the rows look, they cannot show that fewer than one of them would be wrong.
    expected = np.clip(expected, 1.1 / logits.shape[1], 1 - 1 / (len(logits) + 20))

    unit = 1 / spread(logits - logits.mean(axis=1, keepdims=True))
    return softmax_reaching(
        lambda chances: chances.max(axis=1).mean() - expected, logits, unit / 55, unit * 55
    )
