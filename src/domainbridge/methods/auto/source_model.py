"""The model of the source alone: logistic regression, kernel ridge regression and boosted trees, stacked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.members import (
    Member,
    category_member,
    logistic_member,
    ridge_member,
    tree_member,
    trees_a_round,
)
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import brier_skill
from domainbridge.methods.auto.stacking import stack
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import NARROW
from domainbridge.numerics.maps import Linear, Rescale, RowMap, Softmax, chain
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import deal_folds
from domainbridge.numerics.threads import together
from domainbridge.steps.columns import Standardise
from domainbridge.steps.mixing import Log, summed


@saveable(
    "source_classifier",
    "logits",
    "classes",
    "shares",
    "accuracy",
    "skill",
    "ridge_skill",
    "held_out_rows",
    "is_tiny",
)
class SourceFit:
    """What the source teaches without a target. It holds no row."""

    #: From rows as read to calibrated logits, a column for each of `classes`.
    logits: RowMap
    #: The codes of the classes that the source has, and their shares in it.
    classes: Array
    shares: Array
    #: On held-out rows: the stack's accuracy and Brier skill, and the skill of its kernel ridge member.
    accuracy: float
    skill: float
    ridge_skill: float
    held_out_rows: int
    #: Whether the source has so few rows that they could be worked back from a model file.
    is_tiny: bool

    def probabilities(self, n_classes: int) -> RowMap:
        """From rows as read to a probability for each of a task's classes."""
        return chain(self.of_classes(np.arange(n_classes)).logits, Softmax())

    def of_classes(self, classes: Array) -> SourceFit:
        """With a column for each of these codes. It gives next to no chance to a class that it has not seen."""
        if np.array_equal(classes, self.classes):
            return self
        places = (self.classes[:, None] == classes).astype(np.float64)
        shares = self.shares @ places + 1e-9
        logits = chain(self.logits, Softmax(), Linear(places), Log(1e-30))
        return replace(self, logits=logits, classes=classes, shares=shares / shares.sum())


@dataclass(frozen=True)
class HeldOut:
    """Rows of the sample that a model was not trained on, and its logits for them."""

    rows: Array
    logits: Array


def fit_source(sample: SourceSample, settings: Settings) -> tuple[SourceFit, HeldOut]:
    """Each member is fitted without one fold after another, and is the mean of those fits."""
    labels, folds = sample.pooled.labels, _folds(sample, settings)
    held = np.concatenate(folds)
    members = _members(sample, folds, settings)
    each, weights = [member.held_out for member in members], sample.weights[held]
    factors, bias = stack(each, labels[held], weights)
    logits = np.tensordot(factors, each, 1) + bias
    parts = [
        chain(part, Rescale(float(factor)))
        for member, factor in zip(members, factors, strict=True)
        if factor > 0 or member is members[0]
        for part in member.parts
    ]
    whole = chain(summed(parts, max(settings.landmarks, len(bias))), Standardise(-bias, np.ones(len(bias))))
    mean = weights / max(weights.sum(), 1e-12)

    def skill(logits: Array) -> float:
        return brier_skill(
            mean @ np.square(softmax(logits) - sample.members[held]).sum(axis=1), sample.shares
        )

    accuracy = float(mean @ (logits.argmax(axis=1) == labels[held]))
    fit = SourceFit(
        whole,
        sample.classes,
        sample.shares,
        accuracy,
        skill(logits),
        skill(each[0]),
        len(held),
        len(labels) < LEAST_ROWS,
    )
    return fit, HeldOut(held, logits)


def _members(sample: SourceSample, folds: Sequence[Array], settings: Settings) -> list[Member]:
    """Ridge and logistic regression, and those others that earn a place. Costly trees must first pass a pilot."""
    maker = ViewMaker(Encoding.of([sample.pooled], sample.categories, settings), settings)
    view = settings.views[0]
    view = view if maker.numbers.source.shape[1] > NARROW else replace(view, values="raw")
    jobs = [partial(ridge_member, sample, maker, view, np.concatenate(folds), settings)]
    if not len(folds[0]):
        return together(*jobs)
    jobs.append(partial(logistic_member, sample, maker.scaled(view), folds, settings))
    if sample.is_text or len(sample.classes) > settings.most_classes or len(sample.origins) < 4 * LEAST_ROWS:
        return together(*jobs)
    cost = sample.pooled.rows.shape[1] * trees_a_round(sample)
    if cost * len(sample.all_weights) > settings.pilot_cells:
        *members, pilot = together(*jobs, partial(tree_member, sample, folds[:1], settings, is_pilot=True))
        has_trees = _helps(sample, pilot, members, folds[0], cost / settings.tree_budget)
    else:
        members, has_trees = together(*jobs), True
    for member in category_member(sample, folds), tree_member(sample, folds, settings) if has_trees else None:
        if member and _helps(sample, member, members, np.concatenate(folds)):
            members.append(member)
    return members


def _helps(
    sample: SourceSample, member: Member, others: Sequence[Member], rows: Array, least: float = 0
) -> bool:
    """Whether it cuts the stack's log loss on the first held-out `rows` by 3 nats, and by the share `least`."""
    labels, weights = sample.pooled.labels[rows], sample.weights[rows]

    def loss(members: Sequence[Member]) -> float:
        factors, bias = stack(each := [one.held_out[: len(rows)] for one in members], labels, weights)
        logs = special.log_softmax(np.tensordot(factors, each, 1) + bias, axis=1)
        return -weights @ logs[np.arange(len(rows)), labels]

    return bool((before := loss(others)) - loss([*others, member]) >= max(3, least * before))


def _folds(sample: SourceSample, settings: Settings) -> list[Array]:
    """As few folds as hold `held_out_rows`: quarters of a small source, a twentieth of a large one.

    A row that is alone in its class is never held out.
    """
    labels, total = (
        sample.pooled.labels,
        len(sample.all_weights) if not sample.has_copies else len(sample.origins),
    )
    size = min(max(total // 20, settings.held_out_rows // 2), len(labels) // 4) or 1
    count = max(len(labels) // size, 2)
    fold = np.where(np.bincount(labels)[labels] > 1, deal_folds(labels, count, settings.seed), -1)
    folds = [np.flatnonzero(fold == at) for at in range(min(count, -(-settings.held_out_rows // size)))]
    return [rows for rows in folds if len(rows)] or folds[:1]
