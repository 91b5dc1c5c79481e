"""Correlation alignment."""

from __future__ import annotations

from dataclasses import KW_ONLY
from functools import reduce
from operator import add

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.subspace.moment_adapter import SMALL_WIDTH, MomentAdapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import IDENTITY, Linear, RowMap
from domainbridge.numerics.spectral import matrix_power
from domainbridge.numerics.summaries import Moments
from domainbridge.numerics.threads import in_threads


def solve_coral(task: Task, each: list[Moments], centres: list[Array], ridge: float) -> dict[int, RowMap]:
    """Maps that give each domain the pooled target's mean and covariance. A lone target stays as it is."""
    counts = [part.count for part in each]
    first_target, width = len(task.sources), len(centres[0])
    variance = sum(np.trace(part.scatter) for part in each) / (sum(counts) * width)

    def power(wanted: tuple[Moments, float]) -> Array:
        part, exponent = wanted
        return matrix_power(part.covariance + ridge * (variance or 1.0) * np.eye(width), exponent)

    moved = each if len(task.targets) > 1 else each[:first_target]
    wanted = [(reduce(add, each[first_target:]), 0.5), *((part, -0.5) for part in moved)]
    colouring, *whitenings = (
        in_threads(power, wanted, fewest=2) if width <= SMALL_WIDTH else map(power, wanted)
    )
    destination = np.average(centres[first_target:], axis=0, weights=counts[first_target:])
    maps: dict[int, RowMap] = {domain.id: IDENTITY for domain in task.each}
    for domain, whitening, centre in zip(task.each, whitenings, centres, strict=False):
        matrix = whitening @ colouring
        maps[domain.id] = Linear(matrix, destination - centre @ matrix)
    return maps


@with_parameters
class CORAL(MomentAdapter):
    """Correlation alignment (Sun, Feng and Saenko, 2016).

    For a shift that stretches and mixes the columns, such as sensor drift. It gives the source the
    target's mean and covariance, and keeps every column::

        source rows -> (x - mean_s) (Cs + r I)^(-1/2) (Ct + r I)^(1/2) + mean_t

    Each of several domains is aligned with the pooled target.

    Parameters
    ----------
    ridge : float
        r as a multiple of a column's mean variance, which makes it the paper's lambda on z-scored columns.
        Larger values change the source less.
    classifier : str or scikit-learn classifier
        "auto" is "ridge", which never gathers the rows. The paper uses a linear SVM, "svm".

    Notes
    -----
    Departures from the paper, and limits:

    - The ridge is relative, since a fixed one swamps short rows, and the means are matched too.
    - With ``preprocess="auto"``, a domain of a handful of rows is centred nearer the pooled mean: their own
      mean reflects their classes, not the domain.
    """

    _usual_classifier = "ridge"

    _: KW_ONLY
    ridge: float = 1.0

    def _align(self, task: Task, each: list[Moments], centres: list[Array]) -> dict[int, RowMap]:
        return solve_coral(task, each, centres, self.ridge)
