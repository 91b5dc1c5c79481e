"""Regression after a method that needs no classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from domainbridge.data.outcome import UNLABELLED, Classes, is_known
from domainbridge.data.task import Domain, Task
from domainbridge.encode.intake import Intake
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.catalogue import CATALOGUE, make_method
from domainbridge.methods.regression.classic import (
    ClassicRegressor,
    error_scales,
    labelled_rows,
    prepare_for_regression,
)
from domainbridge.methods.regression.learners import REGRESSOR, fit_and_judge, require_weights
from domainbridge.methods.rules import Rule
from domainbridge.numerics.maps import RowMap, chain

_SUITABLE = {entry.class_name: entry.name for entry in CATALOGUE if not entry.needs_classes}


def _is_suitable(adapter: Any) -> bool:
    if isinstance(adapter, str):
        return adapter in _SUITABLE.values()
    is_supervised = getattr(adapter, "subspace", None) == "lda"
    return not is_supervised and any(kind.__name__ in _SUITABLE for kind in type(adapter).__mro__)


@with_parameters
class AdaptedRegressor(ClassicRegressor):
    """A regressor on the features, or under the row weights, that a method finds without classes.

    Labelled target rows join the source's, and together weigh about as much. A method that aligns the domains'
    means, as CORAL does, takes the mean label to be the same in both.

    Parameters
    ----------
    adapter : method or str
        Such as ``CORAL()``, ``ImportanceWeighting("kmm")`` or ``"tca"``. ``SourceOnly()`` adapts nothing. It gets
        columns scaled by the source's statistics, and its `classifier` is not used.
    regressor : "ridge", "trees" or scikit-learn regressor
        Ridge regression with the penalty of least leave-one-out error, gradient-boosted trees, or your own.

    Attributes
    ----------
    adapter_ : the fitted method, with attributes such as `weights_`. Not kept in a model file.

    Examples
    --------
    >>> from domainbridge import CORAL, AdaptedRegressor
    >>> X, y = [[0], [1], [2], [3]], [0.0, 1.0, 2.0, 3.0]
    >>> model = AdaptedRegressor(CORAL()).fit(X, y, X_target=[[10], [11], [12], [13]])
    >>> model.predict([[11]]).round(2).tolist()
    [1.0]
    """

    _rules: ClassVar = {
        "adapter": Rule(f"a method that needs no classes ({', '.join(_SUITABLE.values())})", _is_suitable),
        "regressor": REGRESSOR,
    }

    adapter: Any = "weighting"
    regressor: Any = "ridge"

    def _method(self) -> Any:
        return make_method(self.adapter) if isinstance(self.adapter, str) else clone(self.adapter)

    @property
    def _needs(self) -> Needs:  # type: ignore[override]
        return self._method()._needs

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return prepare_for_regression(
            task, self._needs, scale=None not in (self.preprocess, self._method().preprocess)
        )

    def _regress(self, task: Task) -> Solution:
        self.adapter_ = self._method().set_params(preprocess=None)
        self.adapter_.fit_task(_of_one_class(task), digest=False)
        features, weights = self.adapter_.features_, task.weights
        if hasattr(self.adapter_, "weights_"):
            require_weights(self.regressor)
            weights = np.r_[
                self.adapter_.weights_, [] if weights is None else weights[len(task.source_labels) :]
            ]
        rows = labelled_rows(task.without_unlabelled().mapped(features), weights)
        predictor, judged, held_out = fit_and_judge(self.regressor, rows, len(task.known))
        heads = (chain(predictor, scale) for scale in error_scales(task, judged, held_out))
        return Solution(task.by_side(*heads), features)


def _of_one_class(task: Task) -> Task:
    """The prepared task as a classifier's, in which the labels say only which rows have one."""

    def recoded(side: tuple[Domain, ...]) -> tuple[Domain, ...]:
        return tuple(replace(each, labels=np.where(is_known(each.labels), 0, UNLABELLED)) for each in side)

    intake = Intake(task.sources[0].rows.shape[1])
    return replace(
        task,
        sources=recoded(task.sources),
        targets=recoded(task.targets),
        outcome=Classes(np.arange(1)),
        intakes=(intake, intake),
    )
