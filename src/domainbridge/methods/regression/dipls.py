"""Domain-invariant partial least squares."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import reduce
from operator import add
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.encode.preprocessing import Needs, own_share
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.regression.classic import ClassicRegressor
from domainbridge.methods.regression.intervals import fit_error_scale, recalibrated
from domainbridge.methods.regression.slope_bias import fit_line
from domainbridge.methods.rules import NON_NEGATIVE, one_of
from domainbridge.numerics.arrays import Array, host_product, to_numpy
from domainbridge.numerics.chunks import sum_rows
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap, chain
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.selection import deal_folds, sample_indices
from domainbridge.numerics.summaries import Moments, moments

_MOST_COMPONENTS, _JUDGED_ROWS, _FOLDS = 20, 1000, 5
_NEARLY = 1.2


@dataclass(frozen=True)
class Products:
    """``X'X``, ``X'y`` and ``y'y`` of centred rows and labels. `+` adds those of domains centred on their own."""

    gram: Array
    cross: Array
    energy: float

    @classmethod
    def of(cls, rows: Domain, own: Moments | None = None) -> Products:
        """`own` are the rows' moments, if they are at hand."""
        own, centred = own or moments(rows.rows), rows.labels - rows.labels.mean()
        cross = sum_rows(lambda chunk, labels: labels @ chunk, rows.rows, centred)
        return cls(own.scatter, cross, float(centred @ centred))

    def __add__(self, other: Products) -> Products:
        return Products(self.gram + other.gram, self.cross + other.cross, self.energy + other.energy)


def _deflated(gram: Array, weights: Array) -> Array:
    """The Gram matrix of rows from which their scores on `weights` have been regressed out."""
    along = gram @ weights
    size = along @ weights
    return gram - np.outer(along / size, along) if size > 1e-14 * np.trace(gram) > 0 else gram


def solve_dipls(
    labelled: Products, covariances: list[Array], count: int, alignment: float | str = 0, enough: float = 0
) -> Array:
    """The coefficients after each of up to `count` components, as columns. The source's covariance comes first.

    Each step needs only second moments, so the rows are read once. Without a target's, it is plain PLS.
    It stops when the labels' unexplained energy is down to `enough`.
    """
    cross, energy, total = labelled.cross, labelled.energy, np.trace(labelled.gram)
    path, (rotations, loadings) = [np.zeros(len(cross))], np.zeros((2, count, len(cross)))
    for step in range(count):
        if cross @ cross <= 1e-24 * total * labelled.energy or energy <= enough:
            break
        weights = cross / np.linalg.norm(cross)
        if len(covariances) > 1 and alignment != 0:
            weights = _invariant_weights(weights, energy, covariances, alignment)
            covariances = [_deflated(each, weights) for each in covariances]
        # The weights for the rows as given, whose Gram matrix then needs no deflating (Dayal and MacGregor, 1997).
        rotation = weights - (loadings @ weights) @ rotations
        along = labelled.gram @ rotation
        if (size := along @ rotation) <= 1e-14 * total * (rotation @ rotation):
            break
        slope, rotations[step], loadings[step] = cross @ weights / size, rotation, along / size
        path.append(path[-1] + slope * rotation)
        cross, energy = cross - slope * along, energy - slope**2 * size
    return np.column_stack(path[1:] or path)


def _invariant_weights(
    plain: Array, energy: float, covariances: list[Array], alignment: float | str
) -> Array:
    spectra = [np.linalg.eigh(covariances[0] - each) for each in covariances[1:]]
    values, vectors = (
        spectra[0] if len(spectra) == 1 else np.linalg.eigh(sum((V * abs(v)) @ V.T for v, V in spectra))
    )
    sizes, along = np.abs(values), plain @ vectors
    if isinstance(alignment, str):
        alignment = energy / (sizes @ along**2 or np.inf)
    weights = vectors @ (along / (1 + alignment / energy * sizes))
    return weights / np.linalg.norm(weights)


def _pls_errors(source: Domain, count: int) -> tuple[Array, Array]:
    """Some labels, and plain PLS's cross-validated predictions of them after each component."""
    sample = source.take(sample_indices(len(source.labels), _JUDGED_ROWS), gather=True)
    folds = deal_folds(np.zeros(len(sample.labels)), _FOLDS)
    rows, labels = sample.rows - sample.rows.mean(axis=0), sample.labels - sample.labels.mean()
    gram, held_out = rows.T @ rows, np.empty((len(folds), count))
    for fold in np.unique(folds):
        is_held = folds == fold
        held, n_seen = rows[is_held], len(folds) - is_held.sum()
        # The other rows' products are those of all, less the fold's.
        mean, level = -held.sum(axis=0) / n_seen, labels[~is_held].mean()
        goals = np.where(is_held, 0, labels - level)
        scatter = gram - held.T @ held - n_seen * np.outer(mean, mean)
        path = solve_dipls(Products(scatter, goals @ rows, float(goals @ goals)), [], count)
        path = path[:, np.minimum(np.arange(count), path.shape[1] - 1)]
        held_out[is_held] = (held - mean) @ path + level + sample.labels.mean()
    return sample.labels, held_out


@with_parameters
class DiPLS(ClassicRegressor):
    """Domain-invariant partial least squares (Nikzad-Langerodi et al., 2018 and 2020).

    For moving a calibration to another instrument, with no labels there and no samples measured on both. Each
    domain is centred on its own mean. Each component's weights w then minimise::

        |X - y w'|^2 + alignment * w' |Cs - Ct| w

    where the bars make the eigenvalues of the covariances' difference positive. It takes the mean label to be
    the same in both domains. Labelled target rows join X, and set their target's level.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" takes as many, up to 20, as fit the labels nearly as well as cross-validated PLS does.
    alignment : float or "auto"
        The paper's lambda; 0 is PLS. Use ``preprocess=None`` for its scale. "auto" is, for each component,
        ``y'y / (w' |Cs - Ct| w)`` at PLS's own weights, which depends on no unit.

    Attributes
    ----------
    n_components_ : int

    Examples
    --------
    >>> from domainbridge import DiPLS
    >>> X = [[row, row % 3] for row in range(40)]
    >>> model = DiPLS(2).fit(X, [2.0 * a for a, _ in X], X_target=[[a + 50, b] for a, b in X])
    >>> model.predict([[60, 1]]).round(-1).tolist()
    [20.0]
    """

    _needs = Needs()
    _rules: ClassVar = {"alignment": NON_NEGATIVE | one_of("auto")}
    _saved = ("n_components_",)

    n_components: int | str = "auto"
    _: KW_ONLY
    alignment: float | str = "auto"

    def _regress(self, task: Task) -> Solution:
        span = _row_span(task)
        task = task if span is IDENTITY else task.mapped(span)
        source, width = task.sides[0], task.source.shape[1]
        require_memory(8 * (8 + 2 * len(task.each)) * width**2, f"di-PLS on {width:,} columns")
        most = min(_MOST_COMPONENTS if self.n_components == "auto" else int(self.n_components), width)
        labels, held_out = _pls_errors(source, most)
        errors = np.square(held_out - labels[:, None]).mean(axis=0)
        best = int(errors.argmin()) if self.n_components == "auto" else most - 1
        of_source, targets = moments(source.rows), task.targets if task.has_target else ()
        of_targets = [moments(each.rows) for each in targets]
        taught = (each.take(each.known) for each in targets if len(each.known))
        covariances = [each.covariance for each in (of_source, *of_targets)]
        products = reduce(add, map(Products.of, taught), Products.of(source, of_source))
        enough = 0.0
        if self.n_components == "auto":
            plain = solve_dipls(products, [], best + 1)[:, -1]
            enough = max(_NEARLY * (products.energy - products.cross @ plain), 0)
        path = solve_dipls(products, covariances, most, self.alignment, enough)
        slopes, self.n_components_ = path[:, -1:], path.shape[1]
        scale, level = fit_error_scale(held_out[:, best], labels), source.labels.mean()
        folded = span.matrix @ slopes if isinstance(span, Linear) else slopes
        heads: dict[int, RowMap] = dict(
            task.per_domain(chain(Linear(folded, level - of_source.mean @ slopes), scale))
        )
        for target, own in zip(targets, of_targets, strict=True):
            trust = 1.0 if self.preprocess is None else own_share(own.count)
            offset, own_scale = level - (of_source.mean + trust * (own.mean - of_source.mean)) @ slopes, scale
            if len(target.known):
                known = target.take(target.known)
                predictions = host_product(known.rows, slopes)[:, 0] + offset
                _, bias, held_out = fit_line(predictions, known.labels, with_slope=False)
                # These rows helped to fit the slopes, so they can only show that the source's scale is too small.
                measured = recalibrated(scale, held_out, known.labels)
                offset, own_scale = offset + bias, max(scale, measured, key=lambda each: each.least)
            heads[target.id] = chain(Linear(folded, offset), own_scale)
        return Solution(heads)


def _row_span(task: Task) -> RowMap:
    """Coordinates in the span of all rows, if those are fewer than the columns. Nothing outside it counts."""
    if sum(len(each.labels) for each in task.each) >= task.source.shape[1]:
        return IDENTITY
    return Linear(np.linalg.qr(np.vstack([to_numpy(each.rows) for each in task.each]).T)[0])
