"""No adaptation."""

from __future__ import annotations

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution
from domainbridge.methods.base import ClassifierAdapter
from domainbridge.methods.blocks.weighted import WeightedAdapter
from domainbridge.methods.heads import fit_head


class SourceOnly(WeightedAdapter, ClassifierAdapter):
    """A plain classifier that learns nothing from the target's unlabelled rows.

    It is the figure that adaptation has to beat. Labelled target rows, if any, join the source's.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        "logistic", "ridge", "svm", "nearest" or "cosine" (one neighbour, by distance or by angle),
        or your own. "auto" is "logistic".
    """

    _needs = Needs(sees_target=False, takes_sparse=True)

    def _solve(self, task: Task) -> Solution:
        return Solution(fit_head(self._classifier(task), task, task.source_weights))
