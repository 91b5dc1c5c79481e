"""The columns that a target's model computes before it mixes them: each view and the source model are run once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from domainbridge.methods.auto.learner import Features
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.steps.combining import Summed
from domainbridge.steps.mixing import TakeColumns, summed
from domainbridge.steps.quantities import SideBySide


@dataclass
class Outputs:
    """The source model's logits, if they are wanted, and then blocks that are linear in the views' features."""

    source: RowMap | None
    width: int
    _blocks: list[tuple[Mapping[Features, Array], Array]] = field(default_factory=list)

    def add(self, matrices: Mapping[Features, Array], bias: Array) -> RowMap:
        """Returns the map that takes the new block from all outputs."""
        self._blocks.append((matrices, bias))
        self.width += len(bias)
        return TakeColumns(np.arange(self.width - len(bias), self.width))

    def followed_by(self, last: RowMap, landmarks: int) -> RowMap:
        """From rows as read to what `last` makes of the outputs, in chunks that bound the memory."""
        width, linear = max(self.width, landmarks), list[RowMap]()
        for features in dict.fromkeys(each for matrices, _ in self._blocks for each in matrices):
            count = features.target.shape[1]
            matrix = np.hstack(
                [each.get(features, np.zeros((count, len(bias)))) for each, bias in self._blocks]
            )
            linear += features.scorers(
                matrix, None if linear else np.concatenate([bias for _, bias in self._blocks])
            )
        parts = ([] if self.source is None else [self.source]) + ([summed(linear, width)] if linear else [])
        return Summed((chain(SideBySide(tuple(parts)) if len(parts) > 1 else parts[0], last),), width)
