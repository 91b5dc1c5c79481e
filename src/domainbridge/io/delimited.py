"""CSV, TSV and their kin. Plain numbers are converted; every other cell stays text, to be judged later."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from domainbridge.errors import InputError
from domainbridge.io.arrow_columns import to_frame
from domainbridge.io.dialect import Dialect, find_dialect
from domainbridge.io.header import HEAD_ROWS, Grid, Layout, find_layout
from domainbridge.io.plain_numbers import PlainNumbers
from domainbridge.io.table import Request, Table
from domainbridge.io.text import MAX_ROW_CHARACTERS, encoding_notes, next_line, open_text
from domainbridge.io.trimming import FOOTER_COLUMNS, FOOTER_ROWS, footer_length
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.threads import map_ahead
from domainbridge.wording import quoted

BLOCK_CHARACTERS = 1 << 22
_CACHE_BYTES = 1 << 20
# Each block pays a price for every column. So that the time stays linear, blocks grow with the width from here on.
_WIDE = 1000
# Each holds a block, and with more the one thread that reads the text would not keep up.
_MOST_THREADS = 4
_GLANCE_CHARACTERS = 1 << 16
_GLANCE_LINES = 12
_MAX_LOOSE_LINES = 5
_BLANK = " \t\n\0\x1a"
# Three digits after the mark could be thousands, and so show nothing.
_DECIMALS = {
    mark: re.compile(
        rf"^ ?-?(?:0[{mark}]\d+|\d+(?:[{other}]\d{{3}})*[{mark}](?:\d\d?|\d{{4,}}))$", re.MULTILINE
    )
    for mark, other in (".,", ",.")
}


def read_delimited(request: Request) -> Iterator[Table]:
    """Yield a delimited file in runs of rows, holding a few in memory at a time."""
    with open_text(request) as text:
        head = _head(text, request)
        dialect = find_dialect(head, request)
        layout, start, body = _find_data(dialect.whole_rows(head, text), dialect, request)
        layout.notes += encoding_notes(text, request)
        decimal = request.decimal or _decimal_mark(body) or ("." if dialect.separator == "," else "")
        numbers = PlainNumbers(request.convertible(layout.names, named=layout.named), decimal)
        for row in body[:4]:
            numbers.screen(row)
        splitter = _Splitter(dialect, layout)
        size = BLOCK_CHARACTERS * max(1, len(layout.names) // (2 * _WIDE))
        for run, last in _runs(_blocks(start, text, dialect, request, size), splitter, numbers):
            run = run.slice(0, len(run) - _footer(run, request, layout)) if last else run
            yield Table(request.name, run, named=layout.named, decimal=decimal, notes=layout.notes)


def _runs(
    blocks: Iterator[tuple[str, bool]], splitter: _Splitter, numbers: PlainNumbers
) -> Iterator[tuple[pa.Table, bool]]:
    """Yield each block's cells, and whether it is the last. Threads do all that does not depend on the order."""

    def prepare(item: tuple[bytes, bool, bool]) -> tuple[Any, ...]:
        data, quoting, _ = item
        run = splitter.split_regular(data, quoting)
        return item, run, None if run is None else numbers.find(run)

    items = (
        ((splitter.without_padding(block) if last else block).encode(), splitter.dialect.quoting, last)
        for block, last in blocks
    )
    threads = min(pa.cpu_count(), _MOST_THREADS)
    for (data, quoting, last), run, found in map_ahead(prepare, items, threads=threads, ahead=threads):
        if run is None and data:
            found = numbers.find(run := splitter.split(data, quoting))
        if run:
            yield numbers.settle(run, found), last


def _footer(run: pa.Table, request: Request, layout: Layout) -> int:
    corner = run.select(layout.names[:FOOTER_COLUMNS]).slice(max(0, len(run) - 2 * FOOTER_ROWS))
    return footer_length(to_frame(corner), request.name, layout.notes)


def _head(text: TextIO, request: Request) -> str:
    """Return the first lines: enough to hold titles and a header, and few if they are long."""
    lines: list[str] = []
    size = 0
    while len(lines) < 2 * HEAD_ROWS - _GLANCE_LINES and size < _GLANCE_CHARACTERS:
        lines.append(next_line(text, request))
        size += len(lines[-1])
    return "".join(lines + [next_line(text, request) for _ in range(_GLANCE_LINES)])


def _blocks(
    start: str, text: TextIO, dialect: Dialect, request: Request, size: int
) -> Iterator[tuple[str, bool]]:
    """Yield whole rows, and whether they are the last. Those include any footer and empty rows after it."""

    def lines(count: int, before: str = "") -> str:
        return "".join((before, text.read(count), next_line(text, request)))

    glance = min(size, _GLANCE_CHARACTERS)
    while True:
        block = dialect.whole_rows(lines(size, start), text)
        ahead = [lines(glance), lines(glance)]
        while ahead[-1] and not ahead[-1].strip(_BLANK + dialect.separator):
            ahead.append(lines(glance))
            require_memory(8 * glance * len(ahead), f"Reading {request.name}")
        start = "".join(ahead)
        if not ahead[-1]:
            yield block + dialect.whole_rows(start, text), True
            return
        yield block, False


def _find_data(head: str, dialect: Dialect, request: Request) -> tuple[Layout, str, Grid]:
    """Return the layout, the part of `head` that is data, and the first rows of that."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    lines = io.StringIO(head).readlines()
    reader = csv.reader(
        lines, delimiter=dialect.separator, quoting=csv.QUOTE_MINIMAL if dialect.quoting else csv.QUOTE_NONE
    )
    rows, starts = [], [0]
    for row in itertools.islice(reader, HEAD_ROWS):
        rows.append(row)
        starts.append(reader.line_num)
    layout = find_layout(rows, request)
    if (
        len(layout.names) == 1
        and not layout.recognised
        and re.search(r"[;\t|]|\d \d", lines[0])
        and request.width != 2
    ):
        raise InputError(f"{request.name} does not split into columns. Give its separator with --separator.")
    body = [row for row in rows[layout.start :] if len(row) == len(layout.names)]
    return layout, "".join(lines[starts[layout.start] :]), body


def _decimal_mark(body: Grid) -> str:
    """Return the decimal mark that most columns show in the first rows, or "" if none does."""
    columns = ["\n".join(column) for column in itertools.islice(zip(*body, strict=True), 500)]
    points, commas = (sum(bool(_DECIMALS[mark].search(column)) for column in columns) for mark in ".,")
    return "" if points == commas else "." if points > commas else ","


class _Splitter:
    """Splits blocks of whole rows into cells, and refuses rows of the wrong length.

    A line of empty cells is a row. A blank line is none, but in a table of one column, where the two look alike.
    """

    def __init__(self, dialect: Dialect, layout: Layout) -> None:
        self.dialect, self.layout = dialect, layout
        self.file, self.separator = dialect.file, dialect.separator
        self.types = dict.fromkeys(layout.names, pa.large_string())
        self.loose_lines: set[str] = set()
        self.fault: Any = None

    def without_padding(self, block: str) -> str:
        """Cut off the empty rows that a spreadsheet leaves below a table. One alone is a row of the table."""
        end = len(block.rstrip(_BLANK + self.separator))
        rest, *padding = block[end:].split("\n") if end else ["", *block.split("\n")]
        rows = [line for line in padding if self.separator in line]
        if len(rows) > 1:
            self.layout.notes.append(f"{self.file}: skipped {len(rows):,} empty rows at the end.")
        return block[:end] + rest.rstrip("\0\x1a") + (f"\n{rows[0]}" if len(rows) == 1 else "")

    def split_regular(self, data: bytes, quoting: bool) -> pa.Table | None:
        """Return None for a row of the wrong length, or one longer than a piece that fits the cache."""
        try:
            return self._read(data, quoting, _CACHE_BYTES * (1 + 4 * len(self.types) // _WIDE))
        except pa.ArrowInvalid:
            return None

    def split(self, data: bytes, quoting: bool) -> pa.Table:
        try:
            return self._read(data, quoting, len(data) + 1, self._misfit)
        except pa.ArrowInvalid as error:
            if self.fault is None:
                raise
            raise InputError(
                f"{self.file}: the row that starts {quoted(self.fault.text)} has {self.fault.actual_columns} cells "
                f"where the table has {len(self.layout.names)} columns. Mend the row (text that holds the "
                f"separator needs quotes), or give --separator if it is not {self.separator!r}."
            ) from error

    def _read(self, data: bytes, quoting: bool, piece_bytes: int, misfit: Any = None) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=self.layout.names, block_size=piece_bytes, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char=quoting and '"',
                newlines_in_values=b'"' in data,
                ignore_empty_lines=len(self.types) > 1,
                invalid_row_handler=misfit,
            ),
            arrow_csv.ConvertOptions(column_types=self.types, check_utf8=False),
        )

    def _misfit(self, row: Any) -> str:
        if not row.text.strip(f'{_BLANK}"{self.separator}'):
            return "skip"
        # A footnote or a comment has no separator. A row that was cut short starts like data.
        if row.actual_columns == 1 and re.match(r"[#*`(]|\D+[ :]", row.text):
            if row.text not in self.loose_lines:
                self.loose_lines.add(row.text)
                self.layout.notes.append(
                    f"{self.file}: skipped a comment or footnote, a line with no separator."
                )
            if len(self.loose_lines) <= _MAX_LOOSE_LINES:
                return "skip"
        self.fault = row
        return "error"
