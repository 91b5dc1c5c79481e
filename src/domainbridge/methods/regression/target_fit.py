"""From a `SourceFit` and a target's rows, with any labels, to the model of that target."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from domainbridge.data.task import Domain
from domainbridge.encode.intake import Intake
from domainbridge.methods.regression import settings
from domainbridge.methods.regression.correction import Basis, fit_correction
from domainbridge.methods.regression.intervals import recalibrated
from domainbridge.methods.regression.offsets import Ranges
from domainbridge.methods.regression.source_fit import SourceFit, fit_source
from domainbridge.methods.regression.wild_labels import is_slip
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices
from domainbridge.steps.combining import Summed
from domainbridge.steps.quantities import Double, SideBySide, WithErrorScale

#: A share of the answer that is not worth a second pass of the trees.
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class TargetFit:
    #: From rows as read to one column of predictions, and from that to their errors' scale too.
    predictor: RowMap
    scale: WithErrorScale
    #: The share of the gap between the domains that was taken for an instrument's offset.
    offset_share: float
    #: The columns that were taken to be in other units.
    rescaled: Array
    #: The numbers of the rows whose labels were left out as wild.
    wild: Array
    #: The numbers of some labelled rows, and their predictions by the others.
    judged: Array
    held_out: Array


def fit_target(source: SourceFit, target: Domain, intake: Intake) -> TargetFit:
    """Adapt to one target. It reads a sample of the rows, and those that have a label."""
    known = target.known[sample_indices(len(target.known), settings.PROCESS_LABELS)]
    chosen = np.union1d(sample_indices(len(target.labels), EXACT_ROWS), known)
    sample, first, rescaled = source.first(gather_rows(target.rows, chosen)), source.first, np.arange(0)
    if source.ranges:
        is_other, conversion = source.ranges.in_other_units(
            sample, len(intake.plan.numbers) if intake.plan else None
        )
        if len(rescaled := np.flatnonzero(is_other)):
            sample, first = conversion(sample), chain(first, conversion)
    to_basis, basis, belief, doubt = _members(source, sample, with_axes=len(known) > 0)
    scale = replace(source.scale, doubt=doubt)
    fit = TargetFit(
        chain(first, to_basis, basis.blend), scale, 1 - belief, rescaled, known[:0], known[:0], np.empty(0)
    )
    if not len(known):
        return fit
    at = np.searchsorted(chosen, known)
    predictions = basis.blend(basis.rows[at])[:, 0]
    sizes, labels = source.scale.at(predictions), target.labels[known]
    wild = is_slip(labels, predictions, source.variance**0.5)
    noises = source.noise * np.square(sizes) / np.mean(np.square(sizes))
    corrected, held_out = fit_correction(basis, at[~wild], labels[~wild], source.variance, noises[~wild])
    fit = replace(
        fit,
        predictor=chain(first, to_basis, corrected),
        wild=known[wild],
        judged=known[~wild],
        held_out=held_out,
    )
    if len(target.known) > len(known):
        fit = _with_many_labels(fit, target, intake)
    return replace(fit, scale=recalibrated(scale, fit.held_out, target.labels[fit.judged]))


def _members(source: SourceFit, sample: Array, *, with_axes: bool) -> tuple[RowMap, Basis, float, float]:
    """The map to a basis, the sample in it, the belief in the target's level, and the error that this may leave."""
    fences = source.ranges.fences_for(sample) if source.ranges else IDENTITY
    parts: list[RowMap] = []
    beliefs, moves, spreads = [], [], []
    for view in source.views:
        belief, move = view.belief(view.features(fences(sample)), source.variance)
        axes = view.axes if with_axes else view.axes[:, :0]
        offset = np.r_[view.predictor(0 * view.mean) - (1 - belief) * move, -view.mean @ axes]
        parts.append(chain(fences, view.features, Linear(np.hstack([view.predictor.matrix, axes]), offset)))
        beliefs.append(belief)
        moves.append(move)
        spreads.append(np.sqrt(view.variances[: axes.shape[1]]))
    if source.trees and source.ranges:
        parts.append(_trees_between(source.trees, source.ranges, beliefs[0], sample))
        spreads.append(np.empty(0))
    has_rivals = with_axes and source.rivals is not None
    parts += [chain(fences, source.views[0].features, source.rivals)] if has_rivals and source.rivals else []
    to_basis = SideBySide(tuple(parts))
    rows = to_basis(sample)
    firsts = np.cumsum([0, *(1 + len(each) for each in spreads)])
    picks = np.eye(rows.shape[1])
    whitened = block_diag(*(np.vstack([0 * each, np.diag(1 / each)]) for each in spreads))
    basis = Basis(
        rows,
        Linear(picks[:, firsts[:-1]] @ source.weights[:, None], np.zeros(1)),
        picks[:, np.r_[firsts[:-1], firsts[-1] : rows.shape[1]]],
        np.pad(whitened, ((0, rows.shape[1] - len(whitened)), (0, 0))),
        picks[:, 1 : firsts[1]],
    )
    weights = source.weights[: len(beliefs)] / source.weights[: len(beliefs)].sum()
    belief, move = min(float(weights @ beliefs), 1.0), float(weights @ moves)
    disagreement = np.mean(np.square(rows[:, firsts[:-1]] - basis.blend(rows)), axis=0) @ source.weights
    doubt = (1 - belief) * (settings.UNSEEN_LEVEL**2 * source.variance + belief * move**2 + disagreement)
    return to_basis, basis, belief, float(np.sqrt(doubt))


def _trees_between(trees: RowMap, ranges: Ranges, belief: float, sample: Array) -> RowMap:
    """The trees' answer on the rows as they are, as far as their level is believed, and else on recentred rows."""
    if belief > 1 - _NEGLIGIBLE or len(sample) < LEAST_ROWS:
        return trees
    as_given, moved = (Linear(np.array([[share]])) for share in (belief, 1 - belief))
    return Summed((chain(trees, as_given), chain(ranges.recentring(sample), trees, moved)), sample.shape[1])


def _with_many_labels(fit: TargetFit, target: Domain, intake: Intake) -> TargetFit:
    """Ridge and trees on all the labelled rows learn what the fit leaves, as far as held-out rows bear them out."""
    known = target.known
    predictions = to_numpy(map_rows(fit.predictor, target.take(known).rows))[:, 0]
    predictions[np.searchsorted(known, fit.judged)] = fit.held_out
    wild = is_slip(target.labels[known], predictions, predictions.std())
    part, predictions = target.take(known[~wild]), predictions[~wild]
    residuals = part.labels - predictions
    rest, judged, held_out = fit_source(replace(part, labels=residuals), intake, scale=True)
    share = float(np.clip(held_out @ residuals[judged] / (held_out @ held_out or 1.0), 0, 1))
    both = Summed((fit.predictor, chain(rest.predictor, Linear(np.array([[share]])))), part.rows.shape[1])
    return replace(
        fit,
        predictor=chain(Double(), both),
        wild=known[wild],
        judged=known[~wild][judged],
        held_out=predictions[judged] + share * held_out,
    )
