"""CSV, TSV and their kin. Plain numbers are converted; every other cell stays text, to be judged later."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from domainbridge.encode.cells import read_numbers
from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.dialect import MAX_ROW_CHARACTERS, Dialect, find_dialect
from domainbridge.io.header import HEAD_ROWS, Grid, Layout, find_layout
from domainbridge.io.table import Request, Table
from domainbridge.io.text import open_text
from domainbridge.io.trimming import empty_rows, without_empty_rows, without_footer
from domainbridge.wording import quoted

BLOCK_CHARACTERS = 1 << 23
_CACHE_BYTES = 1 << 21
_TEXT_TYPE = {pa.large_string(): pd.StringDtype("pyarrow")}
_MAX_LOOSE_LINES = 5
_GAPS = ["", "?", "NA", "NaN", "nan"]
_PLAIN = {
    mark: re.compile(
        rf"(?=\D*\d)(?:(?: ?-?(?:0|[1-9]\d{{0,14}})(?:[{mark}]\d+)?(?:[eE][+-]?\d+)?|\?|NA|NaN|nan|)(?:\n|\Z))*+",
        re.ASCII,
    )
    for mark in ".,"
}
# Three digits after the mark could be thousands, and so show nothing.
_DECIMALS = {
    mark: re.compile(rf"^ ?-?(?:0[{mark}]\d+|\d+[{mark}](?:\d\d?|\d{{4,}}))$", re.MULTILINE) for mark in ".,"
}


def read_delimited(request: Request) -> Iterator[Table]:
    """Yield a delimited file in runs of rows, holding one run in memory at a time."""
    with open_text(request) as text:
        head = "".join(_next_line(text, request) for _ in range(2 * HEAD_ROWS))
        dialect = find_dialect(head, request)
        layout, block, body = _find_data(dialect.whole_rows(head, text), dialect, request)
        decimal, numeric = _plain_numbers(layout, body, request)
        splitter = _Splitter(dialect, layout, decimal or ".", numeric)
        decimal = decimal or ("." if dialect.separator == "," else "")
        while True:
            parts = block, text.read(BLOCK_CHARACTERS), _next_line(text, request)
            block = dialect.whole_rows("".join(parts), text)
            following = _next_line(text, request)
            frame = splitter.split(block)
            if not following:
                frame = without_footer(frame, request.name, layout.notes)
            yield Table(request.name, frame, named=layout.named, decimal=decimal, notes=layout.notes)
            if not (block := following):
                return


def _next_line(text: TextIO, request: Request) -> str:
    if len(line := text.readline(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
        raise InputError(
            f"{request.name} has a line of over {MAX_ROW_CHARACTERS:,} characters. Is it a table?"
        )
    return line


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


def _plain_numbers(layout: Layout, body: Grid, request: Request) -> tuple[str, list[str]]:
    """Return the decimal mark that the first rows show, and the columns that hold only plain numbers there.

    Converting these while splitting is twice as fast as going through text.
    """
    columns = ["\n".join(column) for column in zip(*body, strict=True)]
    points, commas = (sum(bool(_DECIMALS[mark].search(column)) for column in columns) for mark in ".,")
    decimal = request.decimal or ("" if points == commas else "." if points > commas else ",")
    verbatim = set(request.verbatim)
    for position in (int(name) for name in request.verbatim if name.isdecimal()):
        verbatim.update(layout.names[position - 1 : position], request.columns[position - 1 : position])
    if (commas and not decimal) or not (layout.named or all(map(str.isdecimal, request.verbatim))):
        return decimal, []
    kept = set(match_names(verbatim, layout.names).values())
    plain = _PLAIN[decimal or "."]
    return decimal, [
        layout.names[at] for at, cells in enumerate(columns) if at not in kept and plain.fullmatch(cells)
    ]


class _Splitter:
    """Splits blocks of whole rows into cells, and refuses rows of the wrong length."""

    def __init__(self, dialect: Dialect, layout: Layout, decimal: str, numeric: list[str]) -> None:
        self.dialect, self.layout, self.decimal, self.numeric = dialect, layout, decimal, numeric
        self.file, self.separator = dialect.file, dialect.separator
        self.loose_lines: set[str] = set()
        self.fault: Any = None

    def split(self, block: str) -> pd.DataFrame:
        data = (block or "\n").encode()
        with contextlib.suppress(pa.ArrowInvalid):
            frame = self._read(data, quick=True)
            if not len(empty_rows(frame)):
                return frame
        # A word among the numbers, or a row that may be empty or may be all "?": look at the text.
        try:
            frame = without_empty_rows(self._read(data, quick=False))
        except pa.ArrowInvalid as error:
            if self.fault is None:
                raise
            raise InputError(
                f"{self.file}: the row that starts {quoted(self.fault.text)} has {self.fault.actual_columns} cells "
                f"where the table has {len(self.layout.names)} columns. Mend the row (text that holds the "
                f"separator needs quotes), or give --separator if it is not {self.separator!r}."
            ) from error
        numeric = set(self.numeric)
        columns = {
            name: self._numbers(column) if name in numeric else column for name, column in frame.items()
        }
        return pd.DataFrame(columns, copy=False)

    def _numbers(self, column: pd.Series) -> pd.Series:
        values, words = read_numbers(column, self.decimal)
        return column if words.any() else pd.Series(values, column.index)

    def _read(self, data: bytes, *, quick: bool) -> pd.DataFrame:
        """The quick way converts numbers on all cores, and gives up at a misfit row: judging one needs Python."""
        names = self.layout.names
        numeric, block_size = (self.numeric, _CACHE_BYTES) if quick else ([], len(data) + 1)
        types = dict.fromkeys(names, pa.large_string()) | dict.fromkeys(numeric, pa.float64())
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=quick),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.dialect.quoting and '"',
                newlines_in_values=True,
                invalid_row_handler=None if quick else self._misfit,
            ),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=_GAPS, decimal_point=self.decimal, check_utf8=False
            ),
        )
        return table.to_pandas(types_mapper=_TEXT_TYPE.get)

    def _misfit(self, row: Any) -> str:
        if not row.text.strip(f' \t\x00\x1a"{self.separator}'):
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
