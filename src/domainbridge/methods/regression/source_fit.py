"""What the default regressor learns from labelled rows alone. Adapting to a target needs nothing else of them."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from domainbridge.data.task import Domain
from domainbridge.digest.privacy import originals
from domainbridge.encode.intake import Intake
from domainbridge.encode.preprocessing import Needs, fit_preparation
from domainbridge.encode.statistics import filled_counts, is_wide_and_empty
from domainbridge.methods.blocks.boosting import category_columns
from domainbridge.methods.regression import settings
from domainbridge.methods.regression.intervals import fit_error_scale
from domainbridge.methods.regression.learners import fit_number_trees
from domainbridge.methods.regression.linear import RidgeFit, fit_ridge_cv, ridge_sample
from domainbridge.methods.regression.offsets import Ranges, View, column_means, is_well_filled
from domainbridge.methods.regression.spectra import derivatives, is_curve
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import gather_rows, sample_indices
from domainbridge.steps.columns import Densify, FillMissing, Standardise, WeighColumns
from domainbridge.steps.combining import Summed
from domainbridge.steps.quantities import Double, WithErrorScale


@saveable(
    "source_fit",
    "first",
    "ranges",
    "views",
    "trees",
    "weights",
    "rivals",
    "level",
    "variance",
    "noise",
    "scale",
    "is_tiny",
)
class SourceFit:
    """A ridge regression on each view of the rows, perhaps trees, and how well they did on held-out rows."""

    #: From rows as read to what the rest takes.
    first: RowMap
    #: None for words.
    ranges: Ranges | None
    views: tuple[View, ...]
    trees: RowMap | None
    #: Of the views and then the trees. They add up to one.
    weights: Array
    #: From the first view to each source's own prediction, if there are several.
    rivals: Linear | None
    #: The labels' mean and variance, and the mean squared error on held-out rows.
    level: float
    variance: float
    noise: float
    scale: WithErrorScale
    #: Whether it rests on so few different rows that they could be worked back from it.
    is_tiny: bool = False

    @property
    def predictor(self) -> RowMap:
        """From rows as read to one column, for rows like the source's."""
        fences = IDENTITY if self.ranges is None else self.ranges.fences
        members: list[RowMap] = [chain(fences, view.features, view.predictor) for view in self.views]
        members += [self.trees] if self.trees else []
        parts = (
            chain(member, Linear(np.array([[weight]])))
            for member, weight in zip(members, self.weights, strict=True)
        )
        return chain(self.first, Summed(tuple(parts), len(self.views[0].mean)))


def fit_source(
    source: Domain, intake: Intake, *, scale: bool, groups: Array | None = None
) -> tuple[SourceFit, Array, Array]:
    """The fit, the numbers of some rows, and their held-out predictions. `groups` tells several sources apart."""
    rows, labels, weights = source.rows, source.labels, source.weights
    chosen = ridge_sample(*rows.shape)
    first, ranges, features = _views(rows, chosen, intake, scale)
    before = chain(first, IDENTITY if ranges is None else ranges.fences)
    n_distinct = int(distinct_rows(gather_rows(rows, chosen)).max()) + 1
    # As many axes as rows would span the rows, and those of sparse rows could be unmixed into them.
    n_axes = min(settings.AXES, n_distinct // (settings.ROWS_AN_AXIS if ranges else LEAST_ROWS))
    n_axes = settings.AXES if len(chosen) > 2 * rows.shape[1] else n_axes
    # A few flags have few combinations, which are nobody's own.
    is_tiny = n_distinct < LEAST_ROWS and len(np.unique(originals(gather_rows(rows, chosen)))) < LEAST_ROWS
    fits = [
        fit_ridge_cv(chain(before, each), rows, labels, weights, sample=chosen, n_axes=n_axes)
        for each in features
    ]
    held_out, trees = np.column_stack([fit.held_out for fit in fits]), None
    if (
        len(features) == 1
        and ranges
        and len(labels) >= settings.TREE_ROWS
        and rows.shape[1] <= settings.TREE_WIDTH
    ):
        trees, judged, theirs = _grow_trees(source, chosen, intake)
        chosen, held_out = chosen[judged], np.column_stack([held_out[judged], theirs])
    counted = None if weights is None else weights[chosen]
    level = float(np.average(labels, weights=weights))
    variance = float(np.average(np.square(labels - level), weights=weights)) or 1e-18 * (level**2 or 1.0)
    shares = _member_weights((held_out - labels[chosen, None]) / np.sqrt(variance), counted, len(labels))
    blended = held_out @ shares
    noise = float(np.average(np.square(blended - labels[chosen]), weights=counted)) + 1e-12 * variance
    views = tuple(_view(each, fit, len(labels)) for each, fit in zip(features, fits, strict=True))
    rivals = None if groups is None else _rivals(chain(before, features[0]), source, groups)
    scale_of_errors = fit_error_scale(blended, labels[chosen])
    parts = first, ranges, views, trees, shares, rivals, level, variance, noise, scale_of_errors
    return SourceFit(*parts, is_tiny), chosen, blended


def _member_weights(errors: Array, weights: Array | None, count: int) -> Array:
    """By inverse squared variance, which is steady under a shift; with many rows, more and more by stacking."""
    errors = (
        errors * np.sqrt(1 if weights is None else weights[:, None] / weights.mean()) / np.sqrt(len(errors))
    )
    steady = (np.square(errors).sum(axis=0) + 1e-12) ** -2
    # The last row holds the weights' sum near one.
    stacked = nnls(np.vstack([errors, np.ones(errors.shape[1])]), np.r_[np.zeros(len(errors)), 1])[0]
    trust = count / (count + settings.STACKING_ROWS)
    return trust * stacked / stacked.sum() + (1 - trust) * steady / steady.sum()


def _views(
    rows: Rows, chosen: Array, intake: Intake, scale: bool
) -> tuple[RowMap, Ranges | None, list[RowMap]]:
    """The first step, the columns' ranges, and the maps to each ridge regression's features."""
    if intake.one_hot is IDENTITY and is_wide_and_empty([rows]):
        words = fit_preparation({1: rows}, Needs(takes_sparse=True), scale=scale)[1]
        # The weights of a word that hardly recurs would show which others share its row.
        recurs = filled_counts(map_rows(words, rows)) >= settings.WORD_ROWS
        return chain(Double(), words, WeighColumns(1.0 * (recurs | ~recurs.any()))), None, [IDENTITY]
    first = chain(Densify(), Double())
    sample = first(gather_rows(rows, chosen))
    ranges = Ranges.of(sample, category_columns(intake.plan))
    spread = intake.one_hot(ranges.fences(sample))
    filling = FillMissing(column_means(spread))
    filled, plain = filling(spread), chain(intake.one_hot, filling)
    if not scale:
        return first, ranges, [plain]
    filters: list[RowMap] = [IDENTITY, *derivatives(filled.shape[1])] if is_curve(filled) else [IDENTITY]
    return first, ranges, [chain(plain, each, _standardiser(each(filled))) for each in filters]


def _standardiser(sample: Array) -> Standardise:
    """Z-scores. A column that only a few rows fill is dropped: its covariances would be those rows."""
    spread = sample.std(axis=0)
    is_used = is_well_filled(sample) & (spread > 0)
    return Standardise(is_used * sample.mean(axis=0), is_used / np.where(is_used, spread, 1))


def _view(features: RowMap, fit: RidgeFit, count: int) -> View:
    floor = fit.penalty + 1e-4 * float(fit.variances.mean())
    kept = fit.axes.shape[1]
    rest = floor + float(fit.variances[kept:].max(initial=0))
    freedom = (
        np.sum(fit.variances[:kept] / (fit.variances[:kept] + floor)) + fit.variances[kept:].sum() / rest
    )
    return View(
        features, fit.predictor, fit.mean, fit.axes, fit.variances[:kept] + floor, rest, float(freedom), count
    )


def _grow_trees(source: Domain, chosen: Array, intake: Intake) -> tuple[RowMap, Array, Array]:
    """Trees, which of the `chosen` rows judge them, and their held-out predictions of those."""
    used = np.union1d(sample_indices(len(source.labels), settings.MOST_TREE_ROWS), chosen)
    part, at = source.take(used, gather=True), np.searchsorted(used, chosen)
    rows, folds = to_numpy(part.rows), np.full(len(used), -1)
    is_small = len(chosen) == len(used)
    # Equal rows share a fold, or the trees would be judged on rows that they know.
    same = distinct_rows(rows[at])
    n_folds = settings.FOLDS if is_small else max(1, 10 * len(chosen) // len(used))
    folds[at] = np.random.default_rng(0).permutation(same.max() + 1)[same] % n_folds
    categories = category_columns(intake.plan)
    fits, held_out = [], np.full(len(used), np.nan)
    for fold in range(min(settings.FOLDS, same.max() + 1) if is_small else 1):
        held = folds == fold
        leaves = {"num_leaves": 15} if is_small else {}
        stopping = None if held.all() else held
        fits.append(
            fit_number_trees(
                rows, part.labels, part.weights, categories=categories, held_out=stopping, **leaves
            )
        )
        held_out[held] = fits[-1](rows[held].astype(np.float64))[:, 0]
    judged = np.flatnonzero(~np.isnan(held_out[at]))
    mean = chain(Summed(tuple(fits), rows.shape[1]), Linear(np.array([[1 / len(fits)]])))
    return mean, judged, held_out[at][judged]


def _rivals(view: RowMap, source: Domain, groups: Array) -> Linear | None:
    large = np.flatnonzero(np.bincount(groups) >= LEAST_ROWS)
    if not 1 < len(large) <= settings.RIVAL_SOURCES:
        return None
    parts = (source.take(np.flatnonzero(groups == group)) for group in large)
    fits = [fit_ridge_cv(view, part.rows, part.labels, part.weights).predictor for part in parts]
    return Linear(np.hstack([fit.matrix for fit in fits]))
