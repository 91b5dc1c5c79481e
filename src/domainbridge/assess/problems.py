"""Named problems that make predictions suspect."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domainbridge.assess.leaks import Leak
from domainbridge.assess.measurement import Measurement
from domainbridge.assess.second_opinion import SecondOpinion
from domainbridge.numerics.arrays import Array
from domainbridge.wording import quoted

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Problem:
    #: "unlearnable source", "collapsed predictions", "label leak" or "worse than no adaptation".
    name: str
    message: str
    #: Whether the predictions should not be used until it is explained.
    is_serious: bool


def unlearnable_source(opinion: SecondOpinion) -> Iterator[Problem]:
    """Whether held-out scores fail to rank each class's rows above the others, which works for rare classes too."""
    labels, scores = opinion.sample.source_labels, opinion.source_scores
    if len(labels) < _FEWEST_ROWS:
        return
    members = labels[:, None] == np.arange(scores.shape[1])
    counts = members.sum(axis=0)
    ranks = (scores - scores.mean(axis=1, keepdims=True)).argsort(axis=0).argsort(axis=0) / (
        len(labels) - 1
    ) - 0.5
    # A rank-sum statistic. Leaving one row out doubles its variance, and with two classes both columns say the same.
    variance = 2 * (2 if len(counts) == 2 else 1) * (counts * (1 - counts / len(labels))).sum() / 12
    evidence = (ranks * members).sum() / np.sqrt(max(variance, 1e-9))
    guess = counts.max() / len(labels)
    if evidence < 2.5 and opinion.source_accuracy < guess + (1 - guess) / 2:
        yield Problem(
            "unlearnable source",
            f"The source itself cannot be learned: cross-validation on it gets {opinion.source_accuracy:.0%} right, "
            f"and always naming its commonest class gets {guess:.0%}. Check that the labels belong to these rows, "
            "or add rows or columns that bear on them.",
            is_serious=True,
        )


def is_collapsed(predicted: Array, source_counts: Array) -> bool:
    """Whether nearly every row got one class, although the source's shares promised several rows of others."""
    counts = np.bincount(predicted, minlength=len(source_counts))
    others = len(predicted) - counts.max()
    expected = len(predicted) * (1 - source_counts[counts.argmax()] / source_counts.sum())
    return bool(others <= 0.05 * len(predicted) and others < expected / 5 and expected >= 8)


def collapsed_predictions(predicted: Array, source_counts: Array, classes: Array) -> Iterator[Problem]:
    if is_collapsed(predicted, source_counts):
        top = int(np.bincount(predicted).argmax())
        share, usual = np.mean(predicted == top), source_counts[top] / source_counts.sum()
        yield Problem(
            "collapsed predictions",
            f"The predictions have collapsed to one class: {share:.0%} are {quoted(classes.tolist()[top])}, against "
            f"{usual:.0%} of the source. Unless the target really is like that, check its columns' units, or label "
            "a few of its rows.",
            is_serious=True,
        )


def label_leaks(leaks: list[Leak]) -> Iterator[Problem]:
    for leak in leaks:
        advice = (
            "In the target it is empty or constant, so leave it out."
            if leak.is_constant_in_target
            else "If it is derived from the label, or filled in afterwards, leave it out."
        )
        message = (
            f"{quoted(leak.name)} gives away the label: alone, it sorts the source into its classes. {advice}"
        )
        yield Problem("label leak", message, is_serious=leak.is_constant_in_target)


def harmful_adaptation(measured: Measurement | None) -> Iterator[Problem]:
    if measured and measured.is_worse_than_source_only:
        yield Problem(
            "worse than no adaptation",
            f"This method does worse here than no adaptation: {measured.accuracy:.1%} against "
            f"{measured.source_only_accuracy:.1%}. Use source-only, or compare the methods.",
            is_serious=False,
        )
