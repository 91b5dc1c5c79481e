"""Columns of numbers that are written as text: their decimal marks and units, and reading them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import field, replace
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domainbridge.encode.cells import MISSING_NUMBER, as_text, distinct_text, locate, parse_number
from domainbridge.errors import InputError
from domainbridge.numerics.saveable import saveable
from domainbridge.wording import quoted

_SAMPLE = 200
#: So many cells that fit one decimal mark alone overrule the other, however many cells fit both.
_CLEAR_LEAD = 8
_TWO_WAYS = r"^[^\d:]*[1-9]\d{0,2}[.,]\d{3}\D*$"
_TWO_WAYS_WITH_COMMA = _TWO_WAYS.replace("[.,]", ",")
_BARE_NUMBER = re.compile(r"^(?!0$)[-+\d.,\s]+$")
_PLAIN = {
    mark: rf"^-?(\d+|[1-9]\d?\d?([{other}]\d{{3}})+)([{mark}]\d+)?([eE][+-]?\d+)?$"
    for mark, other in (".,", ",.")
}

#: Two units that are no word beside a number: cells such as "1h 30min" or "PT90M", and dates such as 2024-01-31.
SPANS, DATES = "(time spans)", "(ISO dates)"


class _Evidence(NamedTuple):
    #: How many more cells are numbers with a decimal point than with a decimal comma.
    lead: int
    #: How many cells, such as 1.234, are another number with each mark.
    doubts: int


@saveable("notation", "decimal", "marks", "units")
class Notation:
    """How a table writes its numbers.

    Attributes
    ----------
    decimal : the table's decimal mark, or "" if nothing has shown it.
    marks : the decimal mark of each column that has its own.
    units : the unit or currency code that a column's cells carry.
    """

    decimal: str = ""
    marks: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    def shown_by(self, columns: Mapping[str, pd.Series]) -> Notation:
        """This notation, changed where these columns clearly have another. Too few cells change nothing."""
        found = {
            name: _evidence(self._text(name, column))
            for name, column in columns.items()
            if is_written(column)
        }
        shared = [each for name, each in found.items() if name not in self.marks]
        needed = min(sum(each.doubts for each in found.values()), _CLEAR_LEAD)
        decimal = _overruled(self.decimal, sum(each.lead for each in shared), needed)
        marks = self.marks.copy()
        for name, each in found.items():
            own = _overruled(marks.get(name, decimal), each.lead, needed if self.decimal else 0)
            if name in marks or own != decimal:
                marks[name] = own
            elif not own and each.doubts and not _holds(as_text(columns[name]), ","):
                marks[name] = "."
        return replace(self, decimal=decimal, marks=marks)

    def read(self, name: str, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's numbers (NaN where there is none), and a mask of the cells that hold words."""
        if column.dtype.kind == "M":
            column = column - pd.Timestamp(0, tz=column.dt.tz)
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        if not is_written(column):
            return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), bool)
        if (unit := self.units.get(name)) in (SPANS, DATES):
            spellings, codes = distinct_text(column)
            values = as_seconds(spellings, unit)
            words = np.isnan(values) & [cell.strip().casefold() not in MISSING_NUMBER for cell in spellings]
            return values[codes], words[codes]
        text, mark = self._text(name, column), self.marks.get(name, self.decimal)
        if not mark and _holds(text, ","):
            _refuse_doubtful_commas(column, text)
        values, words = _parse_column(text, mark or ".")
        if (stored := _stored_numbers(column)) is not None:
            values = np.where(stored, column.where(stored).to_numpy(np.float64), values)
        return values, words

    def read_cell(self, name: str, cell: Any) -> float | None:
        """Return one cell's number, or None if that takes a look at its column."""
        if not isinstance(cell, str):
            return float(cell) if _is_stored(cell) else None
        mark = self.marks.get(name, self.decimal)
        if self.units.get(name) in (SPANS, DATES):
            return None
        if name in self.units:
            cell = re.sub(_unit_pattern(self.units[name]), r"\1\2\3", cell)
        return parse_number(cell, mark or ".") if mark or "," not in cell else None

    def block(self, frame: pd.DataFrame, places: Mapping[str, int]) -> tuple[Any, Notation]:
        """Return the columns at `places` as floats, and the notation that they have.

        A word or an infinity is an error that names its cell.
        """
        order, notation = list(places.values()), self
        chosen = frame if order == list(range(frame.shape[1])) else frame.iloc[:, order]
        dtypes = chosen.dtypes.tolist()
        if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
            return chosen.sparse.to_coo().tocsr(), self
        stored = np.array([dtype.kind in "biuf" for dtype in dtypes])
        if stored.all():
            block = _floats(chosen, set(dtypes))
        else:
            block, names = np.empty(chosen.shape, order="F"), list(places)
            block[:, stored] = chosen.iloc[:, stored].to_numpy(np.float64, na_value=np.nan)
            columns = {int(at): chosen.iloc[:, at] for at in np.flatnonzero(~stored)}
            notation = self.shown_by({names[at]: column for at, column in columns.items()})
            for at, column in columns.items():
                block[:, at], words = notation.read(names[at], column)
                refuse_words(column, words)
        if block.size and np.isinf([np.fmin.reduce(block, None), np.fmax.reduce(block, None)]).any():
            row, at = np.argwhere(np.isinf(block))[0]
            raise InputError(
                f"{locate(chosen.iloc[:, at], row)}: the value is infinite. "
                "Replace infinity with a number, or empty the cell."
            )
        return block, notation

    def _text(self, name: str, column: pd.Series) -> pa.Array:
        """The cells that are text, without their unit."""
        stored = _stored_numbers(column)
        text = as_text(column if stored is None else column.mask(stored, ""))
        if self.units.get(name) in (None, SPANS, DATES):
            return text
        return pc.replace_substring_regex(text, _unit_pattern(self.units[name]), r"\1\2\3")


def is_written(column: pd.Series) -> bool:
    """Say whether a column holds text, and not stored numbers or times."""
    return column.dtype.kind not in "biufmM"


def as_seconds(cells: list[str], unit: str | None) -> np.ndarray:
    """Return `SPANS`, or `DATES` from 1970 on, in seconds; NaN for a cell that is none."""
    if unit == DATES:
        spans = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce") - pd.Timestamp(0, tz="UTC")
    else:
        # pandas would take a bare number for nanoseconds, and frowns on some spellings of a unit.
        with warnings.catch_warnings(action="ignore"):
            spans = pd.to_timedelta([_BARE_NUMBER.sub("", cell) for cell in cells], errors="coerce")
    return spans.total_seconds().to_numpy()


def refuse_words(column: pd.Series, words: np.ndarray) -> None:
    """Name the first cell that holds a word in a column of numbers."""
    if not words.any():
        return
    first, count = int(words.argmax()), int(words.sum())
    cell = str(column.iloc[first])
    if (parse_number(cell, ".") is None) != (parse_number(cell, ",") is None):
        raise InputError(
            f"{locate(column, first)}: {quoted(cell)} has another decimal mark than the other numbers. Correct "
            "the cell, or name this table's mark: --decimal point, or --decimal comma."
        )
    more = f" (nor are {count - 1:,} more cells below it)" if count > 1 else ""
    raise InputError(
        f"{locate(column, first)}: {quoted(cell)} is not a number{more}, in a column of numbers. Correct or empty "
        "the cell, or declare the column a category (--category, or pandas' category dtype) or leave it out "
        "(--ignore)."
    )


def _refuse_doubtful_commas(column: pd.Series, text: pa.Array) -> None:
    if (first := pc.index(pc.match_substring_regex(text, _TWO_WAYS_WITH_COMMA), True).as_py()) >= 0:
        raise InputError(
            f"{locate(column, first)}: the comma in {quoted(column.iloc[first])} may mark decimals or "
            "thousands. Name the decimal mark (--decimal point, or --decimal comma) or, in Python, convert the column."
        )


def _unit_pattern(unit: str) -> str:
    """Matches the unit before or after a number. The groups hold what must stay."""
    escaped = re.escape(unit).replace("\\ ", " ")
    return rf"(?i)^([\s(+-]*){escaped}\s*|(\d)\s*{escaped}(\)?)\s*$"


def _is_stored(cell: Any) -> bool:
    return isinstance(cell, Number) and not isinstance(cell, complex)


def _stored_numbers(column: pd.Series) -> np.ndarray | None:
    """Mark the real numbers that a sheet mixes with text. Only text has a decimal mark."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return None
    return np.fromiter(map(_is_stored, column), bool, len(column))


def _floats(frame: pd.DataFrame, dtypes: set[Any]) -> np.ndarray:
    precision = np.float32 if dtypes == {np.dtype(np.float32)} else np.float64
    plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)  # These need no copy.
    return frame.to_numpy(precision, **({} if plain else {"na_value": np.nan}))


def _overruled(mark: str, lead: int, needed: int) -> str:
    if lead == 0 or (mark and abs(lead) < needed):
        return mark
    return "." if lead > 0 else ","


def _holds(text: pa.Array, character: str) -> bool:
    # Searching the buffer that all cells share is 20 times faster than asking each cell.
    buffer = text.buffers()[2]
    return buffer is not None and character.encode() in buffer.to_pybytes()


def _evidence(text: pa.Array) -> _Evidence:
    if not (_holds(text, ".") or _holds(text, ",")):
        return _Evidence(0, 0)
    for part in (text[:_SAMPLE], text):  # The first cells nearly always settle it.
        marked = part.filter(pc.match_substring_regex(part, "[.,]"))
        telling = marked.filter(pc.invert(pc.match_substring_regex(marked, _TWO_WAYS)))
        lead = 0
        for cell in telling[:: max(1, len(telling) // _SAMPLE)].to_pylist():
            lead += (parse_number(cell, ".") is not None) - (parse_number(cell, ",") is not None)
            if abs(lead) >= _CLEAR_LEAD:
                break
        if abs(lead) >= _CLEAR_LEAD or len(text) <= _SAMPLE:
            break
    return _Evidence(lead, len(marked) - len(telling))


def _parse_column(text: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    words = np.zeros(len(text), bool)
    if mark == "." and (values := _cast(text)) is not None:
        return values, words
    # Plain cells stay in Arrow; the others are parsed once for each spelling.
    bare = pc.utf8_trim(text, " $€£¥")
    plain = pc.match_substring_regex(bare, _PLAIN[mark])
    chosen = plain.to_numpy(zero_copy_only=False)
    values = np.empty(len(text))
    digits = pc.replace_substring(bare.filter(plain), "," if mark == "." else ".", "")
    values[chosen] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    rest = text.filter(pc.invert(plain)).dictionary_encode()
    parsed = [parse_number(cell, mark) for cell in rest.dictionary.to_pylist()]
    codes = rest.indices.to_numpy()
    values[~chosen] = np.array(parsed, dtype=np.float64)[codes]
    words[~chosen] = np.array([number is None for number in parsed], dtype=bool)[codes]
    return values, words


def _cast(text: pa.Array) -> np.ndarray | None:
    """Convert a column of nothing but plain numbers and the commonest gaps, which is the usual case."""
    gaps = pc.less_equal(pc.binary_length(text), 2)
    if pc.any(gaps).as_py():
        text = pc.if_else(pc.is_in(text, pa.array(["", "?", "NA"], text.type)), None, text)
    try:
        text[:_SAMPLE].cast(pa.float64())  # Arrow reads on past a bad cell, slowly, so try a few first.
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
