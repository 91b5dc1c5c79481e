"""What labels have taught the default classifier, in a model of bounded size.

A model that corrected the last one, and so on back, would grow with every batch. So a pupil learns its answers,
and is stacked with the source's model.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.data.outcome import UNLABELLED, is_known
from domainbridge.data.task import SOURCE, Domain, Task
from domainbridge.digest.condensed import draw_together
from domainbridge.digest.privacy import summarised_rows
from domainbridge.digest.record import BATCH_ROWS
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.source_model import SourceFit, fit_source, stack
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.cells import LEAST_ROWS, distinct_rows
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import Rescale, chain
from domainbridge.steps.columns import Standardise
from domainbridge.steps.combining import Summed


def distilled(model: Any, batch: Domain) -> SourceFit | None:
    """From a sample of rows like those that `model` is for, with any labels."""
    if distinct_rows(batch.rows).max() + 1 < LEAST_ROWS:  # A fit on so few would give them away.
        return model.digest_.lesson
    batch = batch.take(summarised_rows(batch.rows, batch.labels))
    taught = _joined([batch, *_more_rows(model, len(batch.labels))])
    answers = _drawn_labels(map_rows(model.row_map(), taught.rows))
    taught = replace(taught, labels=np.where(is_known(taught.labels), taught.labels, answers))
    task = Task((_with_every_class(taught, model),), (), model.outcome_, intakes=model.intakes_)
    sample = SourceSample.of(task.without_target(), model._settings)
    pupil, held_out = fit_source(sample, model._settings)
    anchor, part = model.source_fit_.of_classes(sample.classes), sample.pooled.take(held_out.rows)
    factors, bias = stack([anchor.logits(part.rows), held_out.logits], part.labels, np.ones(len(part.labels)))
    members = [
        chain(fit.logits, Rescale(float(factor)))
        for fit, factor in zip((anchor, pupil), factors, strict=True)
    ]
    logits = chain(Summed(tuple(members), model._settings.landmarks), Standardise(-bias, np.ones(len(bias))))
    return replace(pupil, logits=logits)


def _more_rows(model: Any, count: int) -> list[Domain]:
    """Unlabelled stand-ins for the last batch, which fill a small one up."""
    if not (cells := model.digest_.batches[-1].cells):
        return []
    drawn = (cells.draw(seed=seed + 1) for seed in range((BATCH_ROWS - count) // cells.sizes.sum()))
    return [replace(each, labels=np.full(len(each.labels), UNLABELLED)) for each in drawn]


def _with_every_class(taught: Domain, model: Any) -> Domain:
    """Stand-ins keep alive the classes that a batch happens to lack."""
    digest, parts = model.digest_, [taught]
    known = [
        *digest.sources.values(),
        *(each.cells for each in digest.batches if each.n_labels and each.cells),
    ]
    for earlier in draw_together(dict(enumerate(known))):
        for label in np.setdiff1d(earlier.labels, np.concatenate([each.labels for each in parts])):
            parts.append(earlier.take(np.flatnonzero(earlier.labels == label)[:LEAST_ROWS]))
    return _joined(parts)


def _joined(parts: list[Domain]) -> Domain:
    stored = sparse.csr_array if sparse.issparse(parts[0].rows) else to_numpy
    rows = stack_rows([stored(each.rows) for each in parts])
    return Domain(SOURCE, rows, np.concatenate([each.labels for each in parts]))


def _drawn_labels(probabilities: Array) -> Array:
    """A class for each row, drawn by its probabilities. The likeliest class would lose all doubt."""
    chances = np.random.default_rng(0).random((len(probabilities), 1))
    return (probabilities.cumsum(axis=1)[:, :-1] < chances).sum(axis=1)
