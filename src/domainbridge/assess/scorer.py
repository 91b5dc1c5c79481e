"""The label-free scores in the form that scikit-learn's searches call."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.scores import ESTIMATE, ESTIMATED_RMSE, Trial, find_score
from domainbridge.assess.splitter import find_unlabelled
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.threads import one_thread_pool


class TargetScorer:
    """A scorer for `GridSearchCV` and `cross_validate` that needs no target labels. Use it with `DomainKFold`.

    With metadata routing on it is given `sample_domain`. With routing off it takes the unlabelled rows
    for the target.

    Parameters
    ----------
    score : str
        "estimated_accuracy", "importance_weighted", "reverse_validation", "information",
        "neighbourhood_density", "mixval", "nuclear_norm" or "atc". Larger is better. For a regressor each is
        an RMSE with a minus sign, and there are three: the two validations, and the default, "estimated_rmse".
        That is measured on held-out target labels if there are any, and is else the importance-weighted one.
    """

    def __init__(self, score: str = ESTIMATE) -> None:
        self.score = find_score(score)

    def __repr__(self) -> str:
        return f"TargetScorer({self.score!r})"

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_domain", alias=True)
        return request

    @one_thread_pool()
    def __call__(self, estimator: Any, X: Any, y: Any, sample_domain: Any = None) -> float:
        labels, ids, blank = find_unlabelled(y, sample_domain)
        while isinstance(estimator, Pipeline):
            X = _transformed(estimator[:-1], X, sample_domain) if len(estimator) > 1 else X
            estimator = estimator[-1]
        if not isinstance(estimator, Adapter):
            raise InputError(f"{self!r} scores domainbridge's estimators, not a {type(estimator).__name__}")
        if sample_domain is None:
            ids = self._fitted_ids(estimator, blank)
        trial = Trial(as_predictor(estimator, X, labels, None, None, ids))
        return trial.score(self.score) * (1 if trial.task.n_classes else -1)

    def _fitted_ids(self, model: Adapter, is_target: Array) -> Array:
        sources, targets = ([key for key in model.heads_ if (key < 0) == side] for side in (False, True))
        if len(targets) > 1 or (len(sources) > 1 and self.score not in (ESTIMATE, ESTIMATED_RMSE)):
            raise InputError(
                f"with several sources or targets, {self!r} needs each row's domain; call "
                "sklearn.set_config(enable_metadata_routing=True) and pass sample_domain to the search"
            )
        return np.where(is_target, targets[0], sources[0])


def _transformed(steps: Pipeline, X: Any, sample_domain: Any) -> Any:
    is_routed = sample_domain is not None and get_config()["enable_metadata_routing"]
    if is_routed and get_routing_for_object(steps).consumes("transform", ["sample_domain"]):
        return steps.transform(X, sample_domain=sample_domain)
    return steps.transform(X)
