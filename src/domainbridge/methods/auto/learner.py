"""Ridge regression on one view, factored once so that a round of self-training is two thin products."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.auto.translation import correlation
from domainbridge.numerics.arrays import (
    Array,
    Rows,
    host_product,
    indicators,
    like,
    squared_lengths,
    to_numpy,
)
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.moments import mean_row, weighed, weighted_mean
from domainbridge.numerics.selection import take_rows
from domainbridge.numerics.spectral import inverse_root

#: The least and the most that one target label weighs, in source rows.
_LABEL_WEIGHTS = 2.0, 8.0
#: With this many target labels, they count as much for a model's merit as everything else does.
_EVEN_LABELS = 30


@dataclass(frozen=True)
class Lesson:
    """What every view is taught: class indicators and a weight for each row."""

    source: Array
    source_weights: Array
    #: Zero where a target row has no label.
    target: Array
    target_weights: Array

    @classmethod
    def of(cls, sample: Task, weights: Array | None = None) -> Lesson:
        """Rare classes are weighted halfway to equal, and target labels together to half of the source."""
        labels = sample.source_labels
        weights = np.ones(len(labels)) if weights is None else weights
        balanced = weights / np.sqrt(np.bincount(labels, weights)[labels])
        heavy = np.clip(len(labels) / max(2 * len(sample.known), 1), *_LABEL_WEIGHTS)
        return cls(
            indicators(labels, sample.n_classes),
            (balanced * weights.mean() / balanced.mean()).astype(np.float32),
            indicators(sample.target_labels, sample.n_classes),
            np.where(sample.target_labels >= 0, heavy, 1).astype(np.float32),
        )

    @cached_property
    def known(self) -> Array:
        return np.flatnonzero(self.target.any(axis=1))

    @cached_property
    def source_mean(self) -> Array:
        return weighted_mean(self.source, self.source_weights)


class _Group:
    """Weighted rows, centred on their own mean: each domain has an intercept of its own.

    The rows stay on their device. Everything that is returned is in main memory.
    """

    def __init__(self, rows: Rows, weights: Array) -> None:
        self.weights, self.mean = weights, weighted_mean(rows, weights)
        self.rows = rows - like(self.mean, rows)
        scaled = weighed(self.rows, None if (weights == 1).all() else like(np.sqrt(weights), rows))
        self.gram = to_numpy(scaled.T @ scaled)

    def centred(self, goals: Array) -> Array:
        return goals - weighted_mean(goals, self.weights)

    def moment(self, goals: Array) -> Array:
        return host_product(self.rows.T, self.centred(goals) * self.weights[:, None])

    def leverage(self, whitener: Array) -> Array:
        own = to_numpy(squared_lengths(Linear(whitener)(self.rows))) + 1 / max(
            self.weights.sum(), np.float32(1)
        )
        return np.minimum(self.weights * own, 0.999)[:, None]

    def held_out(self, matrix: Array, goals: Array, leverage: Array) -> Array:
        """Each row's scores by the model that has not seen that row."""
        return (host_product(self.rows, matrix) - leverage * self.centred(goals)) / (1 - leverage)


def _whitener(ridge: float, *groups: _Group) -> Array:
    """``W`` such that ``W @ W.T`` is the inverse of the groups' regularised Gram matrix."""
    gram = np.array([group.gram for group in groups], np.float64).sum(axis=0)
    trace, count = np.trace(gram), sum(len(group.weights) for group in groups)
    penalty = ridge * trace / sum(group.weights.sum() for group in groups) * np.sqrt(count / 1000)
    gram[np.diag_indices_from(gram)] += penalty + 1e-6 * (trace + 1)  # more than float32 rounding
    return inverse_root(gram).astype(np.float32)


class Learner:
    """Two models: a first one from the real labels, and one that adds guessed labels for the target.

    Target scores are centred on the target's mean, and source scores on the source's.
    """

    def __init__(self, source: Rows, target: Rows, lesson: Lesson, ridge: float) -> None:
        known = lesson.known
        labelled = _Group(source, lesson.source_weights)
        shown = _Group(take_rows(target, known), lesson.target_weights[known])
        self._target = _Group(target, lesson.target_weights)
        self._source_moment = labelled.moment(lesson.source)
        self.source_mean, self.target_mean = labelled.mean, mean_row(target).astype(np.float32)

        whitener = _whitener(ridge, labelled, shown)
        self.first = whitener @ (whitener.T @ (self._source_moment + shown.moment(lesson.target[known])))
        self.first_scores = self.scores(self.first)
        self.source_scores = labelled.held_out(self.first, lesson.source, labelled.leverage(whitener))
        #: How the target's mean scores differ from the source's: by other shares, or by drift.
        self.offset = (self.target_mean - self.source_mean) @ self.first
        known_scores = shown.held_out(self.first, lesson.target[known], shown.leverage(whitener))
        self.learnable = max(correlation(self.source_scores, lesson.source), 0.01)
        self.merit = self._merit(lesson, known_scores)
        held_out = (self.source_scores + lesson.source_mean).argmax(axis=1)
        self.mistakes = np.count_nonzero(held_out != lesson.source.argmax(axis=1))

        self._joint = _whitener(ridge, labelled, self._target)
        self._leverage = self._target.leverage(self._joint)

    def _merit(self, lesson: Lesson, known_scores: Array) -> float:
        """How well the first model predicts held-out labels, times how clearly it sorts the target's rows."""
        decided = indicators((self.first_scores + self.offset / 2).argmax(axis=1), len(self.offset))
        merit = self.learnable * max(correlation(self.first_scores, decided), 0.01)
        if len(lesson.known) < 2:
            return merit
        tested = max(correlation(known_scores, lesson.target[lesson.known]), 0.01)
        return merit * (tested / merit) ** (len(lesson.known) / (len(lesson.known) + _EVEN_LABELS))

    def scores(self, matrix: Array) -> Array:
        return host_product(self._target.rows, matrix) + (self._target.mean - self.target_mean) @ matrix

    def refit(self, guesses: Array) -> tuple[Array, Array]:
        """The matrix, and target scores in which no row confirms its own guess."""
        matrix = self._joint @ (self._joint.T @ (self._source_moment + self._target.moment(guesses)))
        scores = self._target.held_out(matrix, guesses, self._leverage)
        return matrix, scores + (self._target.mean - self.target_mean) @ matrix
