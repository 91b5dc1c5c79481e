"""What labels have taught the default classifier, in a model of bounded size.

A model that corrected the last one, and so on back, would grow with every batch. So a student learns its answers,
and is stacked with the source's model.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.data.outcome import UNLABELLED, is_known
from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.digest.privacy import summarised_rows
from domainbridge.digest.record import BATCH_ROWS
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.shares import brier_skill
from domainbridge.methods.auto.source_model import SourceFit, fit_source
from domainbridge.methods.auto.stacking import stack
from domainbridge.numerics.arrays import Array, indicators, softmax, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import Rescale, chain
from domainbridge.steps.columns import Standardise
from domainbridge.steps.combining import Summed

#: The power of the probabilities that the student learns, and the labels drawn for each row of the stack.
_POWER, _DRAWS = 3, 8


def distilled(model: Any, batch: Domain) -> SourceFit | None:
    """From a sample of rows like those that `model` is for, with any labels."""
    if distinct_rows(batch.rows).max() + 1 < LEAST_ROWS:  # A fit on so few would give them away.
        return model.digest_.student
    batch = batch.take(summarised_rows(batch.rows, batch.labels))
    taught = _joined([batch, *_more_rows(model, len(batch.labels))])
    # Sharpened, the answers bring the student less noise. The stack then gives the doubt back.
    chances, given = map_rows(model.row_map(), taught.rows), taught.labels
    taught = replace(taught, labels=np.where(is_known(given), given, _drawn_labels(chances**_POWER)))
    task = Task((_with_every_class(taught, model),), (), model.outcome_, intakes=model.intakes_)
    sample = SourceSample.of(task.without_target(), model._settings)
    student, held_out = fit_source(sample, model._settings)
    anchor, part = model.source_fit_.of_classes(sample.classes), sample.pooled.take(held_out.rows)
    places = np.repeat(np.arange(len(part.labels)), _DRAWS)
    origins = sample.origins[held_out.rows][places]
    is_guess = np.isin(origins, np.flatnonzero(~is_known(given)))
    labels = part.labels[places]
    labels[is_guess] = _drawn_labels(chances[origins[is_guess]][:, sample.classes])
    each = [anchor.logits(part.rows)[places], held_out.logits[places]]
    factors, bias = stack(each, labels, np.ones(len(labels)))
    stacked = softmax(np.tensordot(factors, each, 1) + bias)
    shares = stacked.mean(axis=0)
    skill = brier_skill(np.square(stacked - indicators(labels, len(shares))).sum(axis=1).mean(), shares)
    members = [
        chain(fit.logits, Rescale(float(factor)))
        for fit, factor in zip((anchor, student), factors, strict=True)
    ]
    logits = chain(Summed(tuple(members), model._settings.landmarks), Standardise(-bias, np.ones(len(bias))))
    return replace(
        student,
        logits=logits,
        shares=shares,
        skill=skill,
        ridge_skill=student.ridge_skill + skill - student.skill,
    )


def _more_rows(model: Any, count: int) -> list[Domain]:
    """Unlabelled stand-ins for the last batch, which fill a small one up."""
    if not (cells := model.digest_.batches[-1].cells):
        return []
    drawn = (cells.draw(seed=seed + 1) for seed in range((BATCH_ROWS - count) // cells.sizes.sum()))
    return [replace(each, labels=np.full(len(each.labels), UNLABELLED)) for each in drawn]


def _with_every_class(taught: Domain, model: Any) -> Domain:
    """Stand-ins keep alive the classes that a batch happens to lack."""
    parts = [taught]
    for earlier in model.digest_.labelled_stand_ins():
        for label in np.setdiff1d(earlier.labels, np.concatenate([each.labels for each in parts])):
            parts.append(earlier.take(np.flatnonzero(earlier.labels == label)[:LEAST_ROWS]))
    return _joined(parts)


def _joined(parts: list[Domain]) -> Domain:
    stored = sparse.csr_array if sparse.issparse(parts[0].rows) else to_numpy
    rows = stack_rows([stored(each.rows) for each in parts])
    return Domain(SOURCE, rows, np.concatenate([each.labels for each in parts]))


def _drawn_labels(probabilities: Array) -> Array:
    """A class for each row, drawn by its probabilities. The likeliest class would lose all doubt."""
    chances = np.random.default_rng(0).random((len(probabilities), 1)) * probabilities.sum(
        axis=1, keepdims=True
    )
    return (probabilities.cumsum(axis=1)[:, :-1] < chances).sum(axis=1)
