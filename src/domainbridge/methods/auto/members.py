"""The members of the source model. Each is fitted without one fold of held-out rows after another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.data.task import Domain
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.methods.auto.stacking import stack
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.blocks.boosting import fit_trees
from domainbridge.numerics.arrays import Array, is_lazy
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import NARROW, map_rows
from domainbridge.numerics.logistic import fit_logistic
from domainbridge.numerics.maps import IDENTITY, Linear, Rescale, RowMap, UnitRows, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.numerics.selection import sample_rows
from domainbridge.numerics.threads import in_threads
from domainbridge.steps.columns import Densify, LookUp
from domainbridge.steps.mixing import TakeColumns
from domainbridge.steps.robust import fit_robust_scaler

_PILOT: dict[str, Any] = {"rounds": 15, "learning_rate": 0.3, "num_leaves": 8, "max_bin": 15}
_FULL: dict[str, Any] = {
    "rounds": 125,
    "learning_rate": 0.16,
    "feature_fraction_bynode": 0.5,
    "early_stopping_min_delta": 1e-3,
}


@dataclass(frozen=True)
class Member:
    #: Maps of rows as read, which add up to its logits.
    parts: Sequence[RowMap]
    #: Its logits for the rows of the folds.
    held_out: Array


def ridge_member(
    sample: SourceSample, maker: ViewMaker, view: View, held: Array, settings: Settings
) -> Member:
    features = Features.of(maker.fit(view, {sample.pooled.id: sample.weights}), settings.landmarks)
    ridge = SourceRidge(features, sample.members, sample.weights, settings)
    rows = np.union1d(held, np.arange(0, len(ridge.held_out), len(ridge.held_out) // 2048 + 1))
    rows = rows if len(held) else rows[:0]
    # Ridge scores are about a quarter of the logits that they stand for.
    (factor,), bias = stack([4 * ridge.held_out[rows]], sample.pooled.labels[rows], sample.weights[rows], 0.1)
    matrix = 4 * factor * ridge.matrix
    return Member(
        features.scorers(matrix, bias - ridge.source.mean @ matrix), 4 * factor * ridge.held_out[held] + bias
    )


def _without(domain: Domain, fold: Array) -> Array:
    return np.delete(np.arange(len(domain.labels)), fold)


def logistic_member(
    sample: SourceSample, scaled: Encoding, folds: Sequence[Array], settings: Settings
) -> Member:
    scaled = scaled.then(UnitRows()) if scaled.source.shape[1] > NARROW else scaled
    rows, training = scaled.source, sample.pooled
    if not is_lazy(sample.task.sources[0].rows):
        growth = 1 if sample.is_text else rows.shape[1] / training.rows.shape[1]
        training = sample.extended(
            int(settings.most_cells / (4 if sample.is_text else 8) / growth), settings.seed
        )
        if training is not sample.pooled:
            rows = map_rows(lambda chunk: scaled.last_map(chunk).astype(np.float32), training.rows)
    costs = 10 / (mean_squared_length(rows) or 1) * np.asarray(training.weights)
    fits = [
        fit_logistic(rows[kept], training.labels[kept], costs[kept], tol=3e-4)
        for kept in (_without(training, fold) for fold in folds)
    ]
    # Folds that are much of a small source would be missed, so the last fit has them all.
    is_small = len(folds[0]) * 10 > len(costs)
    last = [fit_logistic(rows, training.labels, costs, tol=3e-4)] if is_small else fits
    mean = Linear(*(np.mean([getattr(fit, part) for fit in last], axis=0) for part in ("matrix", "offset")))
    return Member(
        [chain(scaled.last_map, mean)],
        np.vstack([fit(rows[fold]) for fit, fold in zip(fits, folds, strict=True)]),
    )


def trees_a_round(sample: SourceSample) -> int:
    return len(sample.classes) if len(sample.classes) > 2 else 1


def category_member(sample: SourceSample, folds: Sequence[Array]) -> Member | None:
    """Target encoding of each category in which a tenth of the rows have values too rare for the other members."""
    rows = sample.pooled.rows

    def is_sparse(codes: Array) -> bool:
        counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
        return bool(10 * counts[counts < LEAST_ROWS].sum() >= len(codes))

    if not (columns := [column for column in sample.categories if is_sparse(rows[:, column])]):
        return None
    held_out = [sum(_encoded(sample, column, fold)(rows[fold]) for column in columns) for fold in folds]
    return Member(
        [chain(Densify(), _encoded(sample, column, folds[0][:0])) for column in columns], np.vstack(held_out)
    )


def _encoded(sample: SourceSample, column: int, fold: Array) -> LookUp:
    """Each value's log odds outside the fold, as if it had two more rows of the usual shares."""
    codes, labels = sample.pooled.rows[:, column], sample.pooled.labels
    kept = np.setdiff1d(np.flatnonzero(~np.isnan(codes)), fold)
    totals = np.zeros((int(np.nanmax(codes)) + 1, len(sample.classes)))
    np.add.at(totals, (codes[kept].astype(np.intp), labels[kept]), sample.weights[kept])
    logs = np.log1p(totals / (2 * sample.shares))
    return LookUp(column, (logs - logs.mean(axis=1, keepdims=True)).astype(np.float32))


def tree_member(
    sample: SourceSample, folds: Sequence[Array], settings: Settings, *, is_pilot: bool = False
) -> Member:
    training = sample.pooled if is_pilot else sample.extended(settings.most_cells, settings.seed)
    n_classes, count, parameters = len(sample.classes), len(training.labels), _PILOT if is_pilot else _FULL
    most = max(
        settings.axes // 2,
        4 * settings.axes // trees_a_round(sample),
        count // 50 * (not is_pilot),
    )

    def without(fold: Array) -> tuple[RowMap, Array]:
        columns = _screened(sample, fold, most)
        take = IDENTITY if len(columns) == training.rows.shape[1] else TakeColumns(columns)
        trees = fit_trees(
            take(training.rows),
            training.labels,
            n_classes,
            categories=np.flatnonzero(np.isin(columns, sample.categories)).tolist(),
            weights=training.weights,
            held_out=np.isin(np.arange(count), fold),
            seed=settings.seed,
            feature_fraction=min(1, (settings.axes / 2 / len(columns)) ** 0.5),
            **({"max_bin": int(np.clip(count // 40, 31, 255))} | parameters),
        )
        return chain(Densify(), take, trees, Rescale(1 / len(folds))), trees(take(training.rows[fold]))

    # Only a small source has several folds, and LightGBM's own threads gain little on it.
    parts, held_out = zip(*in_threads(without, folds, fewest=2), strict=True)
    return Member(parts, np.vstack(held_out))


def _screened(sample: SourceSample, fold: Array, most: int) -> Array:
    """The categories, and the `most` columns whose class means differ most outside the fold (Fan and Lv, 2008)."""
    if sample.pooled.rows.shape[1] <= most:
        return np.arange(sample.pooled.rows.shape[1])
    kept = _without(sample.pooled, fold)
    rows, members = (
        fit_robust_scaler(sample_rows(sample.pooled.rows, 256))(sample.pooled.rows[kept]),
        sample.members[kept],
    )
    rows -= rows.mean(axis=0)
    explained = (np.square(members.T @ rows) / members.sum(axis=0)[:, None]).sum(axis=0) / (
        np.square(rows).sum(axis=0) + 1e-9
    )
    return np.union1d(np.argsort(-explained, kind="stable")[:most], np.array(sample.categories, np.intp))
