"""The labels that a later file may have, to measure a saved model on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from domainbridge.data.outcome import CLASSIFICATION
from domainbridge.encode.names import value_key
from domainbridge.jobs.label_cells import Spellings
from domainbridge.numerics.arrays import Array
from domainbridge.wording import listed


def model_spellings(outcome: Any) -> Spellings:
    return Spellings({value_key(name): name for name in outcome.names.tolist()})


class BatchLabels:
    """Codes runs of label cells, and notes whether together they are labels at all. It refuses nothing."""

    def __init__(self, outcome: Any) -> None:
        self.outcome, self.values, self.count = outcome, set[Any](), 0
        self.strangers, self.n_strange = dict[Any, None](), 0

    def code(self, cells: pd.Series) -> tuple[Array, Array]:
        """Which rows have a label, and each row's code. The cells of a quantity are already numbers."""
        if self.outcome.kind == CLASSIFICATION:
            labels = model_spellings(self.outcome).read(cells)
            given, codes = pd.notna(labels), self.outcome.code(labels)
            strange = labels[given & (codes < 0)]
            self.n_strange += len(strange)
            self.strangers |= dict.fromkeys(pd.unique(strange)[: max(0, 4 - len(self.strangers))])
        else:
            given = np.isfinite(codes := cells.to_numpy())
        self.count += int(given.sum())
        self.values |= set(pd.unique(codes[given])[:2])
        return given, codes

    @property
    def can_measure(self) -> bool:
        return self.n_strange < self.count and (len(self.values) > 1 or self.count == 1)

    def notes(self, file: str) -> list[str]:
        if self.n_strange:
            result = "count as errors" if self.can_measure else "nothing is measured"
            labels = f"{self.n_strange:,} of the labels ({listed(self.strangers)})"
            return [f"{file}: {labels} are no class of the model, and {result}."]
        if self.count and not self.can_measure:
            return [
                f"{file}: the label column holds one value throughout, so it is ignored as a placeholder."
            ]
        return []
