"""Named problems that make predictions of classes suspect. Each needs evidence that chance does not explain."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes.leaks import leaking_columns
from domainbridge.assess.classes.measurement import Measurement
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.confidence_intervals import NORMAL_95
from domainbridge.assess.findings import Problem
from domainbridge.assess.views import Views
from domainbridge.data.task import Task
from domainbridge.methods.auto.estimator import AutoAdapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import deal_folds
from domainbridge.wording import quoted

_FEWEST_ROWS, _FEWEST_RARE_ROWS, _SECOND_LOOK_ROWS = 20, 5, 20_000
#: Standard errors by which held-out scores must rank the classes better than chance.
_EVIDENCE = 2.5
#: A smaller loss against no adaptation, in accuracy or AUC, does not matter.
_LEAST_LOSS = 0.02


def _ranks_the_classes(scores: Array, labels: Array, inflation: float) -> bool:
    """A rank-sum test, which works for rare classes too. `inflation` multiplies its variance."""
    members = labels[:, None] == np.arange(scores.shape[1])
    counts = members.sum(axis=0)
    ranks = (stats.rankdata(scores, axis=0) - (len(labels) + 1) / 2) / len(labels)
    # With two classes, both columns say the same.
    variance = inflation * (2 if len(counts) == 2 else 1) * (counts * (1 - counts / len(labels))).sum() / 12
    return bool((ranks * members).sum() > _EVIDENCE * np.sqrt(variance))


def _may_be_learned(task: Task) -> bool:
    """Whether the default method learns from half of a larger sample: it has trees, and sees more rare rows."""
    source = Views.of(task, _SECOND_LOOK_ROWS).sample.sides[0]
    held = (deal_folds(source.labels, 2) == 0) & (np.bincount(source.labels)[source.labels] > 1)
    if held.sum() - np.bincount(source.labels[held]).max(initial=0) < _FEWEST_RARE_ROWS:
        return True  # Too few rows could show it either way.
    training = replace(task, sources=(source.take(np.flatnonzero(~held)),), order=None).without_target()
    tested = replace(training, sources=(source.take(np.flatnonzero(held)),))
    predictor = replace(fit_predictor(AutoAdapter(), training), task=tested)
    scores = predictor.outputs(tested.sides[0], np.arange(held.sum()))
    return _ranks_the_classes(scores, tested.source_labels, 1)


def unlearnable_source(opinion: SecondOpinion, task: Task) -> Iterator[Problem]:
    labels = opinion.source_labels
    guess = np.bincount(labels).max() / len(labels)
    if len(labels) < _FEWEST_ROWS or opinion.source_accuracy >= (1 + guess) / 2:
        return
    # Leaving one row out at a time doubles the variance.
    if not _ranks_the_classes(opinion.held_out, labels, 2) and not _may_be_learned(task):
        yield Problem(
            "unlearnable source",
            "The source itself cannot be learned: cross-validation on it ranks its classes no better than "
            "chance. Check that the labels belong to these rows, or add rows or columns that bear on them.",
            is_serious=True,
        )


def is_collapsed(predicted: Array, usual: Array) -> bool:
    """Whether nearly every row got one class, although `usual` classes are far from all that one."""
    counts = np.bincount(predicted)
    others, expected = 1 - counts.max() / len(predicted), np.mean(usual != counts.argmax())
    return bool(others <= 0.05 and expected > max(5 * others, 0.2, 8 / len(predicted)))


def collapsed_predictions(predicted: Array, opinion: SecondOpinion, classes: Array) -> Iterator[Problem]:
    """The measure is what held-out source rows get. A rare class is seldom the most probable there either."""
    usual = opinion.held_out.argmax(axis=1)
    top = int(np.bincount(predicted).argmax())
    if is_collapsed(predicted, usual):
        yield Problem(
            "collapsed predictions",
            f"The predictions have collapsed to one class: {np.mean(predicted == top):.0%} are "
            f"{quoted(classes.tolist()[top])}, against {np.mean(usual == top):.0%} in the source. Unless the "
            "target really is like that, check its columns' units, or label a few of its rows.",
            is_serious=len(classes) > 2,  # With two, the probabilities may still rank the rows well.
        )


def label_leaks(sample: Task) -> Iterator[Problem]:
    for leak in leaking_columns(sample):
        advice = (
            "In the target it is empty or constant, so leave it out."
            if leak.is_constant_in_target
            else "If it is derived from the label, or filled in afterwards, leave it out."
        )
        message = (
            f"{quoted(leak.name)} gives away the label: alone, it sorts the source into its classes. {advice}"
        )
        yield Problem("label leak", message, is_serious=leak.is_constant_in_target)


def harmful_adaptation(measured: Measurement, *, by_ranking: bool) -> Iterator[Problem]:
    """By AUC, where the rival's lies above our interval; or by accuracy, with a sign test."""
    if not measured.unadapted:
        return
    ours, auc = measured.accuracy, measured.auc if by_ranking else None
    name, best = max(
        measured.unadapted.items(), key=lambda item: item[1].accuracy if auc is None else item[1].auc or 0
    )
    if auc is None:
        lost, won = (best.is_right > measured.is_right).sum(), (best.is_right < measured.is_right).sum()
        is_worse = best.accuracy - ours >= _LEAST_LOSS and lost - won > NORMAL_95 * np.sqrt(lost + won)
        figures = f"{ours:.1%} right against {best.accuracy:.1%}"
    else:
        is_worse = (best.auc or 0) > max(auc + _LEAST_LOSS, measured.intervals["auc"][1])
        figures = f"an AUC of {auc:.3f} against {best.auc:.3f}"
    if is_worse:
        message = f"This model does worse here than no adaptation: {figures} ({name}). Compare the methods."
        yield Problem("worse than no adaptation", message, is_serious=False)
