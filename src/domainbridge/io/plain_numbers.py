"""The one conversion that readers make: a column of plain numbers becomes float64, and all else stays as written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_GAPS = pa.array(["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"], pa.large_string())
# A zero or a plus in front belongs to a code, and float64 holds any whole number of 15 digits.
_WHOLE = r"0|[1-9]\d{0,14}"
EXACT_BELOW = 1e15
# Fewer at a time would have threads waiting on each other for the Python between the calls.
_CACHED_CELLS = 1 << 17
_COMMAS_TO_POINTS = bytes.maketrans(b",.", b".,")


class PlainNumbers:
    """Converts one file's runs of text. A column that has once stayed text is text from there on.

    `places` are the columns that may be numbers. With no decimal `mark`, only whole numbers are plain.
    """

    def __init__(self, places: Iterable[int], mark: str) -> None:
        self.places, self.mark, self.started = list(places), mark, False
        fraction = rf"|(?:0|[1-9]\d*)[{mark}]\d*|[{mark}]\d+" if mark else ""
        self.pattern = rf"^(?:-0*)?(?:{_WHOLE}{fraction})(?:[eE][+-]?\d+)?$"

    def convert(self, run: pa.Table) -> pa.Table:
        """Convert a run whose columns are all large strings without nulls."""
        return self.settle(run, self.find(run))

    def find(self, run: pa.Table) -> dict[int, pa.Array]:
        """Return the values of the run's plain columns, by place. Threads may do this ahead of `settle`."""
        return dict(self._plain(run)) if len(run) else {}

    def settle(self, run: pa.Table, found: dict[int, pa.Array]) -> pa.Table:
        """Put in the values `found` for the columns that were plain in all runs before."""
        found = {at: found[at] for at in self.places if at in found}
        if not self.started:  # Among no numbers, NA may be a word.
            found = {at: values for at, values in found.items() if values.null_count < len(run)}
        self.places, self.started = list(found), True
        columns = [found[at] if at in found else run.column(at) for at in range(run.num_columns)]
        return pa.table(columns, run.column_names)

    def screen(self, row: Sequence[str]) -> None:
        """Rule out the columns that have a word in this row, which spares a closer look at them."""
        plain, gaps = re.compile(self.pattern).match, set(_GAPS.to_pylist())
        self.places = [at for at in self.places if (cell := row[at].strip()) in gaps or plain(cell)]

    def _plain(self, run: pa.Table) -> Iterator[tuple[int, pa.Array]]:
        """Yield the place and the values of each column that is still plain.

        Short columns go many at a time, so that the cost is by the cell however wide the table.
        """
        rows, places = len(run), self.places
        step = max(1, _CACHED_CELLS // rows)
        for start in range(0, len(places), step):
            group = places[start : start + step]
            cells = pa.concat_arrays([chunk for at in group for chunk in run.column(at).chunks])
            plain: Iterable[int] = range(len(group))
            if (values := self._quickly(cells)) is None:
                values, sound = self._carefully(cells)
                plain = np.flatnonzero(sound.reshape(-1, rows).all(axis=1)).tolist()
            yield from ((group[at], values.slice(at * rows, rows)) for at in plain)

    def _carefully(self, cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Return the cells' values, and a mask of those that are plain numbers or gaps."""
        cells = pc.ascii_trim_whitespace(cells)
        number = pc.match_substring_regex(cells, self.pattern)
        values = pc.replace_substring(pc.if_else(number, cells, None), ",", ".").cast(pa.float64())
        return values, pc.or_(number, pc.is_in(cells, _GAPS)).to_numpy(zero_copy_only=False)

    def _quickly(self, cells: pa.Array) -> pa.Array | None:
        """Return the values if the first two bytes of each cell and Arrow's cast show that all are plain."""
        offsets = np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)
        text, lengths = cells.buffers()[2].to_pybytes() or b"0", np.diff(offsets)
        first, second = (np.frombuffer(text, np.uint8).take(offsets[:-1] + at, mode="clip") for at in (0, 1))
        if ((first == ord(" ")) & (lengths > 0)).any():
            return self._quickly(pc.ascii_trim_whitespace(cells))
        gaps = (lengths == 0) | (first < ord("-")) | (first > ord("9"))
        padded = (first == ord("0")) & (lengths > 1) & (second >= ord("0")) & (second <= ord("9"))
        if padded.any() or (not self.mark and b"." in text):
            return None
        if (marks := gaps & (lengths > 0)).any() and pc.is_in(cells.filter(marks), _GAPS).false_count:
            return None
        text = text.translate(_COMMAS_TO_POINTS) if self.mark == "," else text
        buffers = [pa.py_buffer(each) for each in (np.packbits(~gaps, bitorder="little"), offsets, text)]
        try:
            values = pa.Array.from_buffers(cells.type, len(cells), buffers).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        exact = np.abs(np.frombuffer(values.buffers()[1], count=len(cells))) < EXACT_BELOW
        return values if (exact | gaps).all() else None
