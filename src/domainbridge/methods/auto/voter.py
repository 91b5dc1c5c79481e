"""One view with its model, and what it says about the gap between the domains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np

from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Learner, Lesson
from domainbridge.methods.auto.settings import View
from domainbridge.numerics.arrays import Array, Rows, host_product
from domainbridge.numerics.maps import Chain, Linear, RowMap, chain
from domainbridge.numerics.moments import mean_row, mean_squared_length
from domainbridge.steps.kernels import draw_landmarks, nystrom_features

#: For ten classes and a thousand rows, in units of a row's mean squared length.
RIDGES = {"linear": 3.0, "kernel": 0.8, "plain": 0.05, "wide": 3.0}
FEWEST_LANDMARKS, MOST_LANDMARKS = 384, 768


@dataclass(frozen=True)
class Drift:
    """The part of the gap between the domains' means that no change of class shares explains."""

    #: In standard deviations of the source's rows.
    size: float
    #: Its square, as a multiple of what sampling alone would give.
    surprise: float

    @classmethod
    def of(cls, source: Rows, members: Array, target: Rows) -> Drift:
        counts = members.sum(axis=0)
        sums, counts = host_product(source.T, members).T[counts > 0], counts[counts > 0]
        means, square = sums / counts[:, None], mean_squared_length(source)
        gap, directions = mean_row(target) - means.mean(axis=0), (means - means.mean(axis=0)).T
        moves = np.linalg.lstsq(directions, gap, rcond=1e-4)[0]
        rest = float(np.sum((gap - directions @ moves) ** 2))
        within = max(square - float(np.vdot(means, sums)) / len(members), 0) + 1e-9
        total = max(square - float(np.sum((sums.sum(axis=0) / len(members)) ** 2)), 0) + 1e-9
        # The directions add up to zero, so a common part of the moves is only rounding.
        shares = (moves - moves.mean() + 1 / len(counts)).clip(0)
        noise = within * (1 / target.shape[0] + float((shares / shares.sum()) ** 2 @ (1 / counts)))
        return cls(float(np.sqrt(rest / total)), rest / noise)


@dataclass(frozen=True)
class Voter:
    view: View
    #: From each domain's rows to the learner's features, but for `whitening`, which joins the last matrix.
    maps: dict[int, RowMap]
    whitening: Array | None
    learner: Learner
    drift: Drift

    @classmethod
    def of(cls, view: View, encoding: Encoding, lesson: Lesson, seed: int) -> Voter:
        drift = Drift.of(encoding.source, lesson.source, encoding.target)
        features, whitening = encoding, None
        if view.model == "kernel":
            count = np.clip((len(lesson.source) + len(lesson.target)) // 24, FEWEST_LANDMARKS, MOST_LANDMARKS)
            landmarks = draw_landmarks(list(encoding.rows.values()), int(count), seed)
            kernel, linear = nystrom_features(landmarks, gamma=1.0).steps
            encoding, whitening = encoding.then(kernel), cast(Linear, linear).matrix
            features = encoding.then(linear)
            # Kernel means differ whenever the distributions do.
            drift = Drift(drift.size, Drift.of(features.source, lesson.source, features.target).surprise)
        # More classes need more directions, so a lighter penalty.
        ridge = RIDGES[view.model] * float(np.sqrt(10 / lesson.source.shape[1]))
        return cls(
            view, encoding.maps, whitening, Learner(features.source, features.target, lesson, ridge), drift
        )

    def scorer(self, domain: int, matrix: Array) -> Chain:
        """From a domain's raw rows to the scores of `matrix`, centred on that side's mean."""
        mean = self.learner.target_mean if domain < 0 else self.learner.source_mean
        whole = matrix if self.whitening is None else self.whitening @ matrix
        return chain(self.maps[domain], Linear(whole, -mean @ matrix))
