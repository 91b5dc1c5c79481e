"""Which columns of a matrix, as an intake reads it, are numbers, categories and features of an item."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse

from domainbridge.encode.intake import Intake
from domainbridge.encode.statistics import is_wide_and_empty
from domainbridge.numerics.arrays import Array, Rows


@dataclass(frozen=True)
class Blocks:
    """The matrix has the numbers first, then a code for each category, then the items' features."""

    intake: Intake

    @property
    def n_numbers(self) -> int:
        return len(self.intake.plan.numbers) if self.intake.plan else self.intake.width

    @property
    def categories(self) -> dict[int, int]:
        """From the place of each category to the number of its values."""
        values = self.intake.plan.categories.values() if self.intake.plan else ()
        return dict(enumerate(map(len, values), self.n_numbers))

    @property
    def items(self) -> dict[str, Array]:
        """The places of the features of each text or image column."""
        first, places = self.n_numbers + len(self.categories), {}
        for name, features in groupby(self.intake.plan.feature_columns[first:] if self.intake.plan else ()):
            places[name] = first + np.arange(len(list(features)))
            first += len(places[name])
        return places

    def are_words(self, rows: Rows) -> bool:
        """Whether the columns are counted, as being there or not, and not measured."""
        plan = self.intake.plan
        if plan and plan.text and sparse.issparse(rows) and not plan.numbers:
            return True
        return not self.categories and is_wide_and_empty([rows])

    def names(self, places: Array) -> list[str]:
        columns = self.intake.plan.feature_columns if self.intake.plan else None
        return [columns[place] if columns else f"column {place + 1}" for place in places]
