"""Selective pseudo-labelling."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial

import numpy as np

from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import held_out_softmax
from domainbridge.methods.parameters import component_count
from domainbridge.methods.spaces import Space, row_scaling
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.iteration import SolverResult
from domainbridge.numerics.maps import IDENTITY, RowMap, Softmax, UnitRows, centred_projection, chain
from domainbridge.numerics.moments import class_sums
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.pseudo_labels import iterate_pseudo_labels
from domainbridge.numerics.summaries import moments
from domainbridge.steps.nearest import PrototypeScores

# No step compares rows with rows, so the sample can be larger than for a neighbour search.
_MOST_ROWS = 20_000
_CLUSTER_ROUNDS = 30


#: A projection, and the class scores in it.
Round = tuple[RowMap, PrototypeScores]


def same_label_projection(rows: Array, labels: Array, n_classes: int, ridge: float) -> Array:
    """The locality preserving projection of the graph that links rows of one class, without the graph."""
    counts, sums = class_sums(rows, labels, n_classes)
    gain = moments(rows, np.r_[counts, 0][labels]).gram
    cost = gain - sums.T @ sums + ridge * np.eye(len(gain))
    return Eigenproblem.of(scatter_factor(gain), cost).leading(len(gain), scale="cost")


def cluster_centres(rows: Array, centres: Array, known: Array) -> Array:
    """k-means from `centres`. Rows of a `known` class stay in its cluster, and an empty cluster stays put."""
    members = known
    for _ in range(_CLUSTER_ROUNDS):
        previous, members = members, np.where(known >= 0, known, nearest_indices(rows, centres)[:, 0])
        counts, sums = class_sums(rows, members, len(centres))
        centres = np.where(counts[:, None] > 0, sums / np.maximum(counts, 1)[:, None], centres)
        if np.array_equal(members, previous):
            break
    return centres


def most_confident(scores: Array, share: float) -> Array:
    """Each row's best class if it is in that class's most confident `share`, and otherwise -1."""
    labels, selected = scores.argmax(axis=1), np.full(len(scores), -1)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        ranked = members[np.argsort(-scores[members, label], kind="stable")]
        selected[ranked[: int(share * len(members) + 1e-9)]] = label
    return selected


def fit_round(sample: Task, pseudo_labels: Array, *, ridge: float, by_angle: bool) -> Round:
    """The projection for these pseudo-labels, and the prototypes in it."""
    rows, n_classes = np.vstack([sample.source, sample.target]), sample.n_classes
    basis = same_label_projection(rows, np.r_[sample.source_labels, pseudo_labels], n_classes, ridge)
    projection = centred_projection(rows.mean(axis=0), basis)
    projected = sample.mapped(projection)
    scaling = row_scaling(projected, by_angle=by_angle)
    projected, finish = projected.mapped(scaling), scaling if by_angle else IDENTITY
    counts, sums = class_sums(projected.labelled, projected.labels, n_classes, projected.weights)
    means = finish(sums / np.maximum(counts, 1)[:, None])
    centres = finish(cluster_centres(projected.target, means, sample.target_labels))
    return chain(projection, scaling), PrototypeScores(means, centres)


def solve_spl(fit: Callable[[Task, Array], Round], sample: Task, max_iter: int) -> SolverResult[Round]:
    def relabel(model: Round, number: int) -> Array:
        return most_confident(chain(*model)(sample.target), min(1, number / max(1, max_iter - 1)))

    return iterate_pseudo_labels(partial(fit, sample), relabel, sample.target_labels, max_iter=max_iter)


def _calibration(fit: Callable[[Task, Array], Round], sample: Task) -> Softmax:
    """The projection has seen the labels, so held-out rows are scored by a first round without them."""

    def first_round(rows: Rows, labels: Array, _: Array | None) -> RowMap:
        none = np.full(len(labels), -1)
        part = Task((Domain(SOURCE, rows, labels),), (Domain(TARGET, rows, none),), sample.outcome)
        return chain(*fit(part, none))

    return held_out_softmax(first_round, sample.labelled, sample.labels)


@with_parameters
class SPL(RepresentationAdapter):
    """Selective pseudo-labelling by structured prediction (Wang and Breckon, 2020).

    For embeddings from a neural network, in which every class occurs in the target and forms a cluster.
    Each round finds the projection that pulls together the rows of one class, from both domains::

        X'DX v = value (X'(D - W)X + ridge I) v,  where W links rows of one label and D holds its row sums

    It then scores target rows by their distances to the class means and to the target's k-means centres,
    and lets a growing share of the most confident in each class into the next round.

    Parameters
    ----------
    n_components : int or "auto"
        The size of the PCA and the projection (d1, d2). "auto" is 128, or two a class if that is more.
    ridge : float
        The weight of the identity in the cost; 1 in the paper.
    max_iter : int
        The number of fits: the first sees no pseudo-labels, and the last all. The paper's T plus one.
    classifier : str or scikit-learn classifier
        "auto" is the rule that gives the pseudo-labels.

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The share of pseudo-labels that changed in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - The graph's sums come from class sums, and the rounds see at most 20,000 rows a domain.
    - Rows are centred before the PCA, and known target labels pin their clusters.
    - Scores are calibrated on held-out labelled rows; the paper's are too flat to read as probabilities.
    """

    n_components: int | str = "auto"
    _: KW_ONLY
    ridge: float = 1.0
    max_iter: int = 11

    def _solve(self, task: Task) -> Solution:
        space = Space.of(task)
        components = space.principal_components(component_count(self.n_components, 128, task))
        reduction = chain(components, UnitRows() if space.by_angle else IDENTITY)
        sample = task.mapped(reduction).sample(_MOST_ROWS)
        sample = sample.mapped(lambda rows: rows.astype(np.float64))
        fit = partial(fit_round, ridge=self.ridge, by_angle=space.by_angle)
        projection, scores = self._record(solve_spl(fit, sample, self.max_iter))
        features = chain(reduction, projection)
        if self.classifier == "auto":
            return Solution(chain(scores, _calibration(fit, sample)), features)
        return self._classify(task, features)
