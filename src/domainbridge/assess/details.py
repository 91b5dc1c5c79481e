"""The costlier findings that only the report shows: pictures, and rows worth a look."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from domainbridge.assess.predictions import (
    Predictions,
    outputs,
)
from domainbridge.assess.sample import Reader, Sample, shares_columns
from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.methods.base import DomainAdapter
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import RowMap, UnitRows, chain
from domainbridge.numerics.neighbours import distances_to_others, squared_distances
from domainbridge.numerics.selection import EXACT_ROWS, sample_indices, stratified_indices
from domainbridge.numerics.spectral import principal_axes

LISTED_ROWS = 15
_PICTURED_ROWS = 400
_SEARCHED_ROWS, _BATCH_ROWS = 100_000, 10_000


@dataclass(frozen=True)
class Pictures:
    """A sample of both domains on its two main axes, as given and as the model's classifier sees it."""

    before: Array | None
    after: Array
    #: Whether `after` is of class scores, for a model that learns no representation.
    shows_scores: bool
    is_target: Array
    #: The class number of each point: given for the source, predicted for the target.
    codes: Array


@dataclass(frozen=True)
class ListedRow:
    #: From 0.
    index: int
    prediction: int
    confidence: float
    #: For a row unlike the source: its distance to the nearest source row over the usual one.
    distance: float | None = None
    #: The column in which it differs most from that row.
    column: str | None = None


@dataclass(frozen=True)
class Details:
    pictures: Pictures
    least_certain: list[ListedRow]
    unusual: list[ListedRow]
    #: How many of the `n_searched` target rows are unlike the source.
    n_unusual: int
    n_searched: int


def _plane(rows: Rows) -> Array:
    mean, axes = principal_axes(rows, 2)
    return np.pad(rows @ axes - mean @ axes, ((0, 0), (0, 2 - axes.shape[1])))


def _class_scores(task: Task, model: DomainAdapter, side: Domain, rows: Array) -> Array:
    """Centred log-probabilities. Each side is calibrated apart, so their overall size is taken out."""
    scores = np.log(np.maximum(outputs(task, model, side, rows), 1e-30))
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() or 1)


def _pictures(task: Task, model: DomainAdapter, read: Reader, sample: Sample, predicted: Array) -> Pictures:
    ours = stratified_indices(task.source_labels, _PICTURED_ROWS)
    theirs = sample_indices(len(predicted), _PICTURED_ROWS)
    sides = (task.sides[0], ours), (task.sides[1], theirs)
    before = None
    if shares_columns(task):
        before = _plane(stack_rows([sample.one_scale[SOURCE](read(*side)) for side in sides]))
    has_features = hasattr(model, "transform")
    seen = [
        outputs(task, model, *side, head=False) if has_features else _class_scores(task, model, *side)
        for side in sides
    ]
    return Pictures(
        before=before,
        after=_plane(stack_rows(seen)),
        shows_scores=not has_features,
        is_target=np.repeat([False, True], [len(ours), len(theirs)]),
        codes=np.concatenate([task.source_labels[ours], predicted[theirs]]),
    )


class _Gallery:
    """Source rows to measure a target row against, both as it is and with the overall shift undone."""

    def __init__(self, rows: Rows, scales: dict[int, RowMap]) -> None:
        if not sparse.issparse(scales[SOURCE](rows[:1])):  # Unit rows would hide a wild value.
            scales = {
                key: chain(*(step for step in chain(steps).steps if not isinstance(step, UnitRows)))
                for key, steps in scales.items()
            }
        self._rows, self._scales = scales[SOURCE](rows), scales
        _, distances = distances_to_others(self._rows, 1000)
        nearest = np.sqrt(np.maximum(distances.min(axis=1), 0))
        # Rows have a length near 1, and the floors keep a source of repeated rows from making everything unusual.
        self.usual = max(float(nearest.mean()), 0.05)
        self.limit = max(1.1 * float(np.quantile(nearest, 0.995)), 0.25)

    def distances(self, rows: Rows) -> Array:
        def nearest(chunk: Rows) -> Array:
            each = [
                squared_distances(scale(chunk), self._rows).min(axis=1) for scale in self._scales.values()
            ]
            return np.minimum(*each)

        return np.sqrt(np.maximum(map_rows(nearest, rows, width=self._rows.shape[0]), 0))

    def odd_feature(self, row: Rows) -> int | None:
        scaled = self._scales[TARGET](row)
        if sparse.issparse(scaled):
            return None
        return int(np.abs(scaled - self._rows[squared_distances(scaled, self._rows).argmin()]).argmax())


def find_details(
    task: Task, model: DomainAdapter, read: Reader, sample: Sample, predictions: Predictions
) -> Details:
    def listed(index: int, distance: float | None = None, column: str | None = None) -> ListedRow:
        code = task.target_labels[index] if task.target_labels[index] >= 0 else predictions.codes[index]
        return ListedRow(
            int(task.positions(index)), int(code), float(predictions.confidence[index]), distance, column
        )

    gallery = _Gallery(
        read(task.sides[0], stratified_indices(task.source_labels, EXACT_ROWS // 2)), sample.own_scales
    )
    searched = sample_indices(len(task.target_labels), _SEARCHED_ROWS)
    batches = np.array_split(searched, -(-len(searched) // _BATCH_ROWS))
    distances = np.concatenate([gallery.distances(read(task.sides[1], batch)) for batch in batches])
    n_unusual = int((distances > gallery.limit).sum())
    furthest = np.argsort(-distances, kind="stable")[: min(n_unusual, LISTED_ROWS)]
    unusual = []
    if n_unusual:
        rows = read(task.sides[1], searched[furthest])
        for at, place in enumerate(furthest):
            feature = gallery.odd_feature(rows[at : at + 1]) if shares_columns(task) else None
            column = None if feature is None else task.intakes[0].column_name(feature)
            unusual.append(listed(searched[place], float(distances[place] / gallery.usual), column))
    doubtful = task.unknown[np.argsort(predictions.confidence[task.unknown], kind="stable")[:LISTED_ROWS]]
    pictures = _pictures(task, model, read, sample, predictions.codes)
    return Details(pictures, [listed(index) for index in doubtful], unusual, n_unusual, len(searched))
