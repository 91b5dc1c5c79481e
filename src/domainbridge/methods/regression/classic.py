"""What the published regressors share: their preprocessing, and their intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.encode.statistics import column_statistics, is_wide_and_empty
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Solution
from domainbridge.methods.regression.base import DomainRegressor
from domainbridge.methods.regression.intervals import fit_error_scale, recalibrated
from domainbridge.methods.regression.spectra import is_curve
from domainbridge.methods.regression.wild_labels import without_wild_labels
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import IDENTITY, RowMap, chain
from domainbridge.numerics.selection import sample_rows
from domainbridge.steps.columns import Densify, FillMissing, Standardise
from domainbridge.steps.quantities import Double, WithErrorScale


class ClassicRegressor(DomainRegressor):
    """Base class of the published methods, which implement `_regress`. Wild labels never reach it.

    Columns are scaled by the source's statistics alone, and a spectrum's all by one factor.
    """

    _needs = Needs(takes_sparse=True)

    def _regress(self, task: Task) -> Solution:
        raise NotImplementedError

    def _solve(self, task: Task) -> Solution:
        if len(task.source_labels) < 2:
            raise InputError("the source has only one sample; a regression needs at least two rows")
        usable = without_wild_labels(task)
        self.n_wild_labels_ = len(task.labels) - len(usable.labels)
        return self._regress(usable)

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return prepare_for_regression(task, self._needs, scale=self.preprocess is not None)


def prepare_for_regression(task: Task, needs: Needs, *, scale: bool) -> dict[int, RowMap]:
    """The classifiers' roots and unit rows would bend a linear relation, so only words get them."""
    spread = task.intakes[0].one_hot
    task = task if spread is IDENTITY else task.mapped(spread)
    tables = {domain.id: domain.rows for domain in task.each}
    if is_wide_and_empty(list(tables.values())):
        maps = fit_preparation(tables, replace(needs, per_domain=False), scale=scale)
        return {key: chain(Double(), step) for key, step in maps.items()}
    columns = column_statistics(task.source, Densify())
    steps = chain(Densify(), Double(), FillMissing(columns.mean))
    if scale:
        variances = columns.variance
        if is_curve(Densify()(sample_rows(task.source, 200))):
            variances = np.full_like(variances, variances.mean())
        factors = (variances > 0) / np.sqrt(np.where(variances > 0, variances, 1))
        steps = chain(steps, Standardise(columns.mean, factors))
    return dict.fromkeys(tables, steps)


def labelled_rows(task: Task, weights: Array | None = None) -> Domain:
    """The source's rows and then the target's labelled ones, as one domain."""
    return Domain(SOURCE, task.labelled, task.labels, weights=weights)


def require_target_labels(task: Task, method: str) -> None:
    if task.has_target and not all(len(each.known) for each in task.targets):
        raise InputError(
            f"{method} learns from labelled target rows, and a target has none; label 5 to 50 rows, or choose "
            "another method"
        )


def error_scales(task: Task, judged: Array, held_out: Array) -> tuple[WithErrorScale, WithErrorScale]:
    """The source's and the target's, from held-out predictions of these rows of `task.labelled`."""
    labels, is_target = task.labels[judged], judged >= len(task.source_labels)
    source = fit_error_scale(held_out[~is_target], labels[~is_target])
    return source, recalibrated(source, held_out[is_target], labels[is_target]) if is_target.any() else source
