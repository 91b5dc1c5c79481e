"""The user's own model as a member of a default method: `estimator=`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from domainbridge.data.outcome import CLASSIFICATION
from domainbridge.data.tables import (
    column_names,
    count_rows,
    from_pandas,
    is_frame,
    is_lazy_frame,
    select_rows,
    stack_frames,
    to_pandas,
)
from domainbridge.data.task import Task
from domainbridge.encode.names import find_columns
from domainbridge.errors import InputError
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.blocks.weighted import WeightedAdapter
from domainbridge.methods.heads import own_probabilities
from domainbridge.methods.rules import Rule, one_of
from domainbridge.numerics.arrays import Array, Rows, indicators, is_lazy, join_columns, like
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.selection import gather_rows

ESTIMATOR = one_of(None) | Rule(
    "a scikit-learn estimator", lambda x: hasattr(x, "fit") and hasattr(x, "predict")
)


@dataclass(frozen=True)
class OwnModel:
    """From a table as the user gave it to a probability for each class, or to one column of numbers."""

    model: Any
    outcome: Any
    #: The source's table without its rows, if its columns have names.
    columns: Any
    is_thread_safe: ClassVar = False

    @classmethod
    def of(cls, estimator: Any, task: Task, rows: Array | None = None) -> OwnModel:
        """A clone fitted on these rows of the sources (default: all), or a `FrozenEstimator` as it is."""
        table, labels, weights = source_table(task), task.source_labels, task.source_weights
        columns = select_rows(table, np.arange(0)) if is_frame(table) else None
        if isinstance(estimator, FrozenEstimator):
            return cls(estimator, task.outcome, columns)
        rows = np.arange(len(labels)) if rows is None else rows
        if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(f"sample_weight was given, but {type(estimator).__name__}.fit does not take it")
        named = task.outcome.names[labels] if task.outcome.kind == CLASSIFICATION else labels
        more = {} if weights is None else {"sample_weight": weights[rows]}
        return cls(clone(estimator).fit(pick(table, rows), named[rows], **more), task.outcome, columns)

    @property
    def is_frozen(self) -> bool:
        """If so it may have been trained on the source, whose rows then cannot judge it."""
        return isinstance(self.model, FrozenEstimator)

    def __call__(self, table: Any) -> Array:
        table = pick(table, np.arange(count_rows(table)))
        if self.columns is not None:
            table = _in_form_of(table, self.columns)
        if self.outcome.kind != CLASSIFICATION:
            return np.asarray(self.model.predict(table), np.float64).reshape(-1, 1)
        theirs = np.asarray(self.model.classes_)
        if ((codes := self.outcome.code(theirs)) < 0).any():
            raise InputError(
                f"estimator predicts the class {theirs[codes < 0].tolist()[0]!r}, which the labels do not have; "
                "name the classes as it does"
            )
        return own_probabilities(self.model, table) @ indicators(codes, self.outcome.width, np.float64)


def _in_form_of(table: Any, model: Any) -> Any:
    """The table in the library of `model`, with its columns in its order."""
    names = column_names(model)
    if not is_frame(table):
        return from_pandas(pd.DataFrame(table, columns=names), model)
    if type(table) is type(model) and column_names(table) == names:
        return table
    places = find_columns(list(map(str, names)), column_names(table), "X")
    return from_pandas(to_pandas(table).iloc[:, places].set_axis(names, axis=1), model)


def source_table(task: Task) -> Any:
    """The rows of all sources, as the user gave them."""
    tables = [each.table for each in task.sources]
    if any(table is None for table in tables):
        raise InputError(
            "this refit has only prepared rows, which your own model cannot take; choose another score"
        )
    if any(map(is_lazy_frame, tables)):
        raise InputError("estimator= needs DataFrames in main memory, not Dask's")
    return (
        stack_frames([_in_form_of(each, tables[0]) for each in tables])
        if is_frame(tables[0])
        else stack_rows(tables)
    )


def pick(table: Any, rows: Array) -> Any:
    """Some rows of the user's table, in main memory."""
    return select_rows(table, rows) if is_frame(table) else gather_rows(table, rows)


class OwnModelAdapter(WeightedAdapter):
    """An `Adapter` whose prediction may draw on an `OwnModel`."""

    def _keep_own_model(self, model: OwnModel, blends: Mapping[int, RowMap]) -> None:
        """`blends` go, for each domain, from the head's columns and then the model's to the final prediction."""
        self.estimator_, self.blends_ = model, dict(blends)

    def _predict_table(self, table: Any, domain: int | None, *, head: bool) -> Rows:
        ours = super()._predict_table(table, domain, head=head)
        if not head or not hasattr(self, "estimator_"):
            return ours
        theirs = map_rows(self.estimator_, table) if is_lazy(table) else like(self.estimator_(table), ours)
        return map_rows(self.blends_[self.fitted_domain(domain)], join_columns(ours, theirs))


@with_parameters
class DefaultAdapter(OwnModelAdapter):
    """Base class of the two defaults. With an `estimator`, `_solve` sets `estimator_` and `blends_`.

    Parameters
    ----------
    estimator : scikit-learn estimator, optional
        Your own model, which joins the others as far as it earns. It gets the columns as you gave them. A clone
        is fitted on the source, unless it is a ``FrozenEstimator``. Such a model can be pickled, but not saved.
    """

    _keeps_cells = True

    _: KW_ONLY
    estimator: Any = None
