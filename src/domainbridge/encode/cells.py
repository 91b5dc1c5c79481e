"""Numbers and missing values, as people write them."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domainbridge.encode.names import tidy
from domainbridge.errors import InputError
from domainbridge.numerics.selection import sample_indices
from domainbridge.wording import quoted

#: Marks for a missing value in any column.
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n"})
#: Among numbers these are missing too, though elsewhere "none" or "-" may be a category.
MISSING_NUMBER = MISSING | {
    *("none", "nil", "missing", "unknown", "n.a.", "n.a", "nd", "n.d.", ".", "..", "-", "--", "---"),
    *("\u2013", "\u2014", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "infinity": math.inf, "\u221e": math.inf}
_DECORATED = re.compile(r"(\()?([+-])?[$€£¥]? ?([+-])?([^$€£¥%()]+?) ?[$€£¥]?(%)?(-)?(?(1)\))")
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[1-9]\d{{0,2}}(?:(?:[{other}]\d\d)*[{other} '\u2019]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_BARE = {mark: re.compile(rf"-?\d+(?:[{mark}]\d+)?", re.ASCII) for mark in ".,"}
_LONGEST_NUMBER = 100
_SAMPLE = 200
_CLEAR_LEAD = 8


def parse_number(cell: str, mark: str) -> float | None:
    """Read one cell with the given decimal mark: NaN if it is missing, None if it is no number."""
    return None if len(cell := tidy(cell)) > _LONGEST_NUMBER else _parse_short(cell, mark)


@functools.lru_cache(maxsize=1024)  # Categories repeat.
def _parse_short(cell: str, mark: str) -> float | None:
    if _BARE[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = unicodedata.normalize("NFKC", cell).casefold().replace("\u2212", "-")
    if text in MISSING_NUMBER:
        return math.nan
    if not (parts := _DECORATED.fullmatch(text)):
        return None
    bracket, sign, inner_sign, body, percent, trailing_sign = parts.groups()
    if body in _WORDS:
        value = _WORDS[body]
    elif (digits := _DIGITS[mark].fullmatch(body)) and (digits["whole"] or digits["fraction"]):
        whole = "".join(filter(str.isdigit, digits["whole"]))
        value = float(f"{whole}.{digits['fraction'] or ''}{digits['power'] or ''}")
    else:
        return None
    negative = bracket or "-" in (sign, inner_sign, trailing_sign)
    return (-value if negative else value) / (100 if percent else 1)


def is_number(cell: Any) -> bool:
    """Say whether a cell is a number or a mark for a missing one."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def mostly_numbers(column: list[str]) -> bool:
    filled = [cell for cell in column if cell.casefold() not in MISSING_NUMBER]
    return sum(map(is_number, filled)) > 0.6 * len(filled)


def as_text(column: pd.Series) -> pa.Array:
    """Return a column as Arrow strings, with "" for its empty cells."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).where(column.notna(), "").map(str)
    text = pa.array(column, type=pa.large_string(), from_pandas=True)
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text.fill_null("") if text.null_count else text


def distinct_text(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """Return a column's distinct cells as text, and for each row its place among them."""
    coded = as_text(column).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def is_numeric(column: pd.Series) -> bool:
    """Say whether a column is already stored as real numbers or booleans."""
    return column.dtype.kind in "biuf"


def read_numbers(
    column: pd.Series, mark: str = "", table: str = "The table"
) -> tuple[np.ndarray, np.ndarray]:
    """Return a column's numbers (NaN where there is none), and a mask of the cells that hold words.

    `mark` is the decimal mark to use if the column's own cells do not settle it.
    """
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if is_numeric(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), bool)
    if column.dtype == object:
        typed = np.array([isinstance(cell, float) for cell in column], dtype=bool)
        if typed.any():  # A sheet mixes real numbers with text, and only text has a decimal mark.
            values, words = read_numbers(column.mask(typed, ""), mark, table)
            return np.where(typed, column.where(typed).to_numpy(dtype=np.float64), values), words
    text = as_text(column)
    own_mark, doubtful = _decimal_evidence(text) if mark == "," or _holds(text, ",") else (".", None)
    if not (own_mark or mark) and doubtful is not None:
        raise InputError(
            f"{locate(column, pc.index(text, doubtful).as_py(), table)}: the comma in {quoted(doubtful)} may "
            "mark decimals or thousands. Name the decimal mark: --decimal point, or --decimal comma."
        )
    return _parse_column(text, own_mark or mark or ".")


def decimal_mark(columns: Iterable[pd.Series]) -> str:
    """Return the decimal mark that most of a table's text columns show, or "" if none shows one."""
    worded = (column for column in columns if not is_numeric(column) and may_hold_numbers(column))
    samples = [as_text(sample_cells(column, 5 * _SAMPLE)) for column in worded]
    if not any(_holds(sample, ",") for sample in samples):
        return ""
    votes = [_decimal_evidence(sample)[0] for sample in samples]
    points, commas = votes.count("."), votes.count(",")
    return "" if points == commas else "." if points > commas else ","


def may_hold_numbers(column: pd.Series) -> bool:
    """Say from a sample whether parsing the whole column is worth the time."""
    if column.dtype.kind in "biufm":
        return True
    sample = as_text(sample_cells(column, 16)).to_pylist()
    readings = [(parse_number(cell, "."), parse_number(cell, ",")) for cell in sample]
    words = readings.count((None, None))
    gaps = sum(point is not None and math.isnan(point) for point, _ in readings)
    return words < 4 or words <= 0.75 * (len(sample) - gaps)


def locate(column: pd.Series, position: int, table: str) -> str:
    """Name one cell for a message."""
    return f"{table}, column {quoted(column.name)}, row {column.index[position]}"


def sample_cells(column: pd.Series, size: int) -> pd.Series:
    """Return at most `size` cells. Every n-th cell would not do: tables often repeat with a period."""
    return column if len(column) <= size else column.iloc[_positions(len(column), size)]


@functools.lru_cache(maxsize=16)
def _positions(count: int, size: int) -> np.ndarray:
    return sample_indices(count, size)


def _holds(text: pa.Array, character: str) -> bool:
    # Searching the buffer that all cells share is 20 times faster than asking each cell.
    buffer = text.buffers()[2]
    return buffer is not None and character.encode() in buffer.to_pybytes()


def _decimal_evidence(text: pa.Array) -> tuple[str, str | None]:
    """Return the mark under which more cells are numbers, and a cell whose comma is in doubt."""
    marked = text.filter(pc.or_(pc.match_substring(text, ","), pc.match_substring(text, ".")))
    lead, doubtful = 0, None
    for cell in marked[:: max(1, len(marked) // _SAMPLE)].unique().to_pylist():
        point, comma = parse_number(cell, "."), parse_number(cell, ",")
        lead += (point is not None) - (comma is not None)
        if point is not None and comma is not None and abs(point - comma) > 0 and "," in cell:
            doubtful = cell
        if abs(lead) >= _CLEAR_LEAD:
            break
    return ("" if lead == 0 else "." if lead > 0 else ","), doubtful


def _parse_column(text: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    words = np.zeros(len(text), bool)
    if mark == "." and (values := _cast(text)) is not None:
        return values, words
    # Plain cells stay in Arrow; the others are parsed once for each spelling.
    text = pc.ascii_trim_whitespace(text)
    plain = pc.match_substring_regex(text, rf"^-?\d+([{mark}]\d+)?([eE][+-]?\d+)?$")
    chosen = plain.to_numpy(zero_copy_only=False)
    values = np.empty(len(text))
    values[chosen] = pc.replace_substring(text.filter(plain), mark, ".").cast(pa.float64())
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
