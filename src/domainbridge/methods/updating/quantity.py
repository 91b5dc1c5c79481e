"""Updating the default regressor. Its fit on the source is all that adapting needs of the source.

What earlier labels taught is distilled into a student: a small model of how they changed the predictions.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from domainbridge.data.task import TARGET, Domain, Task
from domainbridge.digest.condensed import draw_together
from domainbridge.digest.novelty import Novelties, UnknownNovelty
from domainbridge.digest.record import BATCH_ROWS, Student
from domainbridge.methods.regression.intervals import recalibrated
from domainbridge.methods.regression.source_fit import fit_source
from domainbridge.methods.regression.target_fit import TargetFit, fit_target
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import Rescale, RowMap, chain
from domainbridge.numerics.selection import gather_rows, sample_rows
from domainbridge.steps.combining import Summed
from domainbridge.steps.quantities import Double

#: New labels get at least this share of the say, however many came before.
_LEAST_GAIN = 0.1
#: They get more once their correction removes this many rows' worth of held-out squared error.
_CHANGE_EVIDENCE = 6


def refitted(model: Any, task: Task) -> Any:
    new, student, key = clone(model), _student(model, task.target), task.targets[0].id
    vars(new).update({name: value for name, value in vars(model).items() if name.endswith("_")})
    fit = _with_student(new, task, student) if student else new._fit_targets(model.source_fit_, task)[key]
    sources = {each: head for each, head in model.heads_.items() if each >= 0}
    new.heads_ = sources | new._heads(model.source_fit_, task, {key: fit})
    new.features_ = dict.fromkeys(new.heads_, model.features_[max(sources)])
    stand_ins = tuple(draw_together(model.digest_.sources))
    new.novelty_ = (
        Novelties(replace(task, sources=stand_ins), new.features_) if stand_ins else {key: UnknownNovelty()}
    )
    new.digest_ = replace(model.digest_, student=student)
    return new


def _unlabelled(rows: Rows) -> Domain:
    return Domain(TARGET, rows, np.full(rows.shape[0], np.nan))


def _at(predictor: RowMap, rows: Rows) -> Array:
    return map_rows(predictor, rows)[:, 0]


def _student(model: Any, new_rows: Rows) -> Student | None:
    """If the last batch had labels: the model's predictions less those without any, learned on its stand-ins."""
    digest, intake = model.digest_, model.intakes_[-1]
    if not (digest.batches and (last := digest.batches[-1]).n_labels):
        return digest.student
    rows = last.cells.draw().rows if last.cells else sample_rows(new_rows, BATCH_ROWS)
    if distinct_rows(rows).max() + 1 < LEAST_ROWS:  # A fit on so few would give them away.
        if not digest.sources:
            return digest.student
        rows = next(iter(digest.sources.values())).draw().rows
    untaught = _at(fit_target(model.source_fit_, _unlabelled(rows), intake).predictor, rows)
    change, centred = _at(model.row_map(), rows) - untaught, untaught - untaught.mean()
    slope = float(change @ centred / (centred @ centred or 1.0))
    rest = fit_source(
        Domain(TARGET, rows, change - slope * untaught), intake, scale=model.preprocess is not None
    )
    earlier = digest.student.n_labels if digest.student else 0
    return Student(slope, rest[0], chain(model.row_map()).steps[-1], earlier + last.n_labels)


def _with_student(model: Any, task: Task, student: Student) -> TargetFit:
    """The fit without labels, plus the student, plus a share of the correction that any new labels ask for."""
    (batch,), blank = task.targets, _unlabelled(task.target)

    def fitted(labels: Array) -> TargetFit:
        labelled = replace(task, targets=(replace(batch, labels=labels),))
        return model._fit_targets(model.source_fit_, labelled)[batch.id]

    free, rest = fitted(blank.labels), fit_target(student.rest, blank, task.intakes[-1])
    scale, known = replace(student.scale, doubt=rest.scale.doubt), batch.known
    if not len(known):
        return replace(
            free, predictor=_sum(batch, _times(free, 1 + student.slope), rest.predictor), scale=scale
        )
    rows, untaught, added = gather_rows(batch.rows, known), blank.labels.copy(), blank.labels.copy()
    untaught[known] = _at(free.predictor, rows)
    added[known] = student.slope * untaught[known] + _at(rest.predictor, rows)
    errors, full = batch.labels - untaught - added, fitted(batch.labels - added)
    moves, judged = full.held_out - untaught[full.judged], full.judged
    gain = _gain(moves, errors[judged], len(known) / (len(known) + student.n_labels))
    fit = fitted(untaught + gain * errors)
    return replace(
        fit,
        predictor=_sum(batch, fit.predictor, _times(free, student.slope), rest.predictor),
        scale=recalibrated(scale, (untaught + added)[judged] + gain * moves, batch.labels[judged]),
    )


def _times(fit: TargetFit, factor: float) -> RowMap:
    return chain(fit.predictor, Rescale(factor))


def _sum(batch: Domain, *predictors: RowMap) -> RowMap:
    return chain(Double(), Summed(predictors, batch.rows.shape[1]))


def _gain(moves: Array, errors: Array, share: float) -> float:
    """A Kalman gain: the new labels' `share` of all labels, or more if they show that the truth has changed."""
    explained = np.sum(np.square(errors) - np.square(errors - moves))
    noise = _CHANGE_EVIDENCE * np.mean(np.square(errors - moves))
    return max(share, _LEAST_GAIN, 1 - noise / explained if explained > noise else 0.0)
