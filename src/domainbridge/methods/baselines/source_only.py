"""No adaptation."""

from __future__ import annotations

from typing import Any

from domainbridge.methods.base import ClassifierAdapter, Solution
from domainbridge.methods.domains import Domains
from domainbridge.methods.heads import fit_head
from domainbridge.prepare.recipe import Needs


class SourceOnly(ClassifierAdapter):
    """A plain classifier that learns nothing from the target's unlabelled rows.

    It is the figure that adaptation has to beat. Labelled target rows, if any, join the source's.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        "logistic", "ridge", "svm", "nearest" or "cosine" (one neighbour, by distance or by angle),
        or your own. "auto" is "logistic".
    """

    _needs = Needs(sees_target=False, takes_sparse=True)

    def __init__(
        self, *, classifier: Any = "auto", preprocess: str | None = "auto", target_labels: str = "auto"
    ) -> None:
        self.classifier = classifier
        self.preprocess = preprocess
        self.target_labels = target_labels

    def _solve(self, domains: Domains) -> Solution:
        return Solution(fit_head(self._classifier(domains), domains))
