"""What every estimator shares, whatever it predicts: the calling convention, reading, and the fitted maps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from domainbridge.data.arguments import as_domain_ids, map_domains, task_from_arguments
from domainbridge.data.outcome import as_labels
from domainbridge.data.pairing import in_step
from domainbridge.data.tables import as_table, count_rows
from domainbridge.data.task import TARGET, Task
from domainbridge.digest.novelty import Novelties, novelty_of
from domainbridge.digest.record import Digest
from domainbridge.encode.intake import Intake, read_task
from domainbridge.encode.plan import ColumnPlan
from domainbridge.encode.preprocessing import Needs, fit_preparation, spread_width
from domainbridge.encode.pretrained.encoded_columns import listed_encoders
from domainbridge.encode.scaled_source import warn_of_unscaled_target
from domainbridge.errors import InputError
from domainbridge.methods.parameters import SHARED_RULES
from domainbridge.methods.rules import Rule
from domainbridge.numerics.arrays import Array, Rows, as_float32, is_lazy, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.devices import without_autocast
from domainbridge.numerics.iteration import Answer, SolverResult
from domainbridge.numerics.maps import IDENTITY, Chain, RowMap, chain
from domainbridge.numerics.threads import one_thread_pool

Method = TypeVar("Method", bound=type)

_FULL_PRECISION_ENTRIES = 2**24


@dataclass_transform(eq_default=False)
def with_parameters(method: Method) -> Method:
    """Write an estimator's constructor from its annotated attributes and those of its bases."""
    return dataclass(eq=False, repr=False)(method)  # type: ignore[return-value]


@dataclass(frozen=True)
class Solution:
    """What a method learns: one map for all domains, or a map for each domain's id."""

    #: From features to predictions: class probabilities, or numbers.
    head: RowMap | Mapping[int, RowMap]
    #: From preprocessed rows to features.
    features: RowMap | Mapping[int, RowMap] = IDENTITY


@with_parameters
class Adapter(BaseEstimator):
    """Base class: validation, reading, preprocessing and the fitted maps. A method implements `_solve`.

    Parameters
    ----------
    preprocess : "auto" or None
        "auto" scales raw features as the method needs. None takes them as they are, but for filling
        missing values.
    target_labels : "auto", "train" or "ignore"
        "auto" trains on the target labels given, and refuses a target in which every row has one.
    column_kinds : dict, optional
        What some of a table's columns are, by name: "number", "category", "text", "image" or "ignore". The
        others are judged by their values.
    encoder : str or list of str, optional
        The pretrained model for a table's free text: "auto", a name on the Hugging Face hub, or a folder.
        Images need none; naming a model of images replaces their default.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str, after a fit on DataFrames
    columns_ : ColumnPlan or None
        How the columns of DataFrames are read, and which are left out.
    digest_ : Digest or None
        Summaries of the data, of at least ten rows each, for `domainbridge.check`. None in a file of format 1.
    """

    _: KW_ONLY
    preprocess: str | None = "auto"
    target_labels: str = "auto"
    column_kinds: Mapping[Any, Any] | None = None
    encoder: str | Sequence[str] | None = None

    #: The kind of outcome, which codes the labels.
    _outcome: ClassVar[type]
    _needs: ClassVar[Needs] = Needs()
    #: Rules for the parameters that `SHARED_RULES` does not cover.
    _rules: ClassVar[Mapping[str, Rule]] = {}
    #: Fitted attributes that a model file keeps, beyond those that prediction needs.
    _saved: ClassVar[tuple[str, ...]] = ()
    #: Whether the digest holds the cells from which the model can be fitted again.
    _keeps_cells: ClassVar = False

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    __metadata_request__predict: ClassVar = {"sample_domain": True, "allow_source": True}
    __metadata_request__score: ClassVar = {"sample_domain": True, "allow_source": True, "sample_weight": True}

    def _solve(self, task: Task) -> Solution:
        raise NotImplementedError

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
        return self.fit_task(
            task_from_arguments(X, y, X_target, y_target, sample_domain, self._outcome, self.target_labels)
        )

    @one_thread_pool()
    @without_autocast()
    def fit_task(self, task: Task, *, digest: bool = True) -> Self:
        """As `fit`, for domains and labels that are already sorted out. The task's answer key is dropped.

        A model that is only compared and thrown away needs no `digest`.
        """
        self._check_parameters()
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        task = replace(self.read(task), key=None)
        self.outcome_, self.intakes_, self.numbered_ = task.outcome, task.intakes, task.numbered
        task = task if task.targets else task.without_target()
        spread, fitted = task.by_side(*map(self._spread, task.intakes)), self._prepare(task)
        preparation = {key: chain(step, fitted.get(key, IDENTITY)) for key, step in spread.items()}
        solution = self._solve_as_read(task, self._narrowed(task, preparation))
        self.features_ = {
            key: chain(preparation[key], step) for key, step in task.per_domain(solution.features).items()
        }
        self.heads_ = dict(task.per_domain(solution.head))
        self.digest_ = Digest.of(task, self.row_map, with_cells=self._keeps_cells) if digest else None
        self.novelty_ = Novelties(task, self.features_) if digest else None
        return self

    def update(self, X_target: Any, y_target: Any = None) -> Self:
        """A new model for a new batch, from this one's digest and without the source. This model stays as it is.

        It builds on the source, the batches before and their labels. Only the two default methods can do this.

        Parameters
        ----------
        X_target : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The batch. If it has neither drifted nor any label, the new model is a copy of this one.
        y_target : array of shape (n_rows,), optional
            Any labels, all of which are trained on. None or NaN marks a row without one. A class may be new.
        """
        from domainbridge.methods.updating.update import batch_task, updated

        check_is_fitted(self)
        return updated(self, batch_task(self, X_target, y_target))

    def with_intakes(self, change: Callable[[Intake], Intake]) -> Self:
        """A copy of the fitted model, after a `change` in how it reads tables."""
        model = copy(self)
        model.intakes_ = tuple(map(change, self.intakes_))
        return model

    def with_outcome(self, outcome: Any) -> Self:
        """A copy of the fitted model, whose classes are spelled as in `outcome`. Their order must be the same."""
        model = copy(self)
        model.outcome_ = outcome
        return model

    def read(self, task: Task) -> Task:
        """The task with its rows as numbers, unless they are."""
        if task.intakes:
            return task
        task = task if any(task.kinds) else replace(task, kinds=(self.column_kinds,) * 2)
        task = replace(task, encoders=task.encoders or listed_encoders(self.encoder))
        task = read_task(task, *self._fit_intakes(task), type(self).__name__)
        is_argument = task.has_target and not task.numbered and task.layout is None
        if is_argument and (self._needs.sees_target or len(task.known)):
            warn_of_unscaled_target(task)
        return task

    def _fit_intakes(self, task: Task) -> tuple[Intake, Intake]:
        """How to read source tables and target tables."""
        intake = Intake.of(task, task.sources, task.targets if self._needs.sees_target else ())
        return intake, intake

    def _check_parameters(self) -> None:
        rules = {**SHARED_RULES, **self._rules}
        for name, value in self.get_params(deep=False).items():
            rules[name].check(name, value)

    def _spread(self, intake: Intake) -> RowMap:
        """The first step from rows as read: one-hot encoding, unless the method takes codes."""
        return IDENTITY if self._needs.takes_codes else intake.one_hot

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        """Each domain's preprocessing after `_spread`, from rows as read. An empty mapping means none."""
        tables, spread = {domain.id: domain.rows for domain in task.each}, self._spread(task.intakes[0])
        return fit_preparation(tables, self._needs, scale=self.preprocess is not None, spread=spread)

    def _solve_as_read(self, task: Task, preparation: Mapping[int, Chain]) -> Solution:
        """A method that passes over the rows just once can override this, and never hold them prepared."""
        return self._solve(self._prepared(task, preparation))

    def _prepared(self, task: Task, maps: Mapping[int, Chain]) -> Task:
        """The task that `_solve` gets, by one pass over each domain's rows."""
        if not any(each.steps for each in maps.values()):
            return task
        if (spread := self._spread(task.intakes[0])) is IDENTITY:
            return task.mapped(maps)
        width = spread_width(task.sources[0].rows, spread)
        return task.with_rows(
            {each.id: map_rows(maps[each.id], each.rows, width=width) for each in task.each}
        )

    def _narrowed(self, task: Task, maps: Mapping[int, Chain]) -> Mapping[int, Chain]:
        """The maps to fit by. Once centred and scaled, a classifier's rows lose nothing in single precision."""
        if (spread := self._spread(task.intakes[0])) is IDENTITY or not (task.n_classes and self.preprocess):
            return maps
        entries = spread_width(task.sources[0].rows, spread) * sum(len(each.labels) for each in task.each)
        last = as_float32 if entries > _FULL_PRECISION_ENTRIES else IDENTITY
        return {key: chain(each, last) for key, each in maps.items()}

    def _scored_rows(self, y: Any, predicted: Array, sample_weight: Any) -> tuple[Array, Array, Array | None]:
        """The coded labels, the predictions and the weights of the rows that have a label."""
        labels = as_labels(y, len(predicted), "y")
        if not (scored := ~self.outcome_.is_blank(labels)).any():
            raise InputError("no row has a label, so there is nothing to score")
        weights = None if sample_weight is None else to_numpy(sample_weight)[scored]
        return self.outcome_.code(labels)[scored], predicted[scored], weights

    def _record(self, result: SolverResult[Answer]) -> Answer:
        """Keep an iterative solver's account of itself, and return what it found."""
        self.history_ = np.array(result.history)
        self.n_iter_ = result.n_iter
        self.stop_reason_ = result.stop_reason
        return result.solution

    @property
    def n_features_in_(self) -> int:
        return self.intakes_[-1].width

    @property
    def feature_names_in_(self) -> Array:
        if self.intakes_[-1].names is None:
            raise AttributeError("feature_names_in_ is set only by a fit on DataFrames")
        return np.array(self.intakes_[-1].names, dtype=object)

    @property
    def columns_(self) -> ColumnPlan | None:
        return self.intakes_[-1].plan

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "heads_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def fitted_domain(self, asked: int | None) -> int:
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

    def row_map(self, domain: int | None = None, *, head: bool = True) -> RowMap:
        """From a fitted domain's rows, as read, to their predictions or, without the `head`, to their features."""
        key = self.fitted_domain(domain)
        return chain(self.features_[key], self.heads_[key] if head else IDENTITY)

    def novelty(self, X: Any, *, sample_domain: Any = None) -> Array:
        """From 0 to 1 for each target row: how unlike the source it is. Above 0.5, its prediction may be a guess.

        The target's overall shift is allowed for. NaN if the source had fewer than ten distinct rows.
        """
        check_is_fitted(self)
        if (maps := self.novelty_) is None:
            raise InputError("this model was saved before 0.3.0, without what novelty needs; fit it again")

        def of_table(table: Any, domain: int | None) -> Rows:
            if (key := self.fitted_domain(domain)) >= 0:
                raise InputError("novelty is for a target's rows, and sample_domain marks some as a source's")
            return novelty_of(maps[key], self.intakes_[-1].read(table, "X", type(self).__name__))

        X, sample_domain = in_step(X, sample_domain=sample_domain)
        table = as_table(X, "X")
        if sample_domain is None:
            return of_table(table, None)
        return map_domains(of_table, table, as_domain_ids(sample_domain, count_rows(table)))

    def outputs(self, X: Any, *, sample_domain: Any = None) -> Array:
        """Each row's class probabilities, or its prediction and error scale: in NumPy, or lazy for Dask input."""
        outputs = self._apply(X, sample_domain, head=True)
        return outputs if is_lazy(outputs) else to_numpy(outputs)

    def _predict_table(self, table: Any, domain: int | None, *, head: bool) -> Rows:
        steps, intake = self.row_map(domain, head=head), self.intakes_[domain is None or domain < 0]
        return map_rows(steps, intake.read(table, "X", type(self).__name__))

    def _apply(self, X: Any, sample_domain: Any, *, head: bool) -> Rows:
        check_is_fitted(self)
        X, sample_domain = in_step(X, sample_domain=sample_domain)
        table = as_table(X, "X")
        run = partial(self._predict_table, head=head)
        if sample_domain is None:
            return run(table, None)
        return map_domains(run, table, as_domain_ids(sample_domain, count_rows(table)))
