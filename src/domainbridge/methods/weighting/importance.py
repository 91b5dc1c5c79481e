"""Importance weighting."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import ClassifierAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.methods.rules import FRACTION, POSITIVE, Rule, one_of
from domainbridge.methods.weighting import density_ratios
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.moments import effective_count


@with_parameters
class ImportanceWeighting(ClassifierAdapter):
    """Importance weighting: source rows count for more where they look like the target's.

    It is for covariate shift, where the classes mean the same everywhere and the target favours a part of
    the source's range. It cannot help where the domains do not overlap. It trains with weights::

        w(x) = target density(x) / source density(x)

    The ratio is fitted on at most 4,096 rows a domain, and then weighs every source row.

    Parameters
    ----------
    weighting : "classifier", "kmm" or "ulsif"
        The out-of-fold odds of a logistic regression between the domains (Bickel, Brückner and Scheffer,
        2007), kernel mean matching (Huang et al., 2006), or unconstrained least-squares importance fitting
        (Kanamori, Hido and Sugiyama, 2009).
    max_weight : float
        Ratios are cut at this many times their mean (KMM's B).
    min_effective_share : float
        Uneven weights waste rows. They are mixed with equal weights until the effective size is at least
        this share of the source. 0 leaves them as estimated.
    n_landmarks : int
        The rank of KMM's kernel.
    random_state : int
        Chooses samples, folds and landmarks.
    classifier : str or scikit-learn classifier
        It must take row weights, as the nearest neighbour cannot. "auto" is logistic regression.

    Attributes
    ----------
    weights_ : ndarray of shape (n_source_rows,)
        With mean 1; several sources come highest id first. Not kept in a model file.
    effective_rows_ : float
        ``sum(w)^2 / sum(w^2)`` before mixing. A small share of the source means little overlap.

    Notes
    -----
    Departures from the paper, and limits:

    - The classifier gives each row odds from a fit that did not see it.
    - KMM's kernel has rank `n_landmarks`, with a ridge the size of its diagonal, and the mean weight is exactly
      1. The dual then has one unknown a landmark, and its solution weighs any row.
    - uLSIF has 100 Gaussian basis functions. Half the rows choose their width and the ridge, in place of
      leaving one out.

    Examples
    --------
    >>> from domainbridge import ImportanceWeighting
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", "low", "low", "high", "high", "high"]
    >>> model = ImportanceWeighting("kmm").fit(X, y, X_target=[[2], [7], [8], [9]])
    >>> bool(model.weights_[-1] > model.weights_[0])
    True
    """

    # Scaling each domain on its own would hide the very difference that the weights measure.
    _needs = Needs(per_domain=False, takes_sparse=True)
    _rules: ClassVar = {
        "weighting": one_of("classifier", "kmm", "ulsif"),
        "max_weight": Rule("a number above 1", lambda x: POSITIVE.allows(x) and x > 1),
        "min_effective_share": FRACTION,
    }
    _saved = ("effective_rows_",)

    weighting: str = "classifier"
    _: KW_ONLY
    max_weight: float = 1000.0
    min_effective_share: float = 0.5
    n_landmarks: int = 256
    random_state: int = 0

    def _ratios(self, task: Task) -> Array:
        if not task.has_target:
            return np.ones(len(task.source_labels))
        source, target, seed = task.source, task.target, self.random_state
        if self.weighting == "kmm":
            return density_ratios.ratios_by_kmm(
                source, target, n_landmarks=self.n_landmarks, max_weight=self.max_weight, seed=seed
            )
        if self.weighting == "ulsif":
            return density_ratios.ratios_by_ulsif(source, target, seed=seed)
        return density_ratios.ratios_by_classifier(source, target, seed=seed)

    def _solve(self, task: Task) -> Solution:
        weights = density_ratios.clipped(self._ratios(task), self.max_weight)
        self.effective_rows_ = effective_count(weights)
        self.weights_ = density_ratios.evened(weights, self.min_effective_share)
        return Solution(fit_head(self._classifier(task), task, self.weights_))
