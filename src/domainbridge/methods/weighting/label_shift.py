"""Label-shift correction."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import ClassifierAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.methods.rules import one_of
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.moments import class_counts
from domainbridge.numerics.selection import deal_folds
from domainbridge.steps.priors import TiltProbabilities, fit_tilt, shares_by_confusion, shares_by_em

_FOLDS = 3
_LEAST_SINGULAR_VALUE = 0.02


def held_out_probabilities(classifier: Any, sample: Task) -> tuple[Array, Array]:
    """Probabilities for labelled rows, each from a fit without it, and their labels. Lone rows are left out."""
    labels, n_source = sample.labels, len(sample.source_labels)
    folds = np.where(np.bincount(labels)[labels] > 1, deal_folds(labels, _FOLDS, seed=None), -1)
    probabilities = np.zeros((len(labels), sample.n_classes))
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        rest = sample.without_labels(sample.known[held[n_source:]])
        source = sample.sources[0].take(np.flatnonzero(~held[:n_source]))
        head = fit_head(classifier, replace(rest, sources=(source,)))
        probabilities[held] = head(sample.labelled[np.flatnonzero(held)])
    return probabilities[folds >= 0], labels[folds >= 0]


@with_parameters
class LabelShift(ClassifierAdapter):
    """Label-shift correction, for a target whose classes look as in the source but come in other shares.

    Trains and calibrates a classifier, estimates the target's class shares q from its output, and corrects::

        p_target(class | x)  is proportional to  p_source(class | x) * q(class) / source share(class)

    If the classes themselves have moved, the shares are misjudged and the correction can do harm. It costs
    one fit of the classifier, and three more on at most 4,096 rows for calibration.

    Parameters
    ----------
    estimation : "em" or "bbse"
        Maximum likelihood (Saerens, Latinne and Decaestecker, 2002), or inverting the held-out confusion
        matrix (Lipton, Wang and Smola, 2018).
    max_iter, tol : int, float
        EM stops after this many rounds, or when no share moves by more than `tol`.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is logistic regression.

    Attributes
    ----------
    target_shares_ : ndarray of shape (n_classes,)
        Over all target rows. Each of several targets is corrected by its own shares.
    history_, n_iter_, stop_reason_
        With EM, the largest change of a share in each round, for the last target.

    Notes
    -----
    Departures from the paper, and limits:

    - Probabilities are calibrated on held-out rows, with a temperature and a bias for each class.
    - Labelled target rows count as what they are, and a prior of one row a class keeps a small target from
      ruling a class out.
    - BBSE uses non-negative least squares in place of an inverse, and corrects the probabilities without a
      refit. It warns when the confusion matrix is nearly singular.

    Examples
    --------
    >>> from domainbridge import LabelShift
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", "low", "low", "high", "high", "high"]
    >>> model = LabelShift().fit(X, y, X_target=[[1], [7], [8], [8], [9], [9]])
    >>> str(model.classes_[model.target_shares_.argmax()])
    'high'
    """

    # Centring each domain on its own mean would move the classes whenever their shares differ.
    _needs = Needs(per_domain=False, takes_sparse=True)
    _rules: ClassVar = {"estimation": one_of("em", "bbse")}
    _saved = ("target_shares_",)

    estimation: str = "em"
    _: KW_ONLY
    max_iter: int = 1000
    tol: float = 1e-6
    random_state: int = 0

    def _solve(self, task: Task) -> Solution:
        classifier = self._classifier(task)
        sample = task.sample(seed=self.random_state)
        held_out, truth = held_out_probabilities(classifier, sample)
        calibrate = fit_tilt(held_out, truth)
        head = chain(fit_head(classifier, task), calibrate)
        trained_shares = np.bincount(sample.labels, minlength=sample.n_classes) / len(sample.labels)
        confusion = _confusion(calibrate(held_out), truth) if self.estimation == "bbse" else None
        heads: dict[int, RowMap] = dict(task.per_domain(head))
        self.target_shares_ = np.zeros(task.n_classes)
        for target in task.targets:
            shares = self._shares(
                to_numpy(map_rows(head, target.rows)), target.labels, trained_shares, confusion
            )
            self.target_shares_ += shares * len(target.labels) / len(task.target_labels)
            if task.has_target:
                heads[target.id] = chain(head, TiltProbabilities(1.0, np.log(shares / trained_shares)))
        return Solution(heads)

    def _shares(
        self, probabilities: Array, labels: Array, trained_shares: Array, confusion: Array | None
    ) -> Array:
        n_classes, unknown = len(trained_shares), probabilities[labels == UNLABELLED].astype(np.float64)
        # One imagined row a class, in the trained shares, keeps a small target from ruling a class out.
        counts = class_counts(labels, n_classes) + n_classes * trained_shares
        if confusion is None:
            return self._record(
                shares_by_em(unknown, trained_shares, counts, max_iter=self.max_iter, tol=self.tol)
            )
        predicted = np.bincount(unknown.argmax(axis=1), minlength=n_classes) / max(len(unknown), 1)
        counts += len(unknown) * shares_by_confusion(confusion, predicted)
        return counts / counts.sum()


def _confusion(probabilities: Array, labels: Array) -> Array:
    """The share of each class (column) that is predicted as each class (row)."""
    identity = np.eye(probabilities.shape[1])
    counts = identity[probabilities.argmax(axis=1)].T @ identity[labels]
    counts += identity * (counts.sum(axis=0) == 0)  # a class of one row cannot be held out
    confusion = counts / counts.sum(axis=0)
    if np.linalg.norm(confusion, -2) < _LEAST_SINGULAR_VALUE:
        warnings.warn(
            "the classifier cannot tell some classes apart, so BBSE's shares are unreliable; try estimation='em'",
            stacklevel=5,
        )
    return confusion
