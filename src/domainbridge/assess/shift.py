"""How far the domains differ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from domainbridge.assess.kernel_ridge import LeaveOneOut, mixed_kernel
from domainbridge.assess.views import Views
from domainbridge.digest.drift import MovedColumn, moved_columns
from domainbridge.numerics.arrays import indicators
from domainbridge.numerics.selection import sample_indices

_ROWS_TO_TELL_APART, _FEWEST_ROWS = 200, 20
_WORDS = (
    (0.6, "look alike"),
    (0.8, "differ somewhat"),
    (0.95, "differ clearly"),
    (np.inf, "differ strongly"),
)


def separation(views: Views) -> tuple[float, int]:
    """How often a cross-validated classifier tells a source row from a target row, and on how many rows."""
    n_source, n_target = views.n_source, len(views.target_rows)
    each = min(n_source, n_target, _ROWS_TO_TELL_APART)
    rows = np.r_[sample_indices(n_source, each), n_source + sample_indices(n_target, each)]
    sides = np.repeat([0, 1], each)
    scores = LeaveOneOut(mixed_kernel(views.pooled_gram[np.ix_(rows, rows)]))(indicators(sides, 2))[1]
    return max(0.5, float(np.mean(scores.argmax(axis=1) == sides))), len(rows)


@dataclass(frozen=True)
class Shift:
    #: As `separation` gives them: 0.5 for domains that are alike.
    separation: float
    rows: int
    moved_columns: list[MovedColumn]

    @classmethod
    def of(cls, views: Views, *, by_column: bool = True) -> Shift:
        sample = views.sample
        moved = moved_columns(sample.source, sample.target, sample.intakes[0]) if by_column else []
        return cls(*separation(views), moved)

    def __str__(self) -> str:
        if self.rows < _FEWEST_ROWS:
            return "There are too few rows to say how far the domains differ."
        is_noise = self.separation < 0.5 + 1.5 / np.sqrt(self.rows)
        words = next(words for limit, words in _WORDS if is_noise or self.separation < limit)
        return f"The domains {words}: a classifier tells them apart {self.separation:.0%} of the time (guessing: 50%)."
