"""Weka's ARFF files, as its manual defines them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from domainbridge.errors import InputError
from domainbridge.io.plain_numbers import PlainNumbers
from domainbridge.io.table import Request, Table, refuse_repeated_names
from domainbridge.io.text import encoding_notes, next_line, open_text
from domainbridge.wording import quoted

RUN_CELLS = 1 << 20
_NUMERIC = ("numeric", "real", "integer")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\s,{{}}]+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|[a-z]+)", re.IGNORECASE)
_SPECIAL = re.compile(r"""['"{%]""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool
    #: A nominal attribute's values.
    values: list[str] | None

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving the attribute out: zero, which is also the first nominal value."""
        return "0" if self.numeric else self.values[0] if self.values else ""


def read_arff(request: Request) -> Iterator[Table]:
    """Yield an ARFF file in runs of rows. The last attribute is the label unless the user names another."""
    with open_text(request) as text:
        numbered = enumerate(map(str.strip, iter(lambda: next_line(text, request), "")), 1)
        lines = ((number, line) for number, line in numbered if line and line[0] != "%")
        attributes = _attributes(lines, request.name)
        names, rows = [each.name for each in attributes], _Rows(attributes, request.name)
        refuse_repeated_names(names, request.name)
        rows.notes += encoding_notes(text, request)
        numbers = PlainNumbers((at for at in request.convertible(names) if attributes[at].numeric), ".")
        while run := list(itertools.islice(lines, max(256, RUN_CELLS // len(names)))):
            cells = zip(*itertools.starmap(rows.cells, run), strict=True)
            columns = [_column(*each, run, request.name) for each in zip(cells, attributes, strict=True)]
            table = numbers.convert(pa.table(columns, names))
            yield Table(request.name, table, label_column=names[-1], decimal=".", notes=rows.notes)


def _attributes(lines: Iterator[tuple[int, str]], file: str) -> list[_Attribute]:
    """Read the header, up to and including @data."""
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        if not (found := _ATTRIBUTE.match(line)):
            raise InputError(
                f"{file}, line {number}: {quoted(line)} declares no @attribute. Is it an ARFF file?"
            )
        name, kind = _unquoted(found[1]), found[2]
        while kind[0] == "{" and "}" not in _tokens(kind) and (more := next(lines, None)):
            kind += f" {more[1]}"
        if kind[0] != "{" and kind.lower() not in (*_NUMERIC, "string", "date"):
            raise InputError(
                f"{file}, line {number}: {quoted(name)} is of the type {quoted(kind)}, which is no column of a "
                "table. Make it numeric, nominal, string or date; Weka's filters can flatten a relational one."
            )
        attributes.append(
            _Attribute(name, kind.lower() in _NUMERIC, _nominal(kind) if kind[0] == "{" else None)
        )
    raise InputError(f"{file} has no @data line. Check that it was saved or exported whole.")


def _nominal(kind: str) -> list[str]:
    inner = kind[1:].rpartition("}")[0]
    # Other programs leave a value with a space unquoted.
    bare = inner.split(",") if "," in inner and "'" not in inner and '"' not in inner else []
    return list(dict.fromkeys([*map(str.strip, bare), *map(_unquoted, _tokens(kind)[1:-1])]))


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPED.get(found[1], found[1]), token[1:-1])


class _Rows:
    """Turns a line of data into one cell for each attribute, with "" for a missing value."""

    def __init__(self, attributes: list[_Attribute], file: str) -> None:
        self.file, self.omitted = file, [each.omitted for each in attributes]
        self.notes: list[str] = []

    def cells(self, number: int, line: str) -> list[str]:
        width = len(self.omitted)
        if line.count(",") == width - 1 and not _SPECIAL.search(line):
            return ["" if cell == "?" else cell for cell in map(str.strip, line.split(","))]
        tokens = _tokens(line)
        if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
            del tokens[-3:]
            self.notes[:] = [f"{self.file}: the rows' weights are not used."]
        if "'" in tokens or '"' in tokens:
            raise InputError(f"{self.file}, line {number}: a quotation mark is never closed.")
        cells = ["" if token == "?" else _unquoted(token) for token in tokens]
        if tokens[:1] == ["{"]:
            return self._spread(number, cells)
        if len(cells) != width:
            raise InputError(f"{self.file}, line {number}: {len(cells):,} values for {width:,} attributes.")
        return cells

    def _spread(self, number: int, tokens: list[str]) -> list[str]:
        row, places, values = self.omitted.copy(), tokens[1:-1:2], tokens[2:-1:2]
        known = all(place.isdecimal() and int(place) < len(row) for place in places)
        if tokens[-1] != "}" or len(places) != len(values) or not known:
            raise InputError(
                f"{self.file}, line {number}: a sparse row is pairs of an index below {len(row):,} and a value, "
                "in braces."
            )
        for place, value in zip(places, values, strict=True):
            row[int(place)] = value
        return row


def _column(
    cells: tuple[str, ...], attribute: _Attribute, lines: list[tuple[int, str]], file: str
) -> pa.Array:
    if attribute.values is None:
        return pa.array(cells, pa.large_string())
    if strange := set(cells) - {*attribute.values, ""}:
        at = next(at for at, cell in enumerate(cells) if cell in strange)
        raise InputError(
            f"{file}, line {lines[at][0]}: {quoted(cells[at])} is not among the values declared for "
            f"{quoted(attribute.name)}."
        )
    return pa.array([cell or None for cell in cells], pa.string()).dictionary_encode()
