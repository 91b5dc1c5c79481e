"""The whole fit for one target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.gates import gate_weights
from domainbridge.methods.auto.labels import Answer, corrected, posterior_weights
from domainbridge.methods.auto.outputs import Outputs
from domainbridge.numerics.arrays import Array, indicators
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.steps.mixing import Mixture

_STRATEGIES = "shares only", "usual shares", "new shares"


@dataclass(frozen=True)
class Adaptation:
    """One target's model. `AutoAdapter` describes the figures."""

    #: From rows as read to probabilities.
    head: RowMap
    answer: Answer
    class_shares: Array
    strategy: str
    drift: float
    model_weights: Array
    unadapted_agreement: float
    history: Array


def adapt(found: Candidates, given: Array | None) -> Adaptation:
    """The candidates have the source's classes. The `given` shares and the result have all of the task's."""
    has_labels = len(found.target.known) > 0
    prior = gate_weights(found)
    weights = posterior_weights(found, prior) if has_labels else prior
    used = np.flatnonzero(weights).tolist()
    outputs = Outputs(found.unadapted[0], len(found.sample.classes)) if 0 in used else Outputs(None, 0)
    rules = [found.rules[at - 1] for at in used if at]
    for rule in rules:
        outputs.add(rule.matrices, rule.bias)
    mixing = chain(Mixture(tuple(weights[used].tolist())), _widening(found, given))
    answer = Answer(mixing, mixing(np.hstack([found.logits(at) for at in used])))
    answer = corrected(found, prior, answer, outputs) if has_labels else answer
    agree = found.sample.classes[found.source_logits.argmax(axis=1)] == answer.probabilities.argmax(axis=1)
    return Adaptation(
        chain(found.conversion, outputs.followed_by(answer.mixing, found.settings.landmarks)),
        answer,
        np.average(answer.probabilities, axis=0, weights=found.target.weights) if given is None else given,
        "given shares" if given is not None and weights.argmax() else _STRATEGIES[weights.argmax()],
        found.drift,
        weights,
        float(np.average(agree, weights=found.target.weights)),
        np.array(rules[weights[used[-len(rules) :]].argmax()].history if rules else ()),
    )


def _widening(found: Candidates, given: Array | None) -> RowMap:
    """From probabilities of the source's classes to all. Any other starts from its share among the labels."""
    classes, n_classes, known = found.sample.classes, found.sample.task.n_classes, found.target.known
    if len(classes) == n_classes and not len(known):
        return IDENTITY
    counts = np.bincount(found.target.labels[known], minlength=n_classes)
    added = counts / (len(known) + 1) if given is None else given.copy()
    # A class that the models rule out could never be brought back by labels.
    added[classes] = 1e-3 * (1 - np.delete(added, classes).sum()) * found.usual
    return Linear(indicators(classes, n_classes, np.float64) * (1 - added.sum()), added)
