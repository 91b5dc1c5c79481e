"""Single cells as people write them, and columns as text."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from domainbridge.encode.names import tidy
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
_DECORATED = re.compile(r"(\()?([+-])?\$? ?([+-])?([^$%()]+?) ?\$?(%)?(-)?(?(1)\))")
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[1-9]\d{{0,2}}(?:(?:[{other}]\d\d)*[{other} '\u2019]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:(?:e|d(?=[+-]))(?P<power>[+-]?\d+))?",  # Fortran writes D for E.
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_BARE = {mark: re.compile(rf"-?\d+(?:[{mark}]\d+)?", re.ASCII) for mark in ".,"}
_DURATION = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_TIME_OF_DAY = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))? ?([ap])m", re.ASCII)
_LONGEST_NUMBER = 100


def parse_number(cell: str, mark: str) -> float | None:
    """Read one cell with the given decimal mark: NaN if it is missing, None if it is no number."""
    return None if len(cell := tidy(cell)) > _LONGEST_NUMBER else _parse_short(cell, mark)


@functools.lru_cache(maxsize=1024)  # Categories repeat.
def _parse_short(cell: str, mark: str) -> float | None:
    if _BARE[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = "".join(
        "$" if unicodedata.category(sign) == "Sc" else str(unicodedata.decimal(sign, sign)) for sign in cell
    )
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    if text in MISSING_NUMBER:
        return math.nan
    if not (parts := _DECORATED.fullmatch(text)):
        return None
    bracket, sign, inner_sign, body, percent, trailing_sign = parts.groups()
    if body in _WORDS:
        value = _WORDS[body]
    elif (digits := _DIGITS[mark].fullmatch(body)) and (digits["whole"] or digits["fraction"]):
        whole = "".join(filter(str.isdigit, digits["whole"]))
        value = float(f"{whole}.{digits['fraction'] or ''}e{digits['power'] or 0}")
    elif duration := _DURATION.fullmatch(body):
        spans = zip(duration.groups("0"), (86_400, 3_600, 60, 1), strict=True)
        value = sum(float(count.replace(",", ".")) * seconds for count, seconds in spans)
    elif clock := _TIME_OF_DAY.fullmatch(body):
        hour, minute, second, half = clock.groups("0")
        value = 3_600.0 * (int(hour) % 12 + 12 * (half == "p")) + 60 * int(minute) + int(second)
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


def missing_marks(spellings: Collection[str]) -> set[str]:
    """Return those of a column's distinct cells that stand for no value.

    A mark that is written as the other values are is one of them: Na beside Cl, or NA beside EU and APAC.
    """
    marks = {cell for cell in spellings if tidy(cell).casefold().removesuffix(".") in MISSING and cell != "."}
    if not (words := {mark for mark in marks if mark.strip().isalpha()}):
        return marks
    others = [cell.strip() for cell in spellings if cell not in marks]
    if not any(cell[:2].isalpha() for cell in others) or {"yes", "true"} & set(map(str.casefold, others)):
        return marks

    def is_value(word: str) -> bool:
        if len(word) != 2 or word.istitle():
            return word.istitle()  # No program writes Na, Nan or Null for a gap.
        longest = 5 if word.isupper() else 2
        codes = [cell for cell in others if cell.isupper() == word.isupper() and 2 <= len(cell) <= longest]
        return len(codes) > 0.8 * len(others)

    return marks - {word for word in words if is_value(word.strip())}


def as_text(column: pd.Series) -> pa.Array:
    """Return a column as Arrow strings, with "" for its empty cells."""
    if pd.api.types.is_string_dtype(column.dtype):
        if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
            column = column.where(column.notna(), "").map(str)
        text = pa.array(column, type=pa.large_string(), from_pandas=True)
        if isinstance(text, pa.ChunkedArray):
            text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
        return text.fill_null("") if text.null_count else text
    spellings, codes = distinct_text(column)
    return pa.array(spellings, pa.large_string()).take(codes)


def distinct_text(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """Return a column's distinct cells as text, and for each row its place among them."""
    if pd.api.types.is_string_dtype(column.dtype):
        coded = as_text(column).dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()
    codes, values = pd.factorize(column, use_na_sentinel=False)
    cells = zip(values.astype(object), values.isna(), strict=True)
    return ["" if is_gap else str(cell) for cell, is_gap in cells], codes


def table_name(frame: pd.DataFrame | pd.Series, otherwise: str = "The table") -> str:
    """Return what messages call a table: its file's name, if a reader made it."""
    return str(frame.attrs.get("file", otherwise))


def locate(column: pd.Series, position: int) -> str:
    """Name one cell for a message."""
    return f"{table_name(column)}, column {quoted(column.name)}, row {column.index[position]}"


def sample_cells(column: pd.Series, size: int) -> pd.Series:
    """Return at most `size` cells. Every n-th cell would not do: tables often repeat with a period."""
    return column if len(column) <= size else column.iloc[_positions(len(column), size)]


@functools.lru_cache(maxsize=16)
def _positions(count: int, size: int) -> np.ndarray:
    return sample_indices(count, size)
