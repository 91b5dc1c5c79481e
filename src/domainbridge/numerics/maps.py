"""Row maps: the fitted steps that a model is made of.

Each holds NumPy arrays, turns a chunk of rows into one output row each, and treats every row on
its own. Apply one to a whole table with `chunks.map_rows`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from domainbridge.numerics.arrays import Array, Rows, like, softmax, unit_rows
from domainbridge.numerics.saveable import saveable

RowMap: TypeAlias = Callable[[Rows], Rows]


@saveable("chain", "steps")
class Chain:
    steps: tuple[RowMap, ...] = ()

    @property
    def is_thread_safe(self) -> bool:
        return all(getattr(step, "is_thread_safe", True) for step in self.steps)

    def __call__(self, rows: Rows) -> Rows:
        for step in self.steps:
            rows = step(rows)
        return rows


def chain(*steps: RowMap) -> Chain:
    """The steps in order, as one map; with none, the identity."""
    return Chain(
        tuple(part for step in steps for part in (step.steps if isinstance(step, Chain) else [step]))
    )


IDENTITY = Chain()


@saveable("linear", "matrix", "offset")
class Linear:
    """``rows @ matrix + offset``. Sparse rows come out dense."""

    matrix: Array
    offset: Array | None = None

    def __call__(self, rows: Rows) -> Rows:
        product = rows @ like(self.matrix, rows)
        if self.offset is not None:
            product += like(self.offset, rows)
        return product


def fused(first: RowMap, last: Linear) -> Chain:
    """`first` and then `last`, as one product if `first` ends in a plain one."""
    steps = chain(first).steps
    if steps and isinstance(steps[-1], Linear) and steps[-1].offset is None:
        return chain(*steps[:-1], Linear(steps[-1].matrix @ last.matrix, last.offset))
    return chain(first, last)


def centred_projection(mean: Array, basis: Array) -> Linear:
    return Linear(basis, -mean @ basis)


@saveable("rescale", "factor")
class Rescale:
    factor: float

    def __call__(self, rows: Rows) -> Rows:
        return rows * float(self.factor)


@saveable("unit_rows")
class UnitRows:
    def __call__(self, rows: Rows) -> Rows:
        return unit_rows(rows)


@saveable("softmax", "inverse_temperature")
class Softmax:
    """Scores to probabilities."""

    inverse_temperature: float = 1.0

    def __call__(self, scores: Rows) -> Rows:
        return softmax(scores * float(self.inverse_temperature))
