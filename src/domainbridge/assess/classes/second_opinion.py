"""Two quick classifiers on a sample, which owe nothing to the model being judged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.assess.kernel_ridge import LeaveOneOut, distances_from, mixed_kernel
from domainbridge.assess.views import Views
from domainbridge.numerics.arrays import Array, indicators
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.neighbours import smallest_columns

_NEIGHBOURS = 5
_MOST_WEIGHT = 5.0


@dataclass(frozen=True)
class SecondOpinion:
    """What the labelled rows of a sample say about its unlabelled ones."""

    #: The numbers, in the whole target, of those unlabelled rows.
    asked: Array
    #: Of each class for each of them, by kernel ridge regression: the mean over the pooled and aligned views.
    probabilities: Array
    #: The labels of each one's nearest labelled rows, in the aligned view.
    neighbours: Array
    source_labels: Array
    #: The probabilities for each source row, from fits without that row.
    held_out: Array

    @classmethod
    def of(cls, views: Views) -> SecondOpinion:
        sample, n_source = views.sample, views.n_source
        labelled, asked = np.r_[:n_source, n_source + sample.known], n_source + sample.unknown
        weights = np.minimum(1.0 if sample.weights is None else sample.weights, _MOST_WEIGHT)
        goals, each = indicators(sample.labels, sample.n_classes), []
        for gram in views.pooled_gram, views.aligned_gram:
            kernel = mixed_kernel(gram, labelled)
            coefficients, held_out = LeaveOneOut(kernel[labelled], weights)(goals)
            scores = np.vstack([held_out[:n_source], kernel[asked] @ coefficients])
            each.append(fit_softmax(held_out, sample.labels)(scores))
        held_out, probabilities = np.split(np.mean(each, axis=0), [n_source])
        distances = distances_from(views.aligned_gram, labelled)[asked]
        nearest = smallest_columns(distances, min(_NEIGHBOURS, len(labelled)))
        return cls(views.asked, probabilities, sample.labels[nearest], sample.source_labels, held_out)

    @property
    def source_accuracy(self) -> float:
        return float(np.mean(self.held_out.argmax(axis=1) == self.source_labels))
