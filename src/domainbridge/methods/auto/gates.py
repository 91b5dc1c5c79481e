"""The weight that each label-free model deserves, by two logistic gates."""

from __future__ import annotations

import numpy as np
from scipy import special

from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.drift import reverse_scores
from domainbridge.numerics.arrays import Array, softmax


def gate_weights(found: Candidates) -> Array:
    """Of the source model, of self-training with held shares, and of that with free ones."""
    settings = found.settings
    adapt = gate(adapt_signs(found) @ settings.adapt_gate, settings.least_weight) if may_adapt(found) else 0
    has_choice = adapt and found.given is None
    free = gate(free_signs(found) @ settings.free_gate, settings.least_weight) if has_choice else 0
    return np.array([1 - adapt, adapt * (1 - free), adapt * free], float)


def gate(logit: Array, least: float) -> Array:
    """A logistic curve that reaches 0 and 1, so that a model of no use costs no time."""
    return np.clip((special.expit(logit) - least) / (1 - 2 * least), 0, 1)


def may_adapt(found: Candidates) -> bool:
    """Only under drift, on views that hold half of what the source model knows, and if the classes survive.

    Self-training may follow clusters that are no classes, such as batches. Reverse validation shows that.
    """
    if not found.drift or 2 * found.source.ridge_skill <= found.source.skill:
        return False
    view, tables = found.first.features.view, (found.first.scores, *(rule.logits for rule in found.rules))
    before, *after = reverse_scores(view.source, found.sample.members, view.target, *tables)
    return max(after) >= found.settings.least_reverse * before


def adapt_signs(found: Candidates) -> Array:
    """For self-training speak drift, a source model whose confidence has changed, and clear clusters.

    If the source model had skill, so do many classes, and rows on which both runs overrule it from their
    different starts.
    """
    change = abs(found.source.accuracy - softmax(found.source_logits).max(axis=1).mean())
    unadapted, *runs = (found.logits(place).argmax(axis=1) for place in range(1 + len(found.rules)))
    overruled = np.mean((runs[0] == runs[-1]) & (runs[0] != unadapted))
    with_skill = found.source.skill * np.array([np.log(len(found.usual) / 2), overruled])
    return np.r_[1, np.log(found.drift), np.log(change + 0.02), max(found.clarities), with_skill]


def free_signs(found: Candidates) -> Array:
    """For free shares speak clearer clusters, drift, and a weak source, whose held shares would decide too much.

    Against them speak an answer that only follows the source model's bias, and a rare class that overlaps a
    common one, which they would cut in two.
    """
    skill, shares, clearer = found.source.skill, found.sample.shares, found.clarities[1] - found.clarities[0]
    unadapted, held, free = (found.logits(place).argmax(axis=1) for place in range(3))
    closer = np.mean(free == unadapted) - np.mean(held == unadapted)
    overlap = (1 - special.entr(shares).sum() / np.log(max(len(shares), 2))) * (1 - skill)
    return np.array([1, np.tanh(clearer / 0.03), np.log(found.drift), skill, np.tanh(closer / 0.1), overlap])
