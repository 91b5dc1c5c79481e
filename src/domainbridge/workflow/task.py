"""The arguments of a fit, kept so that a model can be questioned about them or fitted to them again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from domainbridge.errors import InputError
from domainbridge.methods.arguments import as_domain_ids, map_domains, split_domains
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.domains import SOURCE, TARGET, Domain
from domainbridge.methods.intake import Intake, as_table, count_rows, is_frame, select_rows
from domainbridge.methods.labels import UNLABELLED, as_labels, encode_labels, is_unlabelled
from domainbridge.numerics.arrays import Array, Rows, namespace, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.selection import gather_rows


def read_rows(intake: Intake, table: Any, indices: Array) -> Rows:
    """Some rows of a user's table as numbers in main memory."""
    if is_frame(table) and not isinstance(table, pd.DataFrame):  # Dask frames have no positions.
        return gather_rows(intake.read(table, "X", "the model"), indices)
    return gather_rows(intake.read(select_rows(table, indices), "X", "the model"))


@dataclass(frozen=True)
class Predictions:
    """For each target row, the number of its predicted class and that class's probability."""

    codes: Array
    confidence: Array

    @classmethod
    def of(cls, probabilities: Rows) -> Predictions:
        def top(chunk: Rows) -> Rows:
            xp = namespace(chunk)
            return xp.stack([xp.astype(xp.argmax(chunk, axis=1), chunk.dtype), xp.max(chunk, axis=1)], axis=1)

        both = to_numpy(map_rows(top, probabilities))
        return cls(both[:, 0].astype(np.int64), both[:, 1])


@dataclass(frozen=True)
class Task:
    """All sources as one table and all targets as another, each in the order given."""

    classes: Array
    source: Domain
    target: Domain
    #: The stacked table and its domain ids, if the rows came in that form.
    stacked: Any = None
    ids: Array | None = None

    @classmethod
    def of(
        cls, X: Any, y: Any, X_target: Any, y_target: Any, sample_domain: Any, target_labels: str = "auto"
    ) -> Task:
        ids = sides = None
        if sample_domain is not None:
            X = as_table(X, "X")
            ids = as_domain_ids(sample_domain, count_rows(X))
            sides = np.where(ids < 0, TARGET, SOURCE)
        classes, domains = split_domains(X, y, X_target, y_target, sides, target_labels=target_labels)
        if len(domains) < 2:
            raise InputError("there are no target rows; pass X_target, or sample_domain with negative values")
        return cls(classes, domains[0], domains[1], None if ids is None else X, ids)

    @classmethod
    def of_model(cls, model: Any, X: Any, y: Any, X_target: Any, y_target: Any, sample_domain: Any) -> Task:
        """The task that `model` was fitted on, with the model's own class numbers."""
        if not isinstance(model, DomainAdapter):
            raise InputError(
                f"model must be one of domainbridge's estimators, not a {type(model).__name__}; of a search "
                "pass best_estimator_, and of a Pipeline the last step with the rows that it receives"
            )
        check_is_fitted(model)
        task = cls.of(X, y, X_target, y_target, sample_domain, model.target_labels)
        places = np.append(encode_labels(task.classes, model.classes_), UNLABELLED)
        if len(unknown := task.classes[places[:-1] == UNLABELLED]):
            raise InputError(
                f"the model has no class {unknown.tolist()[0]!r}; pass the labels it was fitted on"
            )
        source, target = (replace(side, labels=places[side.labels]) for side in (task.source, task.target))
        return replace(task, classes=model.classes_, source=source, target=target)

    @property
    def known(self) -> Array:
        """The numbers of the target rows that have a training label."""
        return np.flatnonzero(self.target.labels != UNLABELLED)

    @property
    def unlabelled(self) -> Array:
        return np.flatnonzero(self.target.labels == UNLABELLED)

    def ids_of(self, side: Domain) -> Array:
        """The domain id of each row of `source` or `target`."""
        if self.ids is None:
            return np.full(len(side.labels), side.id)
        return self.ids[(self.ids < 0) == (side.id < 0)]

    def without_labels(self, rows: Array) -> Task:
        labels = self.target.labels.copy()
        labels[rows] = UNLABELLED
        return replace(self, target=replace(self.target, labels=labels))

    def with_source(self, rows: Array) -> Task:
        """The same target, and only the source rows with these sorted numbers."""
        source = Domain(SOURCE, select_rows(self.source.rows, rows), self.source.labels[rows])
        if self.ids is None:
            return replace(self, source=source)
        kept = np.union1d(np.flatnonzero(self.ids >= 0)[rows], np.flatnonzero(self.ids < 0))
        return replace(self, source=source, stacked=select_rows(self.stacked, kept), ids=self.ids[kept])

    def fit(self, model: DomainAdapter) -> DomainAdapter:
        """A fitted copy of `model`."""
        model = clone(model).set_params(target_labels="train")
        names = np.append(self.classes.astype(object), np.array([None]))
        y, y_target = self.classes[self.source.labels], names[self.target.labels]
        if self.ids is None:
            return model.fit(self.source.rows, y, X_target=self.target.rows, y_target=y_target)
        labels = np.empty(len(self.ids), object)
        labels[self.ids >= 0], labels[self.ids < 0] = y, y_target
        return model.fit(self.stacked, labels, sample_domain=self.ids)

    def predict(self, model: DomainAdapter, probabilities: Any = None) -> Predictions:
        """The model's predictions for the target, numbered by this task's classes."""
        if probabilities is None:
            ids = None if self.ids is None else self.ids_of(self.target)
            probabilities = model.predict_proba(self.target.rows, sample_domain=ids)
        elif getattr(probabilities, "shape", None) != (len(self.target.labels), len(model.classes_)):
            raise InputError("probabilities must be the array that predict_proba gives for the target's rows")
        own = Predictions.of(probabilities)
        return Predictions(encode_labels(model.classes_, self.classes)[own.codes], own.confidence)

    def features(self, model: DomainAdapter, side: Domain, indices: Array, *, classify: bool = False) -> Rows:
        """What the model's classifier sees of some rows or, with `classify`, its probabilities for them."""
        stand_in = next(key for key in model.features_ if (key < 0) == (side.id < 0))

        def run(rows: Rows, asked: int) -> Rows:
            return map_rows(
                model._steps(asked if asked in model.features_ else stand_in, classify=classify), rows
            )

        return map_domains(
            run, read_rows(model._intake(side.id), side.rows, indices), self.ids_of(side)[indices]
        )

    def read_key(self, answer_key: Any) -> tuple[Array, Array] | None:
        """The target rows that a key scores, and their class numbers (-1: no class of the model)."""
        if answer_key is None:
            return None
        key = as_labels(answer_key, len(self.target.labels), "answer_key")
        rows = np.flatnonzero(~is_unlabelled(key, self.classes) & (self.target.labels == UNLABELLED))
        codes = encode_labels(key[rows], self.classes)
        if len(rows) and (codes == UNLABELLED).all():
            raise InputError(
                f"answer_key holds labels such as {key[rows].tolist()[0]!r}, and the classes are such as "
                f"{self.classes.tolist()[0]!r}; name them alike"
            )
        return (rows, codes) if len(rows) else None
