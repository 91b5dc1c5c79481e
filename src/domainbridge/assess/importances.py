"""Which columns drive the predictions for the target: permutation importance, which needs no labels."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from domainbridge.assess.predictor import Predictor
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.selection import gather_rows, sample_indices

_ROWS, _TRIED, _LISTED = 200, 30, 10


@dataclass(frozen=True)
class Driver:
    name: str
    #: How far the outputs move when the column is shuffled. Shuffling whole rows moves them by 1.
    importance: float


def _association(rows: Array, outputs: Array) -> Array:
    """How closely each feature follows the outputs."""
    present = ~np.isnan(rows)
    centred = np.where(present, rows - np.nansum(rows, axis=0) / np.maximum(present.sum(axis=0), 1), 0)
    return np.linalg.norm(outputs.T @ centred, axis=0) / (np.linalg.norm(centred, axis=0) + 1e-30)


def driving_columns(predictor: Predictor) -> list[Driver]:
    """The most important first. Of many columns, those that follow the outputs best are tried; words are not."""
    task, intake = predictor.task, predictor.task.intakes[-1]
    if task.target.shape[1] > WIDE or sparse.issparse(task.target):
        return []
    indices = sample_indices(len(task.target_labels), _ROWS)
    order, kept = np.random.default_rng(0).permutation(len(indices)), slice(task.n_classes or 1)
    outputs = predictor.outputs(task.sides[1], indices)[:, kept]
    if not (whole := np.abs(outputs[order] - outputs).sum()):
        return []
    association = _association(gather_rows(task.target, indices), outputs)
    features = defaultdict(list)
    for feature, name in enumerate(intake.feature_columns):
        features[name].append(feature)
    categories = intake.plan.categories if intake.plan else {}  # Their codes have no order to follow.
    tried = sorted(features, key=lambda name: (name not in categories, -association[features[name]].max()))

    def importance(name: str) -> float:
        shuffled = predictor.shuffled(indices, order, name, np.array(features[name]))
        return float(np.abs(shuffled[:, kept] - outputs).sum() / whole)

    drivers = [Driver(name, importance(name)) for name in tried[: _TRIED + min(len(categories), _TRIED)]]
    return sorted((each for each in drivers if each.importance), key=lambda each: -each.importance)[:_LISTED]
