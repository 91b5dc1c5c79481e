"""The calling convention that every method shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from domainbridge.errors import InputError
from domainbridge.methods.arguments import as_domain_ids, map_domains, split_domains
from domainbridge.methods.checks import Rule
from domainbridge.methods.domains import TARGET, Domain, Domains
from domainbridge.methods.heads import fit_head
from domainbridge.methods.intake import Intake, as_table, count_rows
from domainbridge.methods.labels import as_labels, encode_labels, is_unlabelled
from domainbridge.methods.parameters import SHARED_RULES
from domainbridge.numerics.arrays import Array, Rows, is_lazy, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.iteration import Answer, SolverResult
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.threads import one_thread_pool
from domainbridge.prepare.columns import ColumnPlan
from domainbridge.prepare.recipe import Needs, fit_preparation


@dataclass(frozen=True)
class Solution:
    """What a method learns: one map for all domains, or a map for each domain's id."""

    #: From features to probabilities.
    head: RowMap | Mapping[int, RowMap]
    #: From preprocessed rows to features.
    features: RowMap | Mapping[int, RowMap] = IDENTITY


class DomainAdapter(ClassifierMixin, BaseEstimator):
    """Base class: validation, label coding, preprocessing and prediction. A method implements `_solve`.

    Parameters
    ----------
    preprocess : "auto" or None
        "auto" scales raw features as the method needs. None takes them as they are, but for filling
        missing values.
    target_labels : "auto", "train" or "ignore"
        "auto" trains on the target labels given, and refuses a target in which every row has one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of str, after a fit on DataFrames
    columns_ : ColumnPlan or None
        How the columns of DataFrames are read, and which are left out.
    """

    preprocess: str | None
    target_labels: str

    _needs: ClassVar[Needs] = Needs()
    #: Rules for the parameters that `SHARED_RULES` does not cover.
    _rules: ClassVar[Mapping[str, Rule]] = {}
    #: Fitted attributes that a model file keeps, beyond those that prediction needs.
    _saved: ClassVar[tuple[str, ...]] = ()

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    __metadata_request__predict: ClassVar = {"sample_domain": True, "allow_source": True}
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True, "allow_source": True}
    __metadata_request__score: ClassVar = {"sample_domain": True, "allow_source": True, "sample_weight": True}

    def _solve(self, domains: Domains) -> Solution:
        raise NotImplementedError

    @one_thread_pool()
    def fit(
        self, X: Any, y: Any, *, X_target: Any = None, y_target: Any = None, sample_domain: Any = None
    ) -> Self:
        """Learn from labelled source rows and from target rows with few labels or none.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The source's rows or, with `sample_domain`, the rows of all domains. Values may be missing.
        y : array of shape (n_rows,)
            Strings or whole numbers. None or NaN marks an unlabelled target row, as does -1 if it is no class.
        X_target, y_target : optional
            The target as a second table, and any labels that it has.
        sample_domain : array of int, optional
            Each row's domain: negative for a target, any other number for a source.
        """
        self._check_parameters()
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.classes_, given = split_domains(
            X, y, X_target, y_target, sample_domain, target_labels=self.target_labels
        )
        domains = self._read_domains(given, "X_target" if sample_domain is None else "X")
        # Without sample_domain the user never numbered the domains, so only an id's sign can matter later.
        self.numbered_ = sample_domain is not None and domains.has_target
        preparation = self._prepare(domains)
        solution = self._solve(domains.mapped(preparation) if preparation else domains)
        features = domains.per_domain(solution.features)
        self.features_ = {key: chain(preparation.get(key, IDENTITY), step) for key, step in features.items()}
        self.heads_ = dict(domains.per_domain(solution.head))
        return self

    def _check_parameters(self) -> None:
        rules = {**SHARED_RULES, **self._rules}
        for name, value in self.get_params(deep=False).items():
            rules[name].check(name, value)

    def _read_domains(self, given: list[Domain], target_name: str) -> Domains:
        sources, targets = [each for each in given if each.id >= 0], [each for each in given if each.id < 0]
        self.source_intake_, self.intake_ = self._fit_intakes(
            [each.rows for each in sources], [each.rows for each in targets]
        )
        domains = Domains(tuple(sources), tuple(targets), len(self.classes_))
        domains = domains.with_rows(
            {each.id: self._read(each.rows, each.id, "X" if each.id >= 0 else target_name) for each in given}
        )
        return domains if targets else domains.without_target()

    def _fit_intakes(self, sources: list[Any], targets: list[Any]) -> tuple[Intake, Intake]:
        """How to read source tables and target tables."""
        intake = Intake.of(sources, targets if self._needs.sees_target else [])
        return intake, intake

    def _intake(self, domain: int) -> Intake:
        return self.source_intake_ if domain >= 0 else self.intake_

    def _read(self, table: Any, domain: int, name: str = "X") -> Rows:
        return self._intake(domain).read(table, name, type(self).__name__)

    def _prepare(self, domains: Domains) -> Mapping[int, RowMap]:
        """Each domain's preprocessing. Return an empty mapping to get the raw rows in `_solve`."""
        tables = {domain.id: domain.rows for domain in domains.each}
        return fit_preparation(tables, self._needs, scale=self.preprocess is not None)

    def _record(self, result: SolverResult[Answer]) -> Answer:
        """Keep an iterative solver's account of itself, and return what it found."""
        self.history_ = np.array(result.history)
        self.n_iter_ = result.n_iter
        self.stop_reason_ = result.stop_reason
        return result.solution

    @property
    def n_features_in_(self) -> int:
        return self.intake_.width

    @property
    def feature_names_in_(self) -> Array:
        if self.intake_.names is None:
            raise AttributeError("feature_names_in_ is set only by a fit on DataFrames")
        return np.array(self.intake_.names, dtype=object)

    @property
    def columns_(self) -> ColumnPlan | None:
        return self.intake_.plan

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "heads_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _fitted_domain(self, asked: int | None) -> int:
        """The id of the fitted domain that `asked` means; None and -1 also mean the only target."""
        if asked is not None and asked in self.heads_:
            return asked
        is_target = asked is None or asked < 0
        same_side = [key for key in self.heads_ if (key < 0) == is_target]
        if len(same_side) == 1 and (asked in (None, TARGET) or not self.numbered_):
            return same_side[0]
        if asked is None:
            raise InputError(f"the model has several targets, {same_side}; say which with sample_domain")
        raise InputError(f"domain {asked} is unknown; the model was fitted on domains {list(self.heads_)}")

    def _steps(self, domain: int, *, classify: bool = True) -> RowMap:
        """From a fitted domain's rows, as read, to their probabilities or only to their features."""
        return chain(self.features_[domain], self.heads_[domain] if classify else IDENTITY)

    def _apply(self, X: Any, sample_domain: Any, *, classify: bool) -> Rows:
        check_is_fitted(self)
        table = as_table(X, "X")

        def run(part: Any, asked: int | None) -> Rows:
            key = self._fitted_domain(asked)
            return map_rows(self._steps(key, classify=classify), self._read(part, key))

        if sample_domain is None:
            return run(table, None)
        return map_domains(run, table, as_domain_ids(sample_domain, count_rows(table)))

    def predict_proba(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """One probability for each row and each of `classes_`: a NumPy array, or a Dask array for Dask input.

        Rows belong to the target unless `sample_domain` (one number, or one a row) says otherwise.
        `allow_source` has no effect; skada's scorers pass it.
        """
        probabilities = self._apply(X, sample_domain, classify=True)
        return probabilities if is_lazy(probabilities) else to_numpy(probabilities)

    def predict(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The most probable class of each row."""
        probabilities, classes = self.predict_proba(X, sample_domain=sample_domain), self.classes_
        return map_rows(lambda chunk: classes[chunk.argmax(axis=1)], probabilities)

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
        predicted = to_numpy(self.predict_proba(X, sample_domain=sample_domain).argmax(axis=1))
        labels = as_labels(y, len(predicted), "y")
        scored = ~is_unlabelled(labels, self.classes_)
        if not scored.any():
            raise InputError("no row has a label, so there is nothing to score")
        weights = None if sample_weight is None else to_numpy(sample_weight)[scored]
        return float(np.average((encode_labels(labels, self.classes_) == predicted)[scored], weights=weights))


class ClassifierAdapter(DomainAdapter):
    """Base class of the methods that end in a classifier of the user's choice."""

    classifier: Any
    #: What "auto" means. None is the nearest neighbour that suits the table.
    _usual_classifier: ClassVar[str | None] = "logistic"

    def _classifier(self, domains: Domains) -> Any:
        if self.classifier != "auto":
            return self.classifier
        return self._usual_classifier or ("cosine" if domains.by_angle else "nearest")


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

    def _represent(self, domains: Domains) -> RowMap | Mapping[int, RowMap]:
        raise NotImplementedError

    def _solve(self, domains: Domains) -> Solution:
        return self._classify(domains, self._represent(domains))

    def _classify(self, domains: Domains, features: RowMap | Mapping[int, RowMap]) -> Solution:
        classifier = self._classifier(domains)
        training = domains if classifier == "transductive_svm" else domains.without_unlabelled()
        return Solution(fit_head(classifier, training.mapped(features)), features)

    def transform(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Rows:
        """The learned features of each row, on the device that the rows are on."""
        return self._apply(X, sample_domain, classify=False)

    def fit_transform(
        self, X: Any, y: Any = None, *, X_target: Any = None, y_target: Any = None, sample_domain: Any = None
    ) -> Rows:
        """Fit, and return the features of `X`, each row as a member of its own domain."""
        self.fit(X, y, X_target=X_target, y_target=y_target, sample_domain=sample_domain)
        as_source = None if X_target is None else 0
        return self.transform(X, sample_domain=as_source if sample_domain is None else sample_domain)

    @property
    def _n_features_out(self) -> int:
        return self.features_[min(self.features_)](self.intake_.empty_row()).shape[1]
