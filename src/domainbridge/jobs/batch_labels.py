"""The labels that a later file may have, to measure a saved model on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from domainbridge.data.outcome import is_known
from domainbridge.errors import InputError
from domainbridge.jobs.label_cells import Spellings
from domainbridge.numerics.arrays import Array
from domainbridge.wording import listed


class BatchLabels:
    """Codes runs of label cells, and notes whether together they are labels at all. It refuses nothing."""

    def __init__(self, outcome: Any) -> None:
        self.outcome, self.values, self.count = outcome, set[Any](), 0
        self.strangers, self.n_strange = dict[Any, None](), 0
        self.mistake = ""

    def code(self, cells: pd.Series, spellings: Spellings) -> tuple[Array, Array]:
        """Which rows have a label, and each row's code."""
        try:
            labels = spellings.read(cells)
        except InputError as error:
            labels, self.mistake = np.full(len(cells), None), self.mistake or str(error)
        given, codes = pd.notna(labels), self.outcome.code(labels)
        strange = labels[given & ~is_known(codes)]
        self.n_strange += len(strange)
        self.strangers |= dict.fromkeys(pd.unique(strange)[: max(0, 4 - len(self.strangers))])
        self.count += int(given.sum())
        self.values |= set(pd.unique(codes[given])[:2])
        return given, codes

    @property
    def can_measure(self) -> bool:
        return not self.mistake and self.n_strange < self.count and (len(self.values) > 1 or self.count == 1)

    def notes(self, file: str) -> list[str]:
        if self.mistake:
            return [f"Nothing is measured. {self.mistake}"]
        if self.n_strange:
            result = "count as errors" if self.can_measure else "nothing is measured"
            labels = f"{self.n_strange:,} of the labels ({listed(self.strangers)})"
            return [f"{file}: {labels} are no class of the model, and {result}."]
        if self.count and not self.can_measure:
            return [
                f"{file}: the label column holds one value throughout, so it is ignored as a placeholder."
            ]
        return []
