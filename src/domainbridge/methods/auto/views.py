"""Views: several scalings of the same rows, each cut to its leading axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
from scipy import sparse

from domainbridge.encode.statistics import filled_counts, inverse_document_frequency
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.settings import Settings, View
from domainbridge.numerics.arrays import Array, scale_rows, squared_lengths
from domainbridge.numerics.maps import Linear, UnitRows, chain
from domainbridge.numerics.moments import mean_squared_length, weighted_mean
from domainbridge.numerics.range_finder import leading_span
from domainbridge.steps.columns import SignedRoot, Standardise, WeighColumns
from domainbridge.steps.combining import Sphere

#: A weight for each row of each domain.
Weights = Mapping[int, Array]


@dataclass
class ViewMaker:
    """Fits views of one sample. What several views begin with is computed once, so all must get the same weights."""

    numbers: Encoding
    settings: Settings
    _made: dict[object, Encoding] = field(default_factory=dict)
    _locks: dict[object, Lock] = field(default_factory=dict)

    def _once(self, key: object, make: Callable[[], Encoding]) -> Encoding:
        """Views are fitted side by side, and the model must not depend on which comes first."""
        with self._locks.setdefault(key, Lock()):
            if key not in self._made:
                self._made[key] = make()
        return self._made[key]

    @property
    def is_text(self) -> bool:
        return sparse.issparse(self.numbers.target)

    def fit(self, view: View, weights: Weights) -> Encoding:
        """Rows on a sphere. `weights` give each source the class shares that the target is thought to have.

        Domains are compared under them, so that a change of shares is not mistaken for a change of scale.
        """
        if self.is_text:
            narrow = self._topics(view, weights)
        else:
            narrow = self._cut(self._adjusted(self.scaled(view), view, weights))
        typical = np.sqrt(mean_squared_length(narrow.stacked) / narrow.target.shape[1])
        return narrow.then(Sphere(2 * float(typical) or 1.0))

    def scaled(self, view: View) -> Encoding:
        """Every column, scaled alike in all domains: z-scores, or tf-idf at length one."""
        values = "root" if self.is_text and self.settings.views[0].values != "raw" else view.values
        scale = _tf_idf if self.is_text else _standardised
        return self._once((values, view.scaled), lambda: scale(self._values(values), view.scaled))

    def _values(self, kind: str) -> Encoding:
        if kind == "raw":
            return self.numbers
        roots = self._once("root", lambda: self.numbers.then(SignedRoot()))
        return roots if kind == "root" else self._once(kind, lambda: roots.then(UnitRows()))

    def _cut(self, encoding: Encoding) -> Encoding:
        # With nearly as many axes as rows, the axes would be the rows.
        count = min(self.settings.axes, max(encoding.stacked.shape[0] // 4, 2))
        if encoding.target.shape[1] <= self.settings.axes and not self.is_text:
            return encoding
        # Long rows are shortened. Short ones are not stretched, or a row near the mean would become an axis.
        rows, lengths = encoding.stacked, np.sqrt(squared_lengths(encoding.stacked))
        rows = rows if self.is_text else scale_rows(rows, 1 / np.maximum(lengths, np.median(lengths) + 1e-12))
        return encoding.then(Linear(leading_span(rows, count, self.settings.seed)))

    def _topics(self, view: View, weights: Weights) -> Encoding:
        def cut() -> Encoding:
            words = self.scaled(view)
            if view.stable:
                stability = _Spread.of(words, weights).stability(
                    self.settings.halving_distance, of_means=True
                )
                words = words.then(WeighColumns(np.sqrt(stability)))
            return self._cut(words)

        topics = self._once(("topics", view.scaled, view.stable), cut)
        means = {
            key: weighted_mean(rows, weights[key]) if view.aligned else topics.stacked.mean(axis=0)
            for key, rows in topics.rows.items()
        }
        return topics.then({key: Standardise(mean, np.ones_like(mean)) for key, mean in means.items()})

    def _adjusted(self, encoding: Encoding, view: View, weights: Weights) -> Encoding:
        if not view.aligned and not view.stable:
            return encoding
        spread = _Spread.of(encoding, weights)
        factor = spread.stability(self.settings.halving_distance, of_means=not view.aligned) ** view.stable
        if not view.aligned:
            return encoding.then(Standardise(np.zeros_like(factor), factor))
        variances = 0.9 * spread.variances + 0.1 * spread.variances.mean(axis=0) + 1e-6
        factors = factor / np.sqrt(variances) ** view.scaled
        return encoding.then(
            {key: Standardise(spread.means[at], factors[at]) for at, key in enumerate(encoding.rows)}
        )


def _standardised(values: Encoding, scaled: bool) -> Encoding:
    pooled = values.statistics()
    # Rounding alone makes a constant column of unit rows vary.
    varies = pooled.variance > (4 * np.finfo(values.target.dtype).eps * pooled.mean) ** 2
    spread = np.sqrt(np.where(varies, pooled.variance, 0))
    return values.single(
        Standardise(pooled.mean, varies / np.where(varies, spread if scaled else spread.max(), 1))
    )


def _tf_idf(values: Encoding, scaled: bool) -> Encoding:
    idf = inverse_document_frequency(filled_counts(values.stacked), values.stacked.shape[0])
    return values.single(chain(WeighColumns(idf**scaled), UnitRows()))


@dataclass(frozen=True)
class _Spread:
    """Column means and variances, a line for each domain and the target last."""

    means: Array
    variances: Array
    #: The columns that vary in a source.
    taught: Array

    @classmethod
    def of(cls, encoding: Encoding, weights: Weights) -> _Spread:
        means = np.array([weighted_mean(rows, weights[key]) for key, rows in encoding.rows.items()])
        squares = np.array([weighted_mean(rows * rows, weights[key]) for key, rows in encoding.rows.items()])
        variances, counts = np.maximum(squares - means**2, 0), np.array([len(w) for w in weights.values()])
        # A domain's variances lean on all domains' as if those were three more of its rows.
        blended = variances + 3 / (counts[:, None] + 3) * (np.average(variances, 0, counts) - variances)
        return cls(means, blended, (variances > 1e-4 * squares)[:-1].max(axis=0))

    def stability(self, halving_distance: float, *, of_means: bool) -> Array:
        """A weight for each column that falls with the Bhattacharyya distance between its two distributions.

        A column that only the target uses, such as a new word, cannot mislead and keeps its weight.
        """
        target = self.variances[-1] + 1e-12
        source = np.where(self.taught, self.variances[:-1].mean(axis=0) + 1e-12, target)
        gaps = (self.means[:-1].mean(axis=0) - self.means[-1]) * of_means
        total = source + target
        distances = np.log(total / (2 * np.sqrt(source * target))) / 2 + gaps**2 / (4 * total)
        least = distances[self.taught].min() if self.taught.any() else 0
        return 1 / (1 + ((distances - least).clip(0) / halving_distance) ** 2)
