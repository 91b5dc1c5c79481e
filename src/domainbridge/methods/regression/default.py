"""The default regressor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from domainbridge.data.tables import count_rows
from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.blocks.own_model import ESTIMATOR, DefaultAdapter, OwnModel, pick, source_table
from domainbridge.methods.regression.base import DomainRegressor
from domainbridge.methods.regression.source_fit import SourceFit, fit_source
from domainbridge.methods.regression.target_fit import TargetFit, fit_target
from domainbridge.methods.regression.wild_labels import usable_source_rows
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices
from domainbridge.steps.quantities import WithErrorScale
from domainbridge.steps.robust import Clip


@with_parameters
class AutoRegressor(DomainRegressor, DefaultAdapter):
    """The default for a numeric label: one setting for tables, spectra and text.

    Ridge regression and boosted trees (for spectra, ridge on the spectrum and two derivatives) are weighed by
    their held-out errors. The predicted change of level is believed as far as the gap between the domains is
    one that other samples could make; the rest is taken for an instrument's offset, and removed. Target labels
    then correct the level, the slope and the shape by a Gaussian process, and calibrate the intervals.

    Parameters
    ----------
    estimator : scikit-learn regressor, optional
        Your own model, which joins the others as far as it earns. It gets the columns as you gave them. A clone
        is fitted on the source, unless it is a ``FrozenEstimator``. Such a model can be pickled, but not saved.

    Attributes
    ----------
    offset_share_ : float
        From 0 to 1: how much of the predicted change of level was taken for an offset. The mean over targets.
    rescaled_columns_ : list of str
        Columns that were taken to be in other units in a target, and given the source's range.
    n_wild_labels_ : int
        Labels that were left out because they stand far from all others.

    Examples
    --------
    >>> from domainbridge import AutoRegressor
    >>> X = [[float(row)] for row in range(20)]
    >>> model = AutoRegressor().fit(X, [2 * row + 1 for (row,) in X], X_target=X[::2])
    >>> model.predict([[4.0]]).round(2).tolist()
    [9.0]
    """

    _needs = Needs(takes_sparse=True, takes_codes=True)
    _rules: ClassVar = {"estimator": ESTIMATOR}
    _saved = ("source_fit_", "offset_share_", "rescaled_columns_", "n_wild_labels_")

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return {}

    def _solve(self, task: Task) -> Solution:
        used, wild = usable_source_rows(task)
        pooled = Domain(SOURCE, task.source, task.source_labels, weights=task.source_weights).take(used)
        groups = np.repeat(np.arange(len(task.sources)), [len(each.labels) for each in task.sources])[used]
        self.source_fit_, judged, _ = fit_source(
            pooled, task.intakes[0], scale=self.preprocess is not None, groups=groups
        )
        fits = self._fit_targets(self.source_fit_, task)
        self.n_wild_labels_ += len(wild)
        if self.estimator is not None:
            self._add_own_model(task, used, used[judged], fits)
        return Solution(self._heads(self.source_fit_, task, fits))

    def _fit_targets(self, source: SourceFit, task: Task) -> dict[int, TargetFit]:
        """Everything that the targets teach. It needs no source row."""
        intake = task.intakes[-1]
        fits = {each.id: fit_target(source, each, intake) for each in task.targets if task.has_target}
        self.offset_share_ = float(np.mean([fit.offset_share for fit in fits.values()] or [0.0]))
        columns = sorted({int(column) for fit in fits.values() for column in fit.rescaled})
        self.rescaled_columns_ = [intake.feature_columns[at] for at in columns]
        self.n_wild_labels_ = sum(len(fit.wild) for fit in fits.values())
        return fits

    def _heads(self, source: SourceFit, task: Task, fits: Mapping[int, TargetFit]) -> dict[int, RowMap]:
        as_source = _head(source.predictor, source.scale, task)
        return {
            each.id: _head(fits[each.id].predictor, fits[each.id].scale, task)
            if each.id in fits
            else as_source
            for each in task.each
        }

    def _add_own_model(self, task: Task, used: Array, judged: Array, fits: Mapping[int, TargetFit]) -> None:
        """Blend the user's model in: by its held-out error on the source, then by any target labels."""
        own, source, share = OwnModel.of(self.estimator, task, used), self.source_fit_, 0.5
        if not own.is_frozen and len(held := judged[::3]) < len(used):
            trial = OwnModel.of(self.estimator, task, np.setdiff1d(used, held))
            error = np.mean(np.square(trial(pick(source_table(task), held))[:, 0] - task.source_labels[held]))
            share = 1 / (1 + (error / source.noise) ** 2)
        blends = dict.fromkeys((each.id for each in task.each), _blend(share, 0.0, source.scale, task))
        for target in task.targets if task.has_target else ():
            fit = fits[target.id]
            chosen = np.union1d(sample_indices(count_rows(target.table), EXACT_ROWS), fit.judged)
            theirs = own(pick(target.table, chosen))[:, 0]
            gap = float(np.mean(theirs - fit.predictor(gather_rows(target.rows, chosen))[:, 0]))
            weight, removed = share, fit.offset_share * gap
            if len(fit.judged):
                # A regression of the held-out errors on the two models' difference, around the weight so far.
                difference = theirs[np.searchsorted(chosen, fit.judged)] - fit.held_out - gap
                errors = target.labels[fit.judged] - fit.held_out
                prior = 4 * np.mean(np.square(errors)) + 1e-12 * source.variance
                weight = np.clip(
                    (difference @ errors + prior * share) / (difference @ difference + prior), 0, 1
                )
                removed = gap
            blends[target.id] = _blend(weight, removed, fit.scale, task)
        self._keep_own_model(own, blends)


def _head(predictor: RowMap, scale: WithErrorScale, task: Task) -> RowMap:
    return chain(predictor, Clip(np.array([task.outcome.lowest]), np.array([np.inf])), scale)


def _blend(weight: float, removed: float, scale: WithErrorScale, task: Task) -> RowMap:
    """From our prediction, its scale and the user's model's, less what is `removed` of its level."""
    return _head(Linear(np.array([[1 - weight], [0], [weight]]), np.array([-weight * removed])), scale, task)
