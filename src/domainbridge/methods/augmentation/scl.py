"""Structural correspondence learning."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np
from scipy import linalg, sparse, special

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.rules import COUNT
from domainbridge.numerics.arrays import Array, Rows, squared_lengths, to_numpy
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap, centred_projection
from domainbridge.numerics.moments import class_sums, mean_row, mean_squared_length
from domainbridge.numerics.selection import EXACT_ROWS
from domainbridge.numerics.spectral import centred_products, significant_eigh
from domainbridge.steps.combining import AppendColumns

_FREQUENT_ROWS = 5


def presence(rows: Rows) -> Rows:
    """1 where a word occurs or, for dense rows, where a value is above its column's median."""
    return (rows != 0 if sparse.issparse(rows) else rows > np.median(rows, axis=0)).astype(np.float64)


def choose_pivots(present: Rows, labels: Array, n_source: int, n_classes: int, count: int) -> Array:
    """Of the columns that are frequent in both domains, those with most information on the label (-1: none)."""
    sides = present[:n_source], present[n_source:]
    is_frequent = [side.sum(axis=0) >= min(_FREQUENT_ROWS, side.shape[0] / 10) for side in sides]
    candidates = np.flatnonzero(is_frequent[0] & is_frequent[1])
    if not len(candidates):
        return candidates
    counts, hits = class_sums(present[:, candidates], labels, n_classes)
    joint = np.stack([hits, counts[:, None] - hits]) / counts.sum()
    information = special.entr(joint.sum(axis=1)).sum(axis=0) - special.entr(joint).sum(axis=(0, 1))
    # Rounded, so that ties fall the same way at any precision.
    return np.sort(candidates[np.argsort(-information.round(12), kind="stable")[:count]])


def correspondence_axes(rows: Rows, outcomes: Array, *, ridge: float, n_components: int) -> Array:
    """The leading left singular vectors of the ridge regression from centred `rows` to `outcomes`."""
    length, width = rows.shape
    mean, outcomes = mean_row(rows), outcomes - outcomes.mean(axis=0)
    if width <= length:
        scatter = to_numpy(rows.T @ rows) - length * np.outer(mean, mean)
        weights = linalg.solve(scatter + ridge * np.eye(width), rows.T @ outcomes, assume_a="pos")
        values, vectors = significant_eigh(weights.T @ weights, n_components)
        return weights @ (vectors / np.sqrt(values))
    kernel = centred_products(rows, mean)
    kernel.flat[:: length + 1] += ridge
    # The weights are rows.T @ duals, which for a large vocabulary is too big to form.
    duals = linalg.solve(kernel, outcomes, assume_a="pos", overwrite_a=True)
    values, vectors = significant_eigh(duals.T @ (outcomes - ridge * duals), n_components)
    return rows.T @ (duals @ (vectors / np.sqrt(values)))


@with_parameters
class SCL(RepresentationAdapter):
    """Structural correspondence learning (Blitzer, McDonald and Pereira, 2006), made for text.

    Pivots are columns that are frequent in both domains and say most about the label. Other columns that
    predict the same pivots are taken to correspond, whichever domain they occur in. With W the ridge
    regression from the other columns to each pivot's presence, and A its leading left singular vectors::

        x -> [x, s * (x - mean) A]

    where s makes the two blocks equally long on average. W is fitted on at most 2,048 rows a domain.

    Parameters
    ----------
    n_components : int
        The number of columns to add (the paper's h).
    n_pivots : int
        At most this many, and at most a quarter of the columns.
    ridge : float
        The pivot predictors' penalty, in units of a row's mean squared length.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is logistic regression.

    Attributes
    ----------
    n_pivots_ : int
        How many were found. With none, the rows are left as they are.

    Notes
    -----
    Departures from the paper, and limits:

    - One ridge regression serves all pivots, in place of a classifier each with the modified Huber loss.
    - A pivot occurs in at least five rows of each domain. In a dense table, "present" means above the column's
      median.
    - The added block's weight is not tuned.
    - The default of 50 components could not be checked against the paper.

    Examples
    --------
    >>> from domainbridge import SCL
    >>> X, y = [[3, 1, 0, 0], [2, 2, 0, 0], [0, 0, 3, 1], [0, 0, 2, 2]], ["good", "good", "bad", "bad"]
    >>> target = [[1, 4, 0, 0], [0, 0, 1, 4]]
    >>> SCL().fit(X, y, X_target=target).predict(target).tolist()
    ['good', 'bad']
    """

    _needs = Needs(takes_sparse=True)
    _rules: ClassVar = {"n_components": COUNT, "n_pivots": COUNT}
    _saved = ("n_pivots_",)
    _usual_classifier = "logistic"

    n_components: int = 50
    _: KW_ONLY
    n_pivots: int = 500
    ridge: float = 1.0
    random_state: int = 0

    def _represent(self, task: Task) -> RowMap:
        sample = task.sample(EXACT_ROWS // 2, self.random_state)
        rows = stack_rows([sample.source, sample.target]).astype(np.float64)
        present, labels, width = (
            presence(rows),
            np.r_[sample.source_labels, sample.target_labels],
            rows.shape[1],
        )
        count = min(self.n_pivots, width // 4)
        pivots = choose_pivots(present, labels, len(sample.source_labels), sample.n_classes, count)
        self.n_pivots_ = len(pivots)
        if not len(pivots):
            return IDENTITY
        others = np.setdiff1d(np.arange(width), pivots)
        ridge = self.ridge * (mean_squared_length(rows) or 1.0)
        found = correspondence_axes(
            rows[:, others], to_numpy(present[:, pivots]), ridge=ridge, n_components=self.n_components
        )
        axes, mean = np.zeros((width, found.shape[1])), mean_row(rows)
        axes[others] = found
        ours, added = (
            np.sqrt(squared_lengths(block)).mean() for block in (rows, centred_projection(mean, axes)(rows))
        )
        return AppendColumns(centred_projection(mean, axes * (ours / added if added else 0.0)))
