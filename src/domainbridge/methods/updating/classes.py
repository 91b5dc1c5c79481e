"""Updating the default classifier: its solver runs on stand-ins for the source and for earlier batches.

The model of the source, trees included, is the one that the real rows taught. What labels have taught since is
distilled into a student model, which takes its place.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import TARGET, Domain, Task
from domainbridge.digest.condensed import draw_together
from domainbridge.digest.novelty import Novelties
from domainbridge.digest.record import BATCH_ROWS, Digest
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.source_model import SourceFit
from domainbridge.methods.auto.units import unit_conversion
from domainbridge.methods.updating.distillation import distilled
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import IDENTITY, Chain, Rescale, RowMap, chain
from domainbridge.numerics.selection import sample_indices, sample_rows
from domainbridge.steps.combining import Summed

#: A batch with this many labels weighs twice as much as the source; and the most that it weighs.
_EVEN_LABELS, _MOST_WEIGHT = 20, 8.0
#: The weight of a batch without labels beside the source, and the most that it is changed for a class.
_GUESSED_WEIGHT, _MOST_PULL = 0.5, 3.0
#: The standard deviations of wrong answers that refute a student, and the labels that each remembered one stands for.
_SURPRISE, _MEMORY = 3.0, 2


def refitted(model: Any, task: Task) -> Any:
    codes = task.outcome.code(model.classes_)
    digest = replace(model.digest_, student=_student(model, task)).recoded(codes, task.n_classes)
    source, student = (
        each and replace(each, classes=codes[each.classes]) for each in (model.source_fit_, digest.student)
    )
    task = replace(task, sources=_stand_ins(digest, task.n_classes), numbered=model.numbered_)
    batch = task.targets[0].id
    new = clone(model).set_params(class_shares=None)
    new.outcome_, new.intakes_, new.numbered_ = task.outcome, task.intakes, task.numbered
    converted, conversion = _in_first_units(task, new._settings)
    head = chain(conversion, new._solve(converted, student or source).head[batch])
    new.source_fit_, new.source_accuracy_ = source, source.accuracy
    as_source = source.probabilities(task.n_classes)
    new.heads_ = {key: as_source for key in model.heads_ if key >= 0} | {batch: head}
    new.features_ = dict.fromkeys(new.heads_, IDENTITY)
    new.novelty_ = Novelties(task, new.features_)
    new.digest_ = replace(digest, student=student)
    return new


def _stand_ins(digest: Digest, n_classes: int) -> tuple[Domain, ...]:
    """The latest batch that had labels comes first, since drift is measured against the first."""
    batches = dict(enumerate(digest.batches, max(digest.sources) + 1))
    drawn = draw_together(digest.sources | {key: each.cells for key, each in batches.items() if each.cells})
    sources, later = drawn[: len(digest.sources)], drawn[len(digest.sources) :]
    total, taught = sum(len(each.labels) for each in sources), []
    for each in reversed(later):
        if n_labels := batches[each.id].n_labels:
            weight = min(1 + n_labels / _EVEN_LABELS, _MOST_WEIGHT) * total / len(each.labels)
            taught.append(replace(each, weights=np.full(len(each.labels), weight)))
    counts = np.sum([np.bincount(each.labels, each.weights, n_classes) for each in taught + sources], axis=0)
    guessed = (_pulled(each, counts / counts.sum(), total) for each in later if not batches[each.id].n_labels)
    return (*taught, *sources, *guessed)


def _pulled(guessed: Domain, shares: Array, total: int) -> Domain:
    """Guessed class shares would feed on themselves, so weights pull them toward the labelled `shares`."""
    own = np.bincount(guessed.labels)[guessed.labels] / len(guessed.labels)
    pulls = np.clip(shares[guessed.labels] / own, 1 / _MOST_PULL, _MOST_PULL)
    return replace(guessed, weights=_GUESSED_WEIGHT * pulls * total / len(pulls))


def _in_first_units(task: Task, settings: Settings) -> tuple[Task, RowMap]:
    """The task in the units of its first source, which the carried model knows, and the batch's map to them.

    Earlier batches go by way of the new one's units, so that they keep their places beside it.
    """
    (first, *others), (batch,) = task.sources, task.targets
    if not others or sparse.issparse(first.rows):
        return task, IDENTITY
    rows = to_numpy(sample_rows(batch.rows))

    def from_batch_to(domain: Domain) -> Chain:
        sample = SourceSample.of(replace(task, sources=(domain,)), settings)
        return chain(unit_conversion(sample, rows, settings.other_units))

    def converted(domain: Domain) -> Domain:
        steps: Any = from_batch_to(domain).steps
        return replace(
            domain, rows=to_first(domain.rows / steps[-1].factor + steps[-1].centre if steps else domain.rows)
        )

    to_first = from_batch_to(first)
    sources = (first, *map(converted, others))
    return replace(
        task, sources=sources, targets=(replace(batch, rows=map_rows(to_first, batch.rows)),)
    ), to_first


def _student(model: Any, task: Task) -> SourceFit | None:
    """An update leaves its student in the digest. After a fit with labels, it is learned now, on stand-ins."""
    digest = model.digest_
    if digest.student or not (digest.batches and (last := digest.batches[-1]).n_labels):
        return digest.student
    rows = last.cells.draw().rows if last.cells else sample_rows(task.target, BATCH_ROWS)
    return distilled(model, Domain(TARGET, rows, np.full(rows.shape[0], UNLABELLED)))


def steadied(model: Any, task: Task) -> RowMap:
    """Without drift, new labels get only their share of the say, unless the student gets too many of them wrong.

    Otherwise each batch's few labels would push the model about at random.
    """
    (batch,), digest = task.targets, model.digest_
    labelled = batch.take(batch.known[sample_indices(len(batch.known), BATCH_ROWS)], gather=True)
    student, head = digest.student.probabilities(task.n_classes), model.heads_[batch.id]
    chances = map_rows(student, labelled.rows)
    confidence = chances.max(axis=1)
    surplus = confidence.sum() - np.sum(chances.argmax(axis=1) == labelled.labels)
    is_refuted = surplus > _SURPRISE * np.sqrt(confidence @ (1 - confidence) + 0.5)
    if is_refuted or not np.isin(labelled.labels, digest.student.classes).all():
        return head
    gain = len(batch.known) / (len(batch.known) + _MEMORY * sum(each.n_labels for each in digest.batches))
    return Summed((chain(head, Rescale(gain)), chain(student, Rescale(1 - gain))), model._settings.landmarks)
