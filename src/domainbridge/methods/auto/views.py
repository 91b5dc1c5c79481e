"""Views: several scalings of the same rows, each cut to a few columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from domainbridge.data.task import Domain
from domainbridge.encode.preprocessing import own_share
from domainbridge.encode.statistics import column_statistics, filled_counts, inverse_document_frequency
from domainbridge.methods.auto.encoding import Encoding, Spread
from domainbridge.methods.auto.learner import Lesson
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.numerics.arrays import (
    Array,
    host_product,
    indicators,
    like,
    to_numpy,
    unit_rows,
)
from domainbridge.numerics.chunks import map_rows, stack_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, UnitRows, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.numerics.range_finder import leading_span
from domainbridge.numerics.ridge import conjugate_gradients
from domainbridge.numerics.selection import deal_folds
from domainbridge.steps.columns import SignedRoot, Standardise, WeighColumns
from domainbridge.steps.combining import Sphere

_VALUES: dict[str, RowMap] = {"raw": IDENTITY, "root": SignedRoot(), "shape": chain(SignedRoot(), UnitRows())}
_FOLDS = 3

Weights = Mapping[int, Array]


@dataclass
class ViewMaker:
    """Fits views of one sample."""

    read: Encoding
    lesson: Lesson
    settings: Settings
    #: Source rows beyond the sample, for the model that has a weight for every word.
    spare: tuple[Domain, ...] = ()
    #: Views of words differ in few ways, and share their projections.
    _topics: dict[tuple[bool, bool], Encoding] = field(default_factory=dict)

    @property
    def is_text(self) -> bool:
        return sparse.issparse(self.read.target)

    def applies(self, view: View) -> bool:
        """Whether the view differs from the others on these rows."""
        if view.model == "wide":
            return self.read.target.shape[1] > self.settings.width
        return view.model != "plain" or not self.is_text

    def fit(self, view: View, weights: Weights) -> Encoding:
        """`weights` give each source the class shares that the target is thought to have.

        Domains are compared under them, so that a change of shares is not mistaken for a change of scale.
        """
        if view.model == "wide":
            full = self._words(view, weights) if self.is_text else self._columns(view, weights)
            return _cross_fitted(full.then(UnitRows()), self.lesson, self.spare if self.is_text else ())
        narrow = self._topics_of(view, weights) if self.is_text else self._cut(self._columns(view, weights))
        if view.model == "plain":
            return narrow
        typical = np.sqrt(mean_squared_length(narrow.stacked) / narrow.target.shape[1])
        return narrow.then(Sphere(2 * float(typical) or 1.0))

    def _cut(self, encoding: Encoding) -> Encoding:
        if encoding.target.shape[1] <= self.settings.width and not self.is_text:
            return encoding
        rows = encoding.stacked if self.is_text else unit_rows(encoding.stacked)
        return encoding.then(Linear(leading_span(rows, self.settings.width, self.settings.seed)))

    def _columns(self, view: View, weights: Weights) -> Encoding:
        values = self.read.then(_VALUES[view.values])
        pooled = column_statistics(values.stacked, IDENTITY)
        # Rounding alone makes a constant column of unit rows vary.
        varies = pooled.variance > (5e-7 * pooled.mean * (view.values == "shape")) ** 2
        spread = np.sqrt(np.where(varies, pooled.variance, 0))
        factor = varies / np.where(varies, spread if view.scaled else spread.max(), 1)
        encoding = values.then(Standardise(pooled.mean, factor)).single()
        if not view.aligned and not view.stable:
            return encoding
        return _adjusted(encoding, weights, aligned=view.aligned, scaled=view.scaled, stable=view.stable)

    def _words(self, view: View, weights: Weights) -> Encoding:
        rows = self.read.stacked
        factors = inverse_document_frequency(filled_counts(rows), rows.shape[0]) ** view.scaled
        first = SignedRoot() if self.settings.takes_roots else IDENTITY
        words = self.read.then(chain(first, WeighColumns(factors), UnitRows())).single()
        if not view.stable:
            return words
        return words.then(WeighColumns(np.sqrt(Spread.of(words, weights).stability(of_means=True))))

    def _topics_of(self, view: View, weights: Weights) -> Encoding:
        key = view.scaled, view.stable
        if key not in self._topics:
            self._topics[key] = self._cut(self._words(view, weights))
        topics = self._topics[key]
        if view.aligned:
            return _adjusted(topics, weights, aligned=True, scaled=False, stable=False)
        centre = topics.stacked.mean(axis=0)
        return topics.then(Standardise(centre, np.ones_like(centre)))


def _adjusted(encoding: Encoding, weights: Weights, *, aligned: bool, scaled: bool, stable: bool) -> Encoding:
    spread = Spread.of(encoding, weights)
    factor = spread.stability(of_means=not aligned) ** stable
    if not aligned:
        return encoding.then(Standardise(np.zeros_like(factor), factor))
    centres, source = spread.means.copy(), spread.means[:-1].mean(axis=0)
    centres[-1] = source + own_share(encoding.target.shape[0]) * (centres[-1] - source)
    factors = factor / np.sqrt(0.9 * spread.variances + 0.1 * spread.variances.mean(axis=0) + 1e-6) ** scaled
    return encoding.then({key: Standardise(centres[i], factors[i]) for i, key in enumerate(encoding.rows)})


def _cross_fitted(encoding: Encoding, lesson: Lesson, spare: tuple[Domain, ...]) -> Encoding:
    """The scores of a ridge model on every column, for what the leading axes miss.

    A source row gets the scores of a fold that has not seen it, and any other row the folds' mean.
    """
    rows, goals, weights = encoding.source, lesson.source, lesson.source_weights
    folds, count = deal_folds(goals.argmax(axis=1), _FOLDS, seed=None), goals.shape[1]
    seen = np.repeat(folds[:, None] != np.arange(_FOLDS), count, axis=1) * weights[:, None]
    sources = [key for key in encoding.rows if key >= 0]
    ends = np.cumsum([encoding.rows[key].shape[0] for key in sources])[:-1]
    for more in spare:
        # Each spare row weighs what the sampled rows of its source and class do.
        own, weight = (np.split(each, ends)[sources.index(more.id)] for each in (lesson.source, weights))
        by_class = weight @ own / np.maximum(own.sum(axis=0), 1)
        rows = stack_rows([rows, map_rows(encoding.maps[more.id], more.rows).astype(np.float32)])
        goals = np.vstack([goals, indicators(more.labels, count)])
        seen = np.vstack([seen, np.repeat(by_class[more.labels, None], _FOLDS * count, axis=1)])
    moment, mask = host_product(rows.T, seen * np.tile(goals - lesson.source_mean, _FOLDS)), like(seen, rows)
    matrices = conjugate_gradients(
        lambda W: to_numpy(rows.T @ (mask * Linear(W)(rows))) + W, moment, tol=1e-2, max_iter=12
    )
    held_out = host_product(encoding.source, matrices).reshape(-1, _FOLDS, count)[
        np.arange(len(folds)), folds
    ]
    scored = encoding.then(Linear(matrices.reshape(-1, _FOLDS, count).mean(axis=1)))
    parts = (like(part, rows) for part in np.split(held_out, ends))
    return Encoding(scored.maps, scored.rows | dict(zip(sources, parts, strict=True)))
