"""A quick classifier that owes nothing to the model being judged.

It is kernel ridge regression on a sample, in two views of the data. In this form each labelled row's
score from a fit without that row comes free, which gives cross-validated accuracy and calibration.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.assess.sample import Sample
from domainbridge.encode.preprocessing import own_share
from domainbridge.methods.auto.translation import is_translated
from domainbridge.numerics.arrays import Array, Rows, indicators, softmax, squared_lengths, to_numpy
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.chunks import NARROW
from domainbridge.numerics.selection import sample_indices
from domainbridge.numerics.spectral import inverse_root

_RIDGE = 2e-3  # times the kernel's trace
_MOST_WEIGHT = 5.0
_ROUNDS = 4
_ROWS_TO_TELL_APART = 200


def inner_products(rows: Rows) -> Array:
    return to_numpy(rows @ rows.T)


def centred(gram: Array, split: int | None = None) -> Array:
    """Inner products about the mean row or, given `split`, about the mean of each row's own side."""
    count = len(gram)
    means = np.full((count, 2), 1 / count, gram.dtype)
    side = (np.arange(count) >= (split or count)).astype(np.intp)
    for at in np.unique(side) if split else ():
        own = side == at
        means[:, at] += own_share(own.sum()) * (own / own.sum() - means[:, at])
    along = gram @ means
    along -= (means.T @ along)[side] / 2
    members = np.eye(2, dtype=gram.dtype)[side]
    result = np.hstack([along, members]) @ -np.hstack([members, along]).T
    result += gram
    return result


def _normalised(gram: Array, unit_rows: bool) -> Array:
    """Scale in place to a mean squared length of one, and each row to it if `unit_rows`."""
    lengths = np.maximum(gram.diagonal(), 0)
    scales = 1 / np.sqrt((lengths if unit_rows else lengths.mean(keepdims=True)) + 1e-6)
    gram *= scales
    gram *= scales[:, None]
    return gram


def _kernel(gram: Array) -> Array:
    """A Gaussian kernel for curved boundaries, a linear one to reach past the sample, and a constant."""
    lengths = np.maximum(gram.diagonal(), 0)
    sharpness = 2 / max(2 * float(np.median(lengths)), 0.05)
    kernel = gram * (2 * sharpness)
    kernel -= sharpness * lengths[:, None]
    kernel -= sharpness * lengths
    np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
    kernel += 0.5 * gram
    kernel += 1
    return kernel


class LeaveOneOut:
    """Kernel ridge regression, factored once for any goals."""

    def __init__(self, kernel: Array, weights: Array | float = 1.0) -> None:
        system = kernel.copy()
        system[np.diag_indices_from(system)] += _RIDGE * max(len(kernel), 250) / weights
        self._root = inverse_root(system)
        self._diagonal = squared_lengths(self._root)[:, None]

    def __call__(self, goals: Array) -> tuple[Array, Array]:
        """The coefficients, and each row's scores from a fit without it."""
        coefficients = self._root @ (self._root.T @ goals)
        return coefficients, goals - coefficients / self._diagonal


def aligned_products(sample: Sample, pooled: Array | None = None) -> Array:
    """Inner products of the sample's rows, with each side centred and scaled on its own."""
    gram = inner_products(sample.scaled(sample.own_scales)) if pooled is None else pooled
    return _normalised(centred(gram, sample.n_source), sample.source.shape[1] > NARROW)


class SecondOpinion:
    """What the sample says about the source, the shift and any predictions for its unlabelled rows.

    Attributes
    ----------
    source_scores : of each class, for each source row, from a fit without that row.
    probabilities : of each class, for the unlabelled rows, after a few rounds of learning from them too.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        n_source, n_labelled = sample.n_source, len(sample.labels)
        rows = sample.scaled(sample.one_scale)
        products = inner_products(rows)
        # Word counts are not scaled by domain, so their two views differ only in how they are centred.
        aligned = _kernel(aligned_products(sample, products if sparse.issparse(rows) else None))
        self._pooled = _kernel(_normalised(centred(products), sample.source.shape[1] > NARROW))
        weights = np.ones(rows.shape[0], np.float32)
        weights[n_source:n_labelled] = np.clip(n_source / max(n_labelled - n_source, 1), 1, _MOST_WEIGHT)
        self._goals, kernels = indicators(sample.labels, sample.n_classes), (self._pooled, aligned)
        scores = np.array(
            [self._log_odds(kernel[:, :n_labelled], weights[:n_labelled]) for kernel in kernels]
        )
        self.source_scores, (pooled, own) = scores.mean(axis=0)[:n_source], scores[:, n_source:]
        # An offset along the classes makes the pooled view sure of one class, and wrong.
        if is_translated(scores[1, :n_source], sample.source_labels, own, pooled.mean(axis=0)):
            scores, kernels = scores[[1, 1]], (aligned, aligned)
        self.probabilities = softmax(scores.mean(axis=0)[n_labelled:])
        # Drift leaves the pooled view unsure of the target, and a change in class shares the aligned one.
        surer = np.argmax([softmax(view[n_labelled:]).max(axis=1).sum() for view in scores])
        self._joint = LeaveOneOut(kernels[surer], weights)
        for _ in range(_ROUNDS):
            chosen = indicators(self.probabilities.argmax(axis=1), sample.n_classes)
            self.probabilities = self._taught((chosen + self.probabilities) / 2)

    def _log_odds(self, kernel: Array, weights: Array) -> Array:
        """Calibrated scores for every row, from the labels alone."""
        coefficients, held_out = LeaveOneOut(kernel[: len(weights)], weights)(self._goals)
        scores = np.vstack([held_out, kernel[len(weights) :] @ coefficients])
        return scores * fit_softmax(held_out, self.sample.labels).inverse_temperature

    def _taught(self, guesses: Array) -> Array:
        """Probabilities for each unlabelled row, learned from the labels and from the other rows' guesses."""
        labelled, unlabelled = np.split(self._joint(np.vstack([self._goals, guesses]))[1], [len(self._goals)])
        return fit_softmax(labelled, self.sample.labels)(unlabelled)

    def coherence(self, predicted: Array) -> Array:
        """How probable each prediction is, given the labels and the predictions for the other rows."""
        return self._taught(indicators(predicted, self.sample.n_classes))[
            np.arange(len(predicted)), predicted
        ]

    @property
    def source_accuracy(self) -> float:
        return float(np.mean(self.source_scores.argmax(axis=1) == self.sample.source_labels))

    def separation(self) -> tuple[float, int]:
        """How often a classifier tells a source row from a target row, and on how many rows that was tried."""
        n_source, n_target = self.sample.n_source, self.sample.target.shape[0]
        each = min(n_source, n_target, _ROWS_TO_TELL_APART)
        rows = np.concatenate([sample_indices(n_source, each), n_source + sample_indices(n_target, each)])
        sides = np.repeat([0, 1], each)
        scores = LeaveOneOut(self._pooled[np.ix_(rows, rows)])(indicators(sides, 2))[1]
        return max(0.5, float(np.mean(scores.argmax(axis=1) == sides))), len(rows)
