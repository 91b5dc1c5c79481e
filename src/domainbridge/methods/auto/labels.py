"""What target labels do to the label-free mixture: they reweigh it, correct it, and start a new self-training."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.correction import fit_correction
from domainbridge.methods.auto.outputs import Outputs
from domainbridge.methods.auto.self_training import Rule, SelfTraining
from domainbridge.methods.auto.sources import borne_out
from domainbridge.methods.auto.vote import Vote
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import RowMap, Softmax, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.steps.combining import Summed
from domainbridge.steps.mixing import Log, Mixture, TakeColumns
from domainbridge.steps.quantities import SideBySide

_LOG = Log(1e-30)


@dataclass(frozen=True)
class Answer:
    """The map from a model's `Outputs` to probabilities, and those of the target's sampled rows."""

    mixing: RowMap
    probabilities: Array
    #: How far the target's labels bear the source out, from 0 to 1.
    source_weight: float = 1.0
    #: The log probability that the model gave those labels before it saw them.
    evidence: float = 0.0


def _openness(found: Candidates) -> float:
    """From 0 to 1: how far the labels reopen what the gates decided. Without drift there is nothing to reopen."""
    count = len(found.target.known)
    return count / (count + LEAST_ROWS) if found.drift > 0 else 0.0


def _reach(found: Candidates) -> float:
    """Where the gates keep the source model, a large correction is unlikely until many labels or a new class ask."""
    count, has_new_class = len(found.target.known), len(found.sample.classes) < found.sample.task.n_classes
    return float(
        max(found.weights[1:].sum(), has_new_class, count / (count + found.settings.overruling_labels))
    )


def posterior_weights(found: Candidates) -> Array:
    """Bayesian model averaging. None of the models is the true one, so the likelihood is floored and tempered."""
    labels, classes, logs = found.target.labels, found.sample.classes, np.full(len(found.weights), -np.inf)
    rows = np.flatnonzero(np.isin(labels, classes))
    allowed, doubt = np.array([1, 1, found.given is None]), found.settings.gate_doubt * _openness(found)
    priors = (1 - doubt) * found.weights + doubt * allowed / allowed.sum()
    for at in np.flatnonzero(priors).tolist():
        chances = softmax(found.logits(at)[rows])[
            np.arange(len(rows)), np.searchsorted(classes, labels[rows])
        ]
        logs[at] = np.log(priors[at]) + np.log(chances + found.settings.least_weight).sum() / 2
    return special.softmax(logs)


def corrected(found: Candidates, weights: Array, before: Answer, outputs: Outputs) -> Answer:
    """The answer after the labels. The blocks that it needs are added to `outputs`."""
    target, adapt = found.target, weights[1:].sum()
    training = None if not adapt else found.free_training if weights[2] > weights[1] else found.held_training
    learners = dict(zip(training.vote.learners, training.vote.weights, strict=True)) if training else {}
    learners = learners or ({} if found.is_tiny else {found.first: 1.0})
    means = {each.features: each.features.target.mean(axis=0) for each in learners}
    scales = {
        each.features: (weight / (mean_squared_length(each.features.target - means[each.features]) + 1e-9))
        ** 0.5
        for each, weight in learners.items()
    }
    blocks = [(each.target - mean) * scales[each] for each, mean in means.items()]
    features = np.hstack(blocks or [np.zeros((len(target.labels), 1))])
    logs = _LOG(before.probabilities)
    correction = fit_correction(
        logs, features, target.known, target.labels[target.known], _reach(found), found.settings
    )
    logits = correction.recalibration(logs) + features @ correction.matrix
    step: RowMap = chain(TakeColumns(np.arange(outputs.width)), before.mixing, _LOG, correction.recalibration)
    if blocks:
        parts = np.split(correction.matrix, np.cumsum([block.shape[1] for block in blocks])[:-1])
        matrices = {each: scales[each] * part for each, part in zip(means, parts, strict=True)}
        added = outputs.add(matrices, -np.sum([means[each] @ matrices[each] for each in means], axis=0))
        step = Summed((step, added), outputs.width)
    trust = max((borne_out(each, target, found.sample.classes) for each in learners), default=1.0)
    if training is None:
        return Answer(chain(step, Softmax()), softmax(logits), trust, correction.evidence)
    # The two err differently, so their mean is steadier, unless the trees know much that the views do not.
    views_keep_up = found.source.ridge_skill > found.settings.kept_skill * found.source.skill
    share = float(found.settings.retrained_share * max(adapt, views_keep_up * _openness(found)))
    rule = _retrained(found, training.vote, logits, trust)
    both = Mixture((1 - share, share))
    step = chain(SideBySide((step, outputs.add(rule.matrices, rule.bias))), both)
    return Answer(step, both(np.hstack([logits, rule.logits])), trust, correction.evidence)


def _retrained(found: Candidates, vote: Vote, logits: Array, trust: float) -> Rule:
    """Self-training from the corrected logits, with the labels in place: it carries them through the clusters."""
    settings, labels = found.settings, found.target.labels
    weights = np.where(labels >= 0, settings.label_weight, 1.0)
    models = vote.joint(settings.source_weight * trust, weights, found.sample.classes, logits.shape[1])
    training, shares = SelfTraining(vote, models, labels, settings), softmax(logits).mean(axis=0)
    return found.tempered(training.release(2 * logits, shares, settings.held_pull, settings.loose_rounds))
