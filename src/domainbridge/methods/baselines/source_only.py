"""No adaptation."""

from __future__ import annotations

import numpy as np
from sklearn.frozen import FrozenEstimator

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution
from domainbridge.methods.base import ClassifierAdapter
from domainbridge.methods.blocks.own_model import OwnModel, OwnModelAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.numerics.maps import Linear


class SourceOnly(OwnModelAdapter, ClassifierAdapter):
    """A plain classifier that learns nothing from the target's unlabelled rows.

    It is the figure that adaptation has to beat. Labelled target rows, if any, join the source's.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        "logistic", "ridge", "svm", "nearest" or "cosine" (one neighbour, by distance or by angle),
        or your own. "auto" is "logistic". A ``FrozenEstimator`` gets the columns as you gave them.
    """

    _needs = Needs(sees_target=False, takes_sparse=True)

    def _solve(self, task: Task) -> Solution:
        classifier = self._classifier(task)
        if isinstance(classifier, FrozenEstimator):
            # A head works on rows as read, which the user's model cannot. The blend gives this one no say.
            only_theirs = Linear(np.eye(2 * task.n_classes, task.n_classes, -task.n_classes))
            self._keep_own_model(OwnModel.of(classifier, task), task.per_domain(only_theirs))
            classifier = "ridge"
        return Solution(fit_head(classifier, task, task.source_weights))
