"""Row maps that put several models' outputs together."""

from __future__ import annotations

from collections.abc import Sequence

from domainbridge.numerics.arrays import Array, Rows, like, namespace, softmax
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.combining import Summed


@saveable("take_columns", "columns")
class TakeColumns:
    """Some of the columns of dense rows."""

    columns: Array

    def __call__(self, rows: Rows) -> Rows:
        return namespace(rows).take(rows, like(self.columns, rows), axis=1)


@saveable("mixture", "weights")
class Mixture:
    """From the logits of several models, side by side, to the weighted mean of their probabilities."""

    weights: tuple[float, ...]

    def __call__(self, logits: Rows) -> Rows:
        width = logits.shape[1] // len(self.weights)
        return sum(
            float(weight) * softmax(logits[:, at * width : (at + 1) * width])
            for at, weight in enumerate(self.weights)
        )


@saveable("log", "floor")
class Log:
    """``log(rows + floor)``."""

    floor: float

    def __call__(self, rows: Rows) -> Rows:
        return namespace(rows).log(rows + float(self.floor))


def summed(parts: Sequence[RowMap], width: int) -> RowMap:
    """`Summed`, in which the first steps that several parts share are taken once."""
    if len(parts) == 1:
        return parts[0]
    groups: dict[int, list[tuple[RowMap, ...]]] = {}
    for steps in (chain(part).steps for part in parts):
        groups.setdefault(id(steps[0] if len(steps) > 1 else steps), []).append(steps)
    merged = [
        chain(group[0][0], summed([chain(*each[1:]) for each in group], width)) for group in groups.values()
    ]
    return merged[0] if len(merged) == 1 else Summed(tuple(merged), width)
