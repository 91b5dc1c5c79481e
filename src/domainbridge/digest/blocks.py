"""Which columns of a matrix, as an intake reads it, are numbers, categories and features of an item."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from domainbridge.encode.intake import Intake
from domainbridge.numerics.arrays import Array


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

    def names(self, places: Array) -> list[str]:
        columns = self.intake.plan.feature_columns if self.intake.plan else None
        return [columns[place] if columns else f"column {place + 1}" for place in places]
