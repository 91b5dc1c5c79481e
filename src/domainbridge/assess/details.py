"""The costlier findings that only the report shows: pictures, rows worth a look, and driving columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.assess.importances import Driver, driving_columns
from domainbridge.assess.predictor import Predictor
from domainbridge.data.outcome import is_known
from domainbridge.data.task import SOURCE, TARGET, Domain
from domainbridge.digest.novelty import UNFAMILIAR
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.selection import gather_rows, sample_indices
from domainbridge.numerics.spectral import principal_axes

LISTED_ROWS = 15
_PICTURED_ROWS = 400


@dataclass(frozen=True)
class Pictures:
    """A sample of both domains on its two main axes, as given and as the model sees it."""

    before: Array | None
    after: Array
    #: Whether `after` is of the model's outputs, since it learns no representation.
    shows_scores: bool
    is_target: Array
    #: Each point's coded label: given for the source, predicted for the target.
    codes: Array


@dataclass(frozen=True)
class ListedRow:
    #: From 0.
    index: int
    #: As the outcome codes it.
    prediction: Any
    #: What it is listed for: its doubt, or its novelty.
    score: float
    #: For a row unlike the source, the column in which it differs most from the nearest source row.
    column: str | None = None


@dataclass(frozen=True)
class Details:
    pictures: Pictures
    drivers: list[Driver]
    least_certain: list[ListedRow]
    unusual: list[ListedRow]


def _plane(rows: Rows) -> Array:
    mean, axes = principal_axes(rows, 2)
    return np.pad(rows @ axes - mean @ axes, ((0, 0), (0, 2 - axes.shape[1])))


def _scores(predictor: Predictor, side: Domain, rows: Array) -> Array:
    """Predicted numbers, or centred log-probabilities without their size, as each side is calibrated apart."""
    outputs = predictor.outputs(side, rows)
    if not predictor.task.n_classes:
        return outputs[:, :1]
    scores = np.log(np.maximum(outputs, 1e-6))
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() or 1)


def _pictures(predictor: Predictor, predicted: Array) -> Pictures:
    task = predictor.task
    ours, theirs = (sample_indices(len(side.labels), _PICTURED_ROWS) for side in task.sides)
    sides = list(zip(task.sides, (ours, theirs), strict=True))
    before = None
    if task.shares_columns:
        scale = predictor.views.pooled_maps[SOURCE]
        before = _plane(stack_rows([scale(gather_rows(side.rows, rows)) for side, rows in sides]))
    features = [predictor.features(*side) for side in sides]
    shows_scores = features[0] is None
    return Pictures(
        before=before,
        after=_plane(stack_rows([_scores(predictor, *side) for side in sides] if shows_scores else features)),
        shows_scores=shows_scores,
        is_target=np.repeat([False, True], [len(ours), len(theirs)]),
        codes=np.concatenate([task.source_labels[ours], predicted[theirs]]),
    )


def _unusual(predictor: Predictor) -> list[tuple[int, str | None]]:
    """The most unfamiliar rows, each with the column in which it is furthest from its nearest source row."""
    task, views, novelty = predictor.task, predictor.views, predictor.novelty
    indices = np.argsort(-novelty, kind="stable")[: min(np.count_nonzero(novelty > UNFAMILIAR), LISTED_ROWS)]
    if not len(indices) or not task.shares_columns or sparse.issparse(views.aligned):
        return [(index, None) for index in indices]
    rows, source = (
        views.aligned_maps[TARGET](gather_rows(task.target, indices)),
        views.aligned[: views.n_source],
    )
    features = np.abs(rows - source[nearest_indices(rows, source)[:, 0]]).argmax(axis=1)
    return list(zip(indices, map(task.intakes[0].column_name, features), strict=True))


def find_details(predictor: Predictor, predicted: Array, doubt: Array) -> Details:
    task = predictor.task
    final = np.where(is_known(task.target_labels), task.target_labels, predicted)

    def listed(index: int, scores: Array, column: str | None = None) -> ListedRow:
        return ListedRow(int(task.positions(index)), final[index].item(), float(scores[index]), column)

    doubtful = task.unknown[np.argsort(-doubt[task.unknown], kind="stable")[:LISTED_ROWS]]
    return Details(
        _pictures(predictor, final),
        driving_columns(predictor),
        [listed(index, doubt) for index in doubtful],
        [listed(index, predictor.novelty, column) for index, column in _unusual(predictor)],
    )
