"""Updating the default regressor. Its fit on the source is all that adapting needs of the source.

What earlier labels taught is carried as a lesson: a small model of how they changed the predictions.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from domainbridge.data.task import TARGET, Domain, Task
from domainbridge.digest.novelty import Novelties, UnknownNovelty
from domainbridge.methods.regression.source_fit import SourceFit, fit_source
from domainbridge.methods.regression.target_fit import TargetFit, fit_target
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.selection import gather_rows
from domainbridge.steps.combining import Summed
from domainbridge.steps.quantities import Double


def refitted(model: Any, task: Task) -> Any:
    new, (batch,), lesson = clone(model), task.targets, _lesson(model)
    vars(new).update({name: value for name, value in vars(model).items() if name.endswith("_")})
    if lesson is None:
        fit = new._fit_targets(model.source_fit_, task)[TARGET]
    else:
        carried = fit_target(lesson, _unlabelled(batch), task.intakes[-1]).predictor
        labels = batch.labels.copy()
        if len(batch.known):
            labels[batch.known] -= map_rows(carried, gather_rows(batch.rows, batch.known))[:, 0]
        fit = new._fit_targets(model.source_fit_, replace(task, targets=(replace(batch, labels=labels),)))[
            TARGET
        ]
        fit = _with_lesson(fit, carried, model, batch)
    sources = {key: head for key, head in model.heads_.items() if key >= 0}
    new.heads_ = sources | new._heads(model.source_fit_, task, {TARGET: fit})
    new.features_ = {key: model.features_[max(sources)] for key in new.heads_}
    stand_ins = tuple(cells.draw(key) for key, cells in model.digest_.sources.items())
    if stand_ins:
        new.novelty_ = Novelties(replace(task, sources=stand_ins), {}, new.features_)
    else:
        new.novelty_ = {TARGET: UnknownNovelty()}
    new.digest_ = replace(model.digest_, lesson=lesson)
    return new


def _unlabelled(domain: Domain) -> Domain:
    return replace(domain, labels=np.full(len(domain.labels), np.nan))


def _lesson(model: Any) -> SourceFit | None:
    """If the last batch had labels: the model's predictions less those without any, learned on its stand-ins."""
    batches, intake = model.digest_.batches, model.intakes_[-1]
    if not (batches and batches[-1].n_labels):
        return model.digest_.lesson
    drawn = batches[-1].cells.draw()
    untaught = fit_target(model.source_fit_, _unlabelled(drawn), intake).predictor
    change = map_rows(model.row_map(), drawn.rows)[:, 0] - map_rows(untaught, drawn.rows)[:, 0]
    return fit_source(replace(drawn, labels=change), intake, scale=model.preprocess is not None)[0]


def _with_lesson(fit: TargetFit, carried: RowMap, model: Any, batch: Domain) -> TargetFit:
    predictor = chain(Double(), Summed((fit.predictor, carried), batch.rows.shape[1]))
    return replace(fit, predictor=predictor)
