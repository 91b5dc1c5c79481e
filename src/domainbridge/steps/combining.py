"""Row maps that add columns, or combine other maps."""

from __future__ import annotations

from domainbridge.numerics.arrays import Rows, join_columns, namespace, unit_rows
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import PadColumns


@saveable("sphere", "height")
class Sphere:
    """Add a constant column, then scale rows to length one.

    Wide rows lose their length, which is mostly noise. Narrow rows keep it, in the new column.
    """

    height: float

    def __call__(self, rows: Rows) -> Rows:
        xp = namespace(rows)
        return unit_rows(xp.concat([rows, xp.full_like(rows[:, :1], float(self.height))], axis=1))


@saveable("summed", "parts", "width")
class Summed:
    """The sum of several maps of the same rows."""

    parts: tuple[RowMap, ...]
    #: The most numbers that a part makes for one row, which bounds the size of a chunk.
    width: int

    def __call__(self, rows: Rows) -> Rows:
        return map_rows(lambda chunk: sum(part(chunk) for part in self.parts), rows, width=self.width)


@saveable("append_columns", "extra")
class AppendColumns:
    """The rows, then what a map makes of them."""

    extra: RowMap

    def __call__(self, rows: Rows) -> Rows:
        return join_columns(rows, self.extra(rows))


@saveable("replicate", "own", "n_blocks")
class Replicate:
    """The rows, then `n_blocks` blocks as wide: the rows again in block `own`, and zeros in the others."""

    own: int
    n_blocks: int

    def __call__(self, rows: Rows) -> Rows:
        width = rows.shape[1]
        return join_columns(rows, PadColumns(self.own * width, (self.n_blocks - self.own - 1) * width)(rows))
