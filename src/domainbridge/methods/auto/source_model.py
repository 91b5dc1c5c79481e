"""The model of the source alone: logistic regression, kernel ridge regression and boosted trees, stacked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, special

from domainbridge.data.task import Domain
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, SourceRidge
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import brier_skill
from domainbridge.methods.auto.views import ViewMaker
from domainbridge.methods.blocks.boosting import fit_trees
from domainbridge.numerics.arrays import Array, indicators, is_lazy, softmax
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import NARROW, map_rows
from domainbridge.numerics.logistic import fit_logistic
from domainbridge.numerics.maps import IDENTITY, Linear, Rescale, RowMap, Softmax, UnitRows, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import deal_folds, sample_rows
from domainbridge.numerics.threads import in_threads
from domainbridge.steps.columns import Densify, Standardise
from domainbridge.steps.mixing import Log, TakeColumns, summed
from domainbridge.steps.robust import fit_robust_scaler

_PILOT: dict[str, Any] = {"rounds": 15, "learning_rate": 0.3, "num_leaves": 8, "max_bin": 15}
_FULL: dict[str, Any] = {"rounds": 200, "feature_fraction_bynode": 0.5, "early_stopping_min_delta": 1e-3}
#: From this many rows on, longer steps save a third of the time and cost next to nothing.
_LARGE_ROWS, _LARGE = 50_000, {"rounds": 125, "learning_rate": 0.16}


@saveable(
    "source_classifier",
    "logits",
    "classes",
    "shares",
    "accuracy",
    "skill",
    "ridge_skill",
    "held_out_rows",
    "is_tiny",
)
class SourceFit:
    """What the source teaches without a target. It holds no row."""

    #: From rows as read to calibrated logits, a column for each of `classes`.
    logits: RowMap
    #: The codes of the classes that the source has, and their shares in it.
    classes: Array
    shares: Array
    #: On held-out rows: the stack's accuracy and Brier skill, and the skill of its kernel ridge member.
    accuracy: float
    skill: float
    ridge_skill: float
    held_out_rows: int
    #: Whether the source has so few rows that they could be worked back from a model file.
    is_tiny: bool

    def probabilities(self, n_classes: int) -> RowMap:
        """From rows as read to a probability for each of a task's classes."""
        return chain(self.of_classes(np.arange(n_classes)).logits, Softmax())

    def of_classes(self, classes: Array) -> SourceFit:
        """With a column for each of these codes. It gives next to no chance to a class that it has not seen."""
        if np.array_equal(classes, self.classes):
            return self
        places = (self.classes[:, None] == classes).astype(np.float64)
        shares = self.shares @ places + 1e-9
        logits = chain(self.logits, Softmax(), Linear(places), Log(1e-30))
        return replace(self, logits=logits, classes=classes, shares=shares / shares.sum())


@dataclass(frozen=True)
class HeldOut:
    """Rows of the sample that a model was not trained on, and its logits for them."""

    rows: Array
    logits: Array


@dataclass(frozen=True)
class _Member:
    #: Maps of rows as read, which add up to its logits.
    parts: Sequence[RowMap]
    #: Its logits for the rows of the folds.
    held_out: Array


def fit_source(sample: SourceSample, settings: Settings) -> tuple[SourceFit, HeldOut]:
    """Each member is fitted without one fold after another, and is the mean of those fits."""
    labels, folds = sample.pooled.labels, _folds(sample, settings)
    held = np.concatenate(folds)
    maker = ViewMaker(Encoding.of([sample.pooled], sample.categories, settings), settings)
    view = settings.views[0]
    view = view if maker.numbers.source.shape[1] > NARROW else replace(view, values="raw")
    features = Features.of(maker.fit(view, {sample.pooled.id: sample.weights}), settings.landmarks)
    members = [_ridge(sample, features, held, settings)]
    if len(held):
        members.append(_logistic(sample, maker.scaled(view), folds, settings))
        if _do_trees_help(sample, members, folds[0], settings):
            members.append(
                _trees(sample, sample.extended(settings.most_cells, settings.seed), folds, settings, _FULL)
            )
    each, weights = [member.held_out for member in members], sample.weights[held]
    factors, bias = stack(each, labels[held], weights)
    logits = np.tensordot(factors, each, 1) + bias
    parts = [
        chain(part, Rescale(float(factor)))
        for member, factor in zip(members, factors, strict=True)
        if factor > 0 or member is members[0]
        for part in member.parts
    ]
    whole = chain(summed(parts, max(settings.landmarks, len(bias))), Standardise(-bias, np.ones(len(bias))))
    mean = weights / max(weights.sum(), 1e-12)

    def skill(logits: Array) -> float:
        return brier_skill(
            mean @ np.square(softmax(logits) - sample.members[held]).sum(axis=1), sample.shares
        )

    accuracy = float(mean @ (logits.argmax(axis=1) == labels[held]))
    fit = SourceFit(
        whole,
        sample.classes,
        sample.shares,
        accuracy,
        skill(logits),
        skill(each[0]),
        len(held),
        len(labels) < LEAST_ROWS,
    )
    return fit, HeldOut(held, logits)


def stack(each: Sequence[Array], labels: Array, weights: Array, strength: float = 3.0) -> tuple[Array, Array]:
    """The factors of 0 or more and the class biases under which the members' summed logits fit `labels` best.

    That is a logarithmic opinion pool. A Gaussian prior of this `strength` leans toward the members' mean.
    """
    logits = np.array([part - part.mean(axis=1, keepdims=True) for part in each], np.float64)
    count, _, n_classes = logits.shape
    truth = indicators(labels, n_classes, np.float64)
    start, precisions = (
        np.repeat([1 / count, 0], [count, n_classes]),
        np.repeat([strength, 1], [count, n_classes]),
    )

    def loss(point: Array) -> tuple[float, Array]:
        logs = special.log_softmax(np.tensordot(point[:count], logits, 1) + point[count:], axis=1)
        misses, pull = weights[:, None] * (np.exp(logs) - truth), precisions * (point - start)
        slope = np.r_[np.tensordot(logits, misses, 2), misses.sum(axis=0)]
        return (point - start) @ pull / 2 - weights @ logs[np.arange(len(labels)), labels], slope + pull

    bounds = [(0, None)] * count + [(None, None)] * n_classes
    best = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    ).x
    return best[:count], best[count:]


def _folds(sample: SourceSample, settings: Settings) -> list[Array]:
    """As few folds as hold `held_out_rows`: quarters of a small source, a twentieth of a large one.

    A row that is alone in its class is never held out.
    """
    labels, total = (
        sample.pooled.labels,
        len(sample.all_weights) if not sample.has_copies else len(sample.origins),
    )
    size = min(max(total // 20, settings.held_out_rows // 2), len(labels) // 4) or 1
    count = max(len(labels) // size, 2)
    fold = np.where(np.bincount(labels)[labels] > 1, deal_folds(labels, count, settings.seed), -1)
    folds = [np.flatnonzero(fold == at) for at in range(min(count, -(-settings.held_out_rows // size)))]
    return [rows for rows in folds if len(rows)] or folds[:1]


def _ridge(sample: SourceSample, features: Features, held: Array, settings: Settings) -> _Member:
    ridge = SourceRidge(features, sample.members, sample.weights, settings)
    rows = np.union1d(held, np.arange(0, len(ridge.held_out), len(ridge.held_out) // 2048 + 1))
    rows = rows if len(held) else rows[:0]
    # Ridge scores are about a quarter of the logits that they stand for.
    (factor,), bias = stack([4 * ridge.held_out[rows]], sample.pooled.labels[rows], sample.weights[rows], 0.1)
    matrix = 4 * factor * ridge.matrix
    return _Member(
        features.scorers(matrix, bias - ridge.source.mean @ matrix), 4 * factor * ridge.held_out[held] + bias
    )


def _without(domain: Domain, fold: Array) -> Array:
    return np.delete(np.arange(len(domain.labels)), fold)


def _logistic(sample: SourceSample, scaled: Encoding, folds: Sequence[Array], settings: Settings) -> _Member:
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
    return _Member(
        [chain(scaled.last_map, mean)],
        np.vstack([fit(rows[fold]) for fit, fold in zip(fits, folds, strict=True)]),
    )


def _do_trees_help(sample: SourceSample, others: Sequence[_Member], fold: Array, settings: Settings) -> bool:
    if sample.is_text or len(sample.classes) > settings.most_classes or len(sample.origins) < 4 * LEAST_ROWS:
        return False
    pilot = _trees(sample, sample.pooled, [fold], settings, _PILOT)
    labels, weights = sample.pooled.labels[fold], sample.weights[fold]

    def fit(each: list[Array]) -> float:
        factors, bias = stack(each, labels, weights)
        return (
            weights
            @ special.log_softmax(np.tensordot(factors, each, 1) + bias, axis=1)[np.arange(len(fold)), labels]
        )

    without = [member.held_out[: len(fold)] for member in others]
    cost = sample.pooled.rows.shape[1] * _trees_a_round(sample) / settings.tree_budget
    return bool(fit([*without, pilot.held_out]) - (before := fit(without)) >= max(1, -cost * before))


def _trees_a_round(sample: SourceSample) -> int:
    return len(sample.classes) if len(sample.classes) > 2 else 1


def _trees(
    sample: SourceSample,
    training: Domain,
    folds: Sequence[Array],
    settings: Settings,
    parameters: dict[str, Any],
) -> _Member:
    n_classes, count = len(sample.classes), len(training.labels)
    most = max(
        settings.axes // 2,
        4 * settings.axes // _trees_a_round(sample),
        count // 50 * (parameters is _FULL),
    )
    parameters = parameters | (_LARGE if count >= _LARGE_ROWS else {})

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
            **({"max_bin": int(np.clip(count // 40, 31, 255))} | parameters),
        )
        return chain(Densify(), take, trees, Rescale(1 / len(folds))), trees(take(training.rows[fold]))

    # Only a small source has several folds, and LightGBM's own threads gain little on it.
    parts, held_out = zip(*in_threads(without, folds, fewest=2), strict=True)
    return _Member(parts, np.vstack(held_out))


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
