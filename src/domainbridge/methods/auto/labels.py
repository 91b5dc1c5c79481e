"""What target labels do to the label-free mixture: they reweigh it, correct it, and start a new self-training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.correction import fit_correction
from domainbridge.methods.auto.learner import JointRidge, correlation
from domainbridge.methods.auto.outputs import Outputs
from domainbridge.methods.auto.self_training import Rule, SelfTraining
from domainbridge.methods.auto.shares import bias_toward
from domainbridge.methods.auto.sources import borne_out
from domainbridge.methods.auto.stacking import stack
from domainbridge.methods.auto.vote import Vote, view_weights
from domainbridge.numerics.arrays import Array, indicators, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import RowMap, Softmax, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.steps.combining import Summed
from domainbridge.steps.mixing import Log, Mixture, TakeColumns
from domainbridge.steps.priors import shares_by_em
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


def _has_new_class(found: Candidates) -> bool:
    return len(found.sample.classes) < found.sample.task.n_classes


def _openness(found: Candidates) -> float:
    """From 0 to 1: how far the labels reopen what the gates decided. Only drift or a new class gives cause to."""
    count, has_cause = (
        len(found.target.known),
        found.drift > 0 or (_has_new_class(found) and not found.is_tiny),
    )
    return has_cause * count / (count + LEAST_ROWS)


def _reach(found: Candidates, prior: Array) -> float:
    """Where the gates keep the source model, a large correction is unlikely until many labels or a new class ask."""
    count = len(found.target.known)
    return float(
        max(prior[1:].sum(), _has_new_class(found), count / (count + found.settings.overruling_labels))
    )


def posterior_weights(found: Candidates, prior: Array) -> Array:
    """The mixture under which the labels are likeliest (stacking), with the gates' weights as a Dirichlet prior."""
    labels, classes = found.target.labels, found.sample.classes
    rows = np.flatnonzero(np.isin(labels, classes))
    if not found.drift or not len(rows):
        return prior
    count, doubt = 1 + len(found.rules), found.settings.gate_doubt * _openness(found)
    places = np.arange(len(rows)), np.searchsorted(classes, labels[rows])
    chances = np.column_stack(
        [softmax(found.logits(at)[rows].astype(np.float64))[places] for at in range(count)]
    )
    start = (1 - doubt) * prior[:count] + doubt / count
    weights = shares_by_em(
        (chances + 1e-3) * start, start, found.settings.gate_labels * start, max_iter=50, tol=1e-4
    )
    return np.pad(weights.solution, (0, len(prior) - count))


def corrected(found: Candidates, prior: Array, before: Answer, outputs: Outputs) -> Answer:
    """The answer after the labels. The blocks that it needs are added to `outputs`."""
    target, vote = found.target, found.training.vote if _openness(found) else None
    learners = dict(zip(vote.learners, vote.weights, strict=True)) if vote else {}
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
        logs, features, target.known, target.labels[target.known], _reach(found, prior), found.settings
    )
    logits = correction.recalibration(logs) + features @ correction.matrix
    step: RowMap = chain(TakeColumns(np.arange(outputs.width)), before.mixing, _LOG, correction.recalibration)
    if blocks:
        parts = np.split(correction.matrix, np.cumsum([block.shape[1] for block in blocks])[:-1])
        matrices = {each: scales[each] * part for each, part in zip(means, parts, strict=True)}
        added = outputs.add(matrices, -np.sum([means[each] @ matrices[each] for each in means], axis=0))
        step = Summed((step, added), outputs.width)
    trust = max((borne_out(each, target, found.sample.classes) for each in learners), default=1.0)
    if vote is None:
        return Answer(chain(step, Softmax()), softmax(logits), trust, correction.evidence)
    share = _retrained_share(found, prior)
    rule = _retrained(found, vote, softmax(logits).mean(axis=0), trust)
    both = Mixture((1 - share, share))
    step = chain(SideBySide((step, outputs.add(rule.matrices, rule.bias))), both)
    return Answer(step, both(np.hstack([logits, rule.logits])), trust, correction.evidence)


def _retrained_share(found: Candidates, prior: Array) -> float:
    """The correction and the new self-training err differently, so their mean is steadier.

    But not where trees know much that the views do not, or where the classes overlap too far to form clusters.
    """
    source, settings = found.source, found.settings
    views_keep_up = source.ridge_skill > settings.kept_skill * source.skill
    clustered = np.clip(source.skill / settings.clustered_skill, settings.least_weight, 1)
    return float(
        settings.retrained_share * _openness(found) * max(prior[1:].sum(), views_keep_up) * clustered
    )


def _retrained(found: Candidates, vote: Vote, shares: Array, trust: float) -> Rule:
    """Self-training afresh, from the source and the labels together: it carries them through the clusters.

    The labels' held-out scores weigh the views, and set the result's temperature and class biases.
    """
    settings, labels, known = found.settings, found.target.labels, found.target.known
    goals = indicators(labels, len(shares))

    def models(unlabelled: float) -> list[JointRidge]:
        weights = np.where(labels >= 0, settings.label_weight, unlabelled)
        return vote.joint(trust, weights, found.sample.classes, len(shares), settings.labelled_ridge)

    first, say = [model.refit(goals)[1] for model in models(1e-6)], len(known) / (len(known) + 3 * LEAST_ROWS)
    merits = [
        each.validation ** (1 - say) * max(correlation(scores[known], goals[known]), 0.01) ** say
        for each, scores in zip(vote.learners, first, strict=True)
    ]
    vote = replace(vote, weights=view_weights(merits, settings))
    start = settings.free_sharpness * vote.combine(first)[0]
    start += bias_toward(start, shares, settings.held_pull)
    training = SelfTraining(vote.without_graph(), models(1), labels, settings)
    rule = found.tempered(training.release(start, shares, settings.free_pull, settings.free_rounds))
    # Held-out scores still owe something to their own labels, through the neighbours, so each counts as half.
    (factor,), bias = stack([rule.held_out[known]], labels[known], np.full(len(known), 0.5))
    return rule.rescaled(float(factor), bias)
