"""The base classes of the methods that classify."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from domainbridge.data.outcome import Classes
from domainbridge.data.pairing import in_step
from domainbridge.data.task import Task
from domainbridge.encode.names import value_key
from domainbridge.methods.adapter import Adapter, Solution, with_parameters
from domainbridge.methods.heads import fit_head
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.calibration import decide
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import RowMap


class DomainAdapter(ClassifierMixin, Adapter):
    """An `Adapter` whose outcome is one of `classes_`, and whose head gives their probabilities."""

    _outcome = Classes

    __metadata_request__predict_proba: ClassVar = {"sample_domain": True, "allow_source": True}

    @property
    def classes_(self) -> Array:
        return self.outcome_.names

    @property
    def rule_(self) -> dict[str, Any]:
        """The `positive` class and the `threshold` that a command saved the model with, or nothing."""
        return (self.intakes_[-1].layout or {}).get("rule", {})

    def predict_proba(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """One probability for each row and each of `classes_`: a NumPy array, or a Dask array for Dask input.

        Rows belong to the target unless `sample_domain` (one number, or one a row) says otherwise.
        `allow_source` has no effect; skada's scorers pass it.
        """
        return self.outputs(X, sample_domain=sample_domain)

    def predict(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The most probable class of each row, unless a command saved the model with a threshold."""
        probabilities = self.predict_proba(X, sample_domain=sample_domain)
        classes, codes = self.classes_, self._decision()
        return map_rows(lambda chunk: classes[codes(chunk)], probabilities)

    def _decision(self) -> RowMap:
        """From probabilities to the numbers of the predicted classes."""
        rule = self.rule_
        positive = list(map(value_key, self.classes_)).index(value_key(rule["positive"])) if rule else None
        return partial(decide, positive=positive, threshold=rule.get("threshold"))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """Accuracy on the rows that have a label."""
        X, y, sample_weight = in_step(X, y=y, sample_weight=sample_weight)
        probabilities = self.predict_proba(X, sample_domain=sample_domain)
        predicted = to_numpy(map_rows(self._decision(), probabilities))
        truth, predicted, weights = self._scored_rows(y, predicted, sample_weight)
        return float(np.average(truth == predicted, weights=weights))


@with_parameters
class ClassifierAdapter(DomainAdapter):
    """Base class of the methods that end in a classifier of the user's choice."""

    _: KW_ONLY
    classifier: Any = "auto"
    #: What "auto" means. None is the nearest neighbour that suits the table.
    _usual_classifier: ClassVar[str | None] = "logistic"

    def _classifier(self, task: Task) -> Any:
        if self.classifier != "auto":
            return self.classifier
        return self._usual_classifier or ("cosine" if task.by_angle else "nearest")


class RepresentationAdapter(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClassifierAdapter):
    """Base class of the methods that learn features and then train a classifier. They implement `_represent`.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        "nearest" or "cosine" (one neighbour, by distance or by angle), "ridge", "logistic", "svm",
        "transductive_svm", or your own. "auto" is the method's usual choice.
    """

    _usual_classifier: ClassVar[str | None] = None

    __metadata_request__transform: ClassVar = {"sample_domain": True, "allow_source": True}

    def _represent(self, task: Task) -> RowMap | Mapping[int, RowMap]:
        raise NotImplementedError

    def _solve(self, task: Task) -> Solution:
        return self._classify(task, self._represent(task))

    def _classify(self, task: Task, features: RowMap | Mapping[int, RowMap]) -> Solution:
        classifier = self._classifier(task)
        training = task if classifier == "transductive_svm" else task.without_unlabelled()
        return Solution(fit_head(classifier, training.mapped(features)), features)

    def transform(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Rows:
        """The learned features of each row, on the device that the rows are on."""
        return self._apply(X, sample_domain, head=False)

    def fit_transform(
        self, X: Any, y: Any = None, *, X_target: Any = None, y_target: Any = None, sample_domain: Any = None
    ) -> Rows:
        """Fit, and return the features of `X`, each row as a member of its own domain."""
        self.fit(X, y, X_target=X_target, y_target=y_target, sample_domain=sample_domain)
        as_source = None if X_target is None else 0
        return self.transform(X, sample_domain=as_source if sample_domain is None else sample_domain)

    @property
    def _n_features_out(self) -> int:
        return self.features_[min(self.features_)](self.intakes_[-1].empty_row()).shape[1]
