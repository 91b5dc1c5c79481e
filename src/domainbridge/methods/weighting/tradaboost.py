"""TrAdaBoost, and the reweighting that its regressor shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import ClassVar

import numpy as np

from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import ClassifierAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.methods.rules import COUNT
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import Rescale, RowMap, chain
from domainbridge.steps.combining import Summed

#: Every round needs its rows in main memory, and gets at most this many of each side.
BOOSTED_ROWS = 100_000
#: A round without a mistake would get an infinite vote, and one at chance none.
_LEAST_ERROR = 1e-3

#: From row weights of mean 1 to a model, and each row's error under it, from 0 to 1.
Round = Callable[[Array], tuple[RowMap, Array]]


def odds_of(error: float) -> float:
    """AdaBoost's beta."""
    error = float(np.clip(error, _LEAST_ERROR, 0.5 - _LEAST_ERROR))
    return error / (1 - error)


def boost(fit: Round, is_target: Array, rounds: int) -> tuple[list[RowMap], Array, Array]:
    """The later half of the rounds' models, their votes, which add up to one, and the last row weights."""
    fading = 1 / (1 + np.sqrt(2 * np.log(np.count_nonzero(~is_target)) / rounds))
    weights, models, votes = np.ones(len(is_target)), [], []
    for _ in range(rounds):
        model, errors = fit(weights)
        odds = odds_of(np.average(errors[is_target], weights=weights[is_target]))
        models.append(model)
        votes.append(-np.log(odds))
        weights = weights * np.where(is_target, odds**-errors, fading**errors)
        weights /= weights.mean()
    first = (rounds - 1) // 2
    return models[first:], np.array(votes[first:]) / sum(votes[first:]), weights


@with_parameters
class TrAdaBoost(ClassifierAdapter):
    """Boosting for transfer (Dai, Yang, Xue and Yu, 2007), for a target with some labelled rows.

    Each round fits a classifier on all labelled rows. Source rows that it gets wrong lose weight, since they
    are likely to be unlike the target, and target rows that it gets wrong gain weight, as in AdaBoost::

        source: w *= 1 / (1 + sqrt(2 ln(n) / rounds))        target: w *= (1 - error) / error

    The later half of the rounds vote, with their probabilities. With no target at all it fits the source alone.

    Parameters
    ----------
    n_estimators : int
        The number of rounds.
    classifier : str or scikit-learn classifier
        It must take row weights. "auto" is logistic regression.

    Attributes
    ----------
    weights_ : ndarray
        After the last round, with mean 1: the source's rows, then the target's labelled ones. Not kept in a file.
    """

    _needs = Needs(per_domain=False, takes_sparse=True)
    _rules: ClassVar = {"n_estimators": COUNT}

    _: KW_ONLY
    n_estimators: int = 10

    def _solve(self, task: Task) -> Solution:
        if not task.has_target:
            return Solution(fit_head(self._classifier(task), task))
        if not len(task.known):
            raise InputError(
                "TrAdaBoost learns from labelled target rows, and there are none; label a few rows of each class, "
                "or choose another method"
            )
        sample = task.without_unlabelled().sample(BOOSTED_ROWS)
        rows, labels = sample.labelled, sample.labels
        pooled = replace(sample, sources=(Domain(SOURCE, rows, labels),)).without_target()

        def fit(weights: Array) -> tuple[RowMap, Array]:
            head = fit_head(self._classifier(task), pooled, weights)
            return head, (map_rows(head, rows).argmax(axis=1) != labels).astype(float)

        is_target = np.arange(len(labels)) >= len(sample.source_labels)
        heads, votes, self.weights_ = boost(fit, is_target, self.n_estimators)
        voters = (chain(head, Rescale(float(vote))) for head, vote in zip(heads, votes, strict=True))
        return Solution(Summed(tuple(voters), task.n_classes))
