"""The whole fit for one target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from domainbridge.data.task import Domain
from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.correction import fit_correction
from domainbridge.methods.auto.encoding import unit_conversion
from domainbridge.methods.auto.learner import Features
from domainbridge.methods.auto.sample import SourceSample, draw_target
from domainbridge.methods.auto.self_training import Rule, SelfTraining
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.source_model import SourceFit
from domainbridge.methods.auto.sources import borne_out
from domainbridge.numerics.arrays import Array, indicators, softmax
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, Softmax, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.steps.combining import Summed
from domainbridge.steps.mixing import Log, Mixture, TakeColumns, summed
from domainbridge.steps.quantities import SideBySide

_STRATEGIES = "shares only", "usual shares", "new shares"
#: Logits that are linear in some views' features: a matrix for each, and a bias.
_Output = tuple[Mapping[Features, Array], Array]


@dataclass(frozen=True)
class Adaptation:
    """One target's model. `AutoAdapter` describes the figures."""

    #: From rows as read to probabilities.
    head: RowMap
    class_shares: Array
    strategy: str
    drift: float
    model_weights: Array
    unadapted_agreement: float
    history: Array
    #: How far the target's labels bear the source out, from 0 to 1.
    source_weight: float = 1.0
    #: The labelled rows that were used, and the log probability that the model gave them before it saw them.
    known: Array | None = None
    evidence: float = 0.0


def candidates_for(
    sample: SourceSample, source: SourceFit, target: Domain, given: Array | None, settings: Settings
) -> tuple[Candidates, RowMap, Array, Array]:
    """Also the map that their rows have been through, and the rest of what `draw_target` returns."""
    drawn, rows, copies = draw_target(target, sample.is_text, settings)
    converted = unit_conversion(sample, drawn.rows, settings.other_units)
    if given is not None:
        given = given[sample.classes] + (not given[sample.classes].any())
        given = given / given.sum()
    return (
        Candidates(sample, source, replace(drawn, rows=converted(drawn.rows)), given, settings),
        converted,
        rows,
        copies,
    )


def adapt_to(
    sample: SourceSample, source: SourceFit, target: Domain, given: Array | None, settings: Settings
) -> Adaptation:
    """`source` has the sample's classes, and `given` shares and the result have the task's."""
    found, converted, rows, copies = candidates_for(sample, source, target, given, settings)
    known, weights = found.target.known, found.weights
    logits = {
        at: found.unadapted[1] if at == 0 else found.held.logits if at == 1 else found.free.logits
        for at in np.flatnonzero(weights)
    }
    weights = _weights_after_labels(found, logits) if len(known) else weights
    outputs = [_output(found, found.held if at == 1 else found.free) for at in logits if at]
    mixed = chain(Mixture(tuple(weights[list(logits)].tolist())), _widening(found, given))
    chances = mixed(np.hstack(list(logits.values())))
    trust, evidence = 1.0, 0.0
    if len(known):
        width = len(logits) * len(sample.classes)
        mixed, chances, trust, evidence = _corrected(found, mixed, chances, width, outputs)
    parts = [found.unadapted[0]] * (0 in logits) + ([_linear_in_views(outputs, settings)] if outputs else [])
    head = chain(converted, SideBySide(tuple(parts)) if len(parts) > 1 else parts[0], mixed)
    counted = copies * (
        np.isin(np.arange(len(copies)), known, invert=True)
        | (len(target.labels) <= settings.target_rows)
        | (len(known) == len(copies))
    )
    return Adaptation(
        Summed((head,), max(settings.landmarks, sum(len(bias) for _, bias in outputs), chances.shape[1])),
        np.average(chances, axis=0, weights=counted) if given is None else given,
        "given shares" if given is not None and weights.argmax() else _STRATEGIES[weights.argmax()],
        found.drift,
        weights,
        float(
            np.average(
                sample.classes[found.source_logits.argmax(axis=1)] == chances.argmax(axis=1), weights=copies
            )
        ),
        np.array(found.history),
        trust,
        rows[known],
        evidence,
    )


def _output(found: Candidates, rule: Rule) -> _Output:
    return dict(zip((each.features for each in found.vote.learners), rule.matrices, strict=True)), rule.bias


def _linear_in_views(outputs: Sequence[_Output], settings: Settings) -> RowMap:
    """The outputs side by side, from one pass through each view."""
    bias, parts = np.concatenate([bias for _, bias in outputs]), []
    for features in dict.fromkeys(each for matrices, _ in outputs for each in matrices):
        blocks = [
            matrices.get(features, np.zeros((features.target.shape[1], len(own))))
            for matrices, own in outputs
        ]
        parts += features.scorers(np.hstack(blocks), bias * (not parts))
    return summed(parts, max(settings.landmarks, len(bias)))


def _widening(found: Candidates, given: Array | None) -> RowMap:
    """From probabilities of the source's classes to all. Any other starts from its share among the labels."""
    classes, n_classes, known = found.sample.classes, found.sample.task.n_classes, found.target.known
    if len(classes) == n_classes and not len(known):
        return IDENTITY
    added = (
        np.bincount(found.target.labels[known], minlength=n_classes) / (len(known) + 1)
        if given is None
        else given.copy()
    )
    # A class that a model rules out could never be brought back by labels.
    added[classes] = (
        1e-3
        * (1 - np.delete(added, classes).sum())
        * (found.sample.shares if found.given is None else found.given)
    )
    return Linear(indicators(classes, n_classes, np.float64) * (1 - added.sum()), added)


def _weights_after_labels(found: Candidates, logits: Mapping[int, Array]) -> Array:
    """Bayesian model averaging, with the likelihood tempered: none of the models is the true one."""
    labels, classes, logs = found.target.labels, found.sample.classes, np.full(3, -np.inf)
    rows = np.flatnonzero(np.isin(labels, classes))
    for at, each in logits.items():
        chances = softmax(each[rows])[np.arange(len(rows)), np.searchsorted(classes, labels[rows])]
        logs[at] = np.log(found.weights[at]) + np.log(chances + 0.02).sum() / 2
    return special.softmax(logs)


def _corrected(
    found: Candidates, mixed: RowMap, chances: Array, width: int, outputs: list[_Output]
) -> tuple[RowMap, Array, float, float]:
    """The map from all outputs to the probabilities after the labels; these; the source's weight; the evidence.

    `mixed` takes the first `width` outputs. Those that the labels need are added to `outputs`.
    """
    target, settings, n_classes = found.target, found.settings, chances.shape[1]
    views = {} if found.is_tiny else {found.first.features: 1.0}
    if (adapt := 1 - found.weights[0]) > 0:
        views = {
            each.features: weight
            for each, weight in zip(found.vote.learners, found.vote.weights, strict=True)
        }
    means = {each: each.target.mean(axis=0) for each in views}
    scales = {
        each: float(np.sqrt(weight / (mean_squared_length(each.target - means[each]) + 1e-9)))
        for each, weight in views.items()
    }
    features = np.hstack(
        [(each.target - means[each]) * scales[each] for each in views] or [np.zeros((len(chances), 1))]
    )
    log = Log(1e-30)
    correction = fit_correction(log(chances), features, target.known, target.labels[target.known], settings)
    logits = correction.recalibration(log(chances)) + features @ correction.matrix
    step: RowMap = chain(TakeColumns(np.arange(width)), mixed, log, correction.recalibration)
    if views:
        blocks = np.split(correction.matrix, np.cumsum([len(mean) for mean in means.values()])[:-1])
        matrices = {each: scales[each] * block for each, block in zip(views, blocks, strict=True)}
        outputs.append((matrices, -sum(means[each] @ matrices[each] for each in views)))
        step = Summed((step, TakeColumns(width + np.arange(n_classes))), width + 2 * n_classes)
    trust = (
        1.0
        if found.is_tiny
        else max(
            borne_out(each, target, found.sample.classes)
            for each in (found.vote.learners if adapt else [found.first])
        )
    )
    if not adapt:
        return chain(step, Softmax()), softmax(logits), trust, correction.evidence
    outputs.append(_output(found, rule := _retrained(found, logits, trust)))
    both = Mixture((1 - adapt / 2, adapt / 2))
    step = chain(SideBySide((step, TakeColumns(width + n_classes + np.arange(n_classes)))), both)
    return step, both(np.hstack([logits, rule.logits])), trust, correction.evidence


def _retrained(found: Candidates, logits: Array, trust: float) -> Rule:
    """Self-training from the corrected logits, with the labels in place: it carries them through the clusters."""
    settings, labels = found.settings, found.target.labels
    weights = np.where(labels >= 0, settings.label_weight, 1.0)
    models = found.vote.joint(settings.source_weight * trust, weights, found.sample.classes, logits.shape[1])
    training, shares = SelfTraining(found.vote, models, labels, settings), softmax(logits).mean(axis=0)
    return found.tempered(training.release(2 * logits, shares, settings.held_pull, settings.rounds // 2)[0])
