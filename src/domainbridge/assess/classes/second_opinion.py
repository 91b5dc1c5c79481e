"""Two quick classifiers on a sample, which owe nothing to the model being judged."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from domainbridge.assess.kernel_ridge import LeaveOneOut, distances_from, mixed_kernel
from domainbridge.assess.shift import separation
from domainbridge.assess.views import Views
from domainbridge.numerics.arrays import Array, indicators
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.neighbours import diffused, smallest_columns

_MOST_WEIGHT, _TIE, _NEIGHBOURS = 5.0, 1e-4, 10


@dataclass(frozen=True)
class SecondOpinion:
    """What the labelled rows of a sample say about its unlabelled ones."""

    #: The numbers, in the whole target, of those unlabelled rows.
    asked: Array
    #: Of each class for each of them, by kernel ridge regression: the mean over the pooled and aligned views.
    probabilities: Array
    #: In the aligned view alone: the same, averaged along the neighbour graph of the asked rows,
    regional: Array
    #: the label of each one's nearest labelled row, and how often its nearest asked row has the same.
    nearest_labels: Array
    reliability: float
    #: The share of source rows whose nearest source row is of their class.
    source_coherence: float
    #: How often a classifier tells the domains apart.
    separation: float
    n_target_labels: int
    source_labels: Array
    #: The probabilities for each source row, from fits without that row.
    held_out: Array
    #: The judged model's own accuracy on held-out source rows, if it reports one. It may know much more.
    model_accuracy: float = 0.0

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
        distances = distances_from(views.aligned_gram)
        # Or equal rows would all have the same neighbour, and seem to agree with it.
        distances += _TIE * np.random.default_rng(0).random(distances.shape, np.float32)
        np.fill_diagonal(distances, np.inf)
        labels, among = sample.source_labels, distances[np.ix_(asked, asked)]
        nearest_labels = sample.labels[distances[np.ix_(asked, labelled)].argmin(axis=1)]
        regional, reliability = each[1][n_source:], 1.0
        if len(asked) > 1:
            reliability = float(np.mean(nearest_labels[among.argmin(axis=1)] == nearest_labels))
        # A neighbourhood has to be well within a class.
        if (count := min(len(asked) // (2 * sample.n_classes), _NEIGHBOURS)) > 1:
            regional = diffused(regional, smallest_columns(among, count))
        return cls(
            asked=views.asked,
            probabilities=probabilities,
            regional=regional,
            nearest_labels=nearest_labels,
            reliability=reliability,
            source_coherence=float(np.mean(labels[distances[:n_source, :n_source].argmin(axis=1)] == labels)),
            separation=separation(views)[0],
            n_target_labels=len(sample.known),
            source_labels=labels,
            held_out=held_out,
        )

    def knowing_nothing(self) -> SecondOpinion:
        """For a source that cannot be learned, where any support for a prediction is shared noise."""
        shares = np.bincount(self.source_labels, minlength=self.held_out.shape[1]) / len(self.source_labels)
        return replace(
            self, model_accuracy=0.0, probabilities=np.broadcast_to(shares, self.probabilities.shape)
        )

    @property
    def source_accuracy(self) -> float:
        return float(np.mean(self.held_out.argmax(axis=1) == self.source_labels))
