"""Row maps that look up the nearest of some stored points."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, like, namespace, softmax
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.neighbours import squared_distances
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, stratified_indices


@saveable("nearest_scores", "gallery", "bounds")
class NearestScores:
    """Minus the squared distance to the nearest gallery row of each class."""

    gallery: Rows
    #: Class ``c`` has the gallery rows from ``bounds[c]`` to ``bounds[c + 1]``.
    bounds: Array

    holds: ClassVar = ("scaled or projected training rows",)

    @classmethod
    def of(cls, rows: Rows, labels: Array, n_classes: int, keep: Array | None = None) -> NearestScores:
        """A gallery of every row, or of a stratified sample and the rows numbered in `keep`."""
        chosen = stratified_indices(labels, EXACT_ROWS)
        if keep is not None:
            chosen = np.union1d(chosen, keep[stratified_indices(labels[keep], EXACT_ROWS)])
        gallery, labels = gather_rows(rows, chosen), labels[chosen]
        # Of identical rows the first one counts; otherwise the lowest class would win every tie.
        marks = (gallery * np.random.default_rng(0).random(gallery.shape[1])).sum(axis=1)
        first = np.sort(np.unique(marks, return_index=True)[1])
        order = first[np.argsort(labels[first], kind="stable")]
        return cls(gallery[order], np.searchsorted(labels[order], np.arange(n_classes + 1)))

    def __call__(self, rows: Rows) -> Rows:
        return map_rows(
            lambda chunk: self.by_class(squared_distances(chunk, self.gallery)),
            rows,
            width=self.gallery.shape[0],
        )

    def by_class(self, distances: Any) -> Any:
        xp = namespace(distances)
        absent = xp.full_like(distances[:, 0], xp.inf)
        nearest = [
            xp.min(distances[:, start:stop], axis=1) if stop > start else absent
            for start, stop in pairwise(self.bounds.tolist())
        ]
        return -xp.stack(nearest, axis=1)


@saveable("prototype_scores", "means", "centres")
class PrototypeScores:
    """For each class, the log of its larger probability by distance to class means or to cluster centres."""

    means: Array
    centres: Array

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)
        by_means, by_centres = (
            softmax(-xp.sqrt(xp.abs(squared_distances(rows, points))))
            for points in (self.means, self.centres)
        )
        return xp.log(xp.maximum(by_means, by_centres) + 1e-30)


@saveable("displace", "anchors", "moves")
class Displace:
    """Move each row as the nearest of the `anchors` was moved."""

    anchors: Array
    moves: Array

    holds: ClassVar = ("scaled or projected training rows",)

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)

        def nearest(chunk: Rows) -> Any:
            return xp.argmin(squared_distances(chunk, self.anchors), axis=1)

        return rows + xp.take(
            like(self.moves, rows), map_rows(nearest, rows, width=len(self.anchors)), axis=0
        )
