"""From a fitted model of any library, and the arguments of its fit, to a `Predictor`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from domainbridge.assess.predictor import Predictor, ids_of, with_target
from domainbridge.data.arguments import task_from_arguments
from domainbridge.data.outcome import UNLABELLED, Classes, Quantity
from domainbridge.data.tables import count_rows, from_pandas, is_frame, select_rows, stack_frames, to_pandas
from domainbridge.data.task import Domain, Task
from domainbridge.encode.intake import Intake, read_task
from domainbridge.errors import InputError, LeftOutWarning
from domainbridge.methods.adapter import Adapter
from domainbridge.methods.heads import own_probabilities, own_scores
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.chunks import chunk_slices, stack_rows
from domainbridge.numerics.maps import IDENTITY, RowMap

_CALIBRATION_ROWS = 2000
_CLASS_OBJECTIVES = ("binary", "multiclass", "multiclassova", "cross_entropy")


def as_predictor(model: Any, X: Any, y: Any, X_target: Any, y_target: Any, sample_domain: Any) -> Predictor:
    if isinstance(model, Adapter):
        check_is_fitted(model)
        task = task_from_arguments(
            X, y, X_target, y_target, sample_domain, model.outcome_, model.target_labels
        )
        return _our_predictor(model, read_task(with_target(task), *model.intakes_))
    if not hasattr(model, "predict"):
        raise InputError(f"model must be a fitted model with a predict method, not a {type(model).__name__}")
    if hasattr(model, "fit"):
        check_is_fitted(model)
    (X, restore), X_target = _as_columns(X), None if X_target is None else _as_columns(X_target)[0]
    task = with_target(task_from_arguments(X, y, X_target, y_target, sample_domain, _outcome_of(model)))
    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):  # The model still gets them.
        intake = Intake.of(task, task.sources, task.targets)
    return TablePredictor(model, read_task(task, intake, intake), restore)


def fit_predictor(method: Any, task: Task) -> Predictor:
    """A copy of one of our estimators, fitted on those of the task's classes that have a labelled row."""
    fitted = task
    if task.n_classes:
        kept, codes = np.unique(task.labels), np.full(task.n_classes + 1, UNLABELLED)
        codes[kept] = np.arange(len(kept))
        sources, targets = (
            tuple(replace(each, labels=codes[each.labels]) for each in side)
            for side in (task.sources, task.targets)
        )
        fitted = replace(task, sources=sources, targets=targets, outcome=Classes(task.outcome.names[kept]))
    return _our_predictor(clone(method).fit_task(fitted, digest=False), task)


def _our_predictor(model: Adapter, task: Task) -> Predictor:
    return TablePredictor(model, task, _as_it_is) if hasattr(model, "estimator_") else Predictor(model, task)


def _as_it_is(table: Any) -> Any:
    return table


def _outcome_of(model: Any) -> type:
    """A classifier has `classes_`, but for LightGBM's Booster, which has an objective."""
    objective = getattr(model, "params", {}).get("objective")
    return Classes if hasattr(model, "classes_") or objective in _CLASS_OBJECTIVES else Quantity


def _as_columns(X: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Texts, or an array of mixed cells, as a table; and the way back to the form that the model knows."""
    if isinstance(X, list | tuple | pd.Series | np.ndarray):
        cells = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
        if cells.ndim == 1:
            return pd.DataFrame({"text": cells}), lambda table: table["text"]
        if cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells[:100].flat):
            table = pd.DataFrame(cells, columns=[f"column {at + 1}" for at in range(cells.shape[1])])
            return table.infer_objects(), lambda table: table.to_numpy(cells.dtype)
    return X, _as_it_is


@dataclass(frozen=True)
class TablePredictor(Predictor):
    """A model that needs the user's own tables: another library's, or one of ours with `estimator=`."""

    restore: Callable[[Any], Any]

    def _table(self, side: Domain, indices: Array) -> Any:
        """Sorted rows of one side, as the user gave them."""
        ids, parts = ids_of(self.task, side), []
        for each in self.task.targets if side.id < 0 else self.task.sources:
            own = indices[ids[indices] == each.id] - np.argmax(ids == each.id)
            parts += [select_rows(each.table, own)] if len(own) else []
        return stack_frames(parts) if is_frame(parts[0]) else stack_rows(parts)

    def _scores(self, table: Any) -> Array:
        """A column for each class, in the model's order, whichever method it has."""
        given, model = self.restore(table), self.model
        if hasattr(model, "predict_proba"):
            return to_numpy(model.predict_proba(given))
        if not hasattr(model, "classes_"):
            chances = model.predict(given)
            return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])
        return (own_scores if hasattr(model, "decision_function") else own_probabilities)(model, given)

    @cached_property
    def _codes(self) -> Array:
        """The task's number for each of the model's classes."""
        names = np.asarray(getattr(self.model, "classes_", self.task.outcome.names))
        if (codes := self.task.outcome.code(names)).min() < 0:
            raise InputError(
                f"the model has a class {names[codes < 0].tolist()[0]!r}, and y has not; pass the labels it "
                "was fitted on"
            )
        return codes

    @cached_property
    def _to_probabilities(self) -> RowMap:
        if hasattr(self.model, "predict_proba") or not hasattr(self.model, "classes_"):
            return IDENTITY
        source = self.task.sides[0]
        rows = source.draw(_CALIBRATION_ROWS)
        places = Classes(self._codes).code(source.labels[rows])
        return fit_softmax(self._scores(self._table(source, rows))[places >= 0], places[places >= 0])

    def _outputs(self, table: Any) -> Array:
        with warnings.catch_warnings():  # LightGBM's wrapper makes up names for an array's columns.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            if not self.task.n_classes:
                numbers = to_numpy(self.model.predict(self.restore(table))).ravel()
                return np.column_stack([numbers, np.full(len(numbers), np.nan)])
            probabilities = np.zeros((count_rows(table), self.task.n_classes))
            probabilities[:, self._codes] = self._to_probabilities(self._scores(table))
            return probabilities

    def outputs(self, side: Domain, indices: Array) -> Array:
        order = np.argsort(indices)
        return self._outputs(self._table(side, indices[order]))[np.argsort(order)]

    def features(self, side: Domain, indices: Array) -> None:
        return None

    def on_target(self, then: RowMap = IDENTITY) -> Array:
        task = self.task
        rows, width = np.arange(len(task.target_labels)), task.outcome.width
        return np.concatenate(
            [then(self.outputs(task.sides[1], rows[part])) for part in chunk_slices(rows[:, None], width)]
        )

    def shuffled(self, indices: Array, order: Array, name: str, features: Array) -> Array:
        given = self._table(self.task.sides[1], indices)
        table = (to_pandas(given) if is_frame(given) else given).copy()
        if is_frame(table):
            names = list(map(str, table.columns))
            at = names.index(name if name in names else name.rpartition("[")[0])  # one entry of a vector
            table.isetitem(at, table.iloc[order, at].array)
            table = from_pandas(table, given)
        else:
            table[:, features] = table[np.ix_(order, features)]
        return self._outputs(table)
