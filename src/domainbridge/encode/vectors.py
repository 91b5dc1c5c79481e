"""Columns with several numbers in each cell: an embedding, a blood pressure of 120/80, a size of 30x20x5."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domainbridge.encode import cells
from domainbridge.encode.bookkeeping import is_date
from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.wording import quoted

_PART = re.compile(r"(.+)\[(\d{1,6})\]")
_NUMBER = r"[-+]?(?:0|[1-9]\d*)(?:[.,]\d*)?(?:e[-+]?\d+)?"
_SIGN = " ?(?:[+]/-|[/x\u00d7±]) ?"
_GAP = r"[,;]\s*|\s+"
_JOINED = re.compile(rf"{_NUMBER}(?:{_SIGN}{_NUMBER}){{1,3}}(?: ?[a-wA-Z]{{2,5}})?")
_LISTED = re.compile(r"[\[({][-+.,;\deE\s]+[])}]")
_SAMPLE = 60
#: With no more different cells than this, as of 20/20 and 20/40, the column is a category.
_FEW_VALUES = 20


def find_vectors(frame: pd.DataFrame, skipped: Container[int] = ()) -> list[str]:
    """Return the names of the parts, such as ``name[0]``, of each column whose cells hold equally many numbers."""
    return [
        f"{name}[{part}]"
        for at, (name, dtype) in enumerate(frame.dtypes.items())
        if dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype) and at not in skipped
        for part in range(_width(frame.iloc[:, at]))
    ]


def spread_vectors(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return the table with a column for each of `names` that is a part of one of its columns."""
    widths: dict[str, int] = {}
    for part in (_PART.fullmatch(name) for name in names if name.endswith("]") and name not in frame):
        if part:
            widths[part[1]] = max(widths.get(part[1], 0), int(part[2]) + 1)
    if not widths or not (places := match_names(widths, frame.columns)):
        return frame
    blocks = [_block(frame.iloc[:, at], name, widths[name]) for name, at in places.items()]
    others = np.setdiff1d(range(frame.shape[1]), list(places.values()))
    spread = pd.concat([frame.iloc[:, others], *blocks], axis=1)
    spread.attrs = frame.attrs
    return spread


def _width(column: pd.Series) -> int:
    firsts = list(islice((cell for cell in column.array[:1000] if _is_list(cell) or _is_filled(cell)), 4))
    if firsts and _is_list(first := firsts[0]):
        is_number = len(first) > 0 and isinstance(first[0], int | float | np.number)
        lengths = {len(cell) if _is_list(cell) else -1 for cell in column.dropna()} - {0}
        return len(first) if is_number and len(lengths) == 1 else 0
    if not any(_is_written_vector(str(cell)) for cell in firsts):
        return 0
    sample = cells.sample_cells(column.dropna(), 10 * _SAMPLE)
    different = [cell for cell in cells.distinct_text(sample)[0] if _is_filled(cell)][:_SAMPLE]
    if len(different) <= _FEW_VALUES or np.mean([*map(_is_written_vector, different)]) < 0.9:
        return 0
    counts = np.bincount(pc.list_value_length(_split(pa.array(different))).fill_null(0))
    # "(1,200)" is an amount in brackets.
    is_vector = counts.max() >= 0.9 * len(different) and not all(map(cells.is_number, different))
    return int(counts.argmax()) if is_vector else 0


def _block(column: pd.Series, name: str, width: int) -> pd.DataFrame:
    """The first `width` parts of each cell. A cell that is empty is a gap in each."""
    if any(map(_is_list, column.dropna().array[:1])):
        lists = pa.array([np.asarray(cell, np.float64) if _is_list(cell) else None for cell in column])
    else:
        lists = _split(cells.as_text(column))
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    usual = max(width, np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if (odd := (lengths != usual) & (lengths > 0)).any():
        raise InputError(
            f"{cells.locate(column, int(odd.argmax()))}: {quoted(column.iloc[odd.argmax()])} is not {usual:,} "
            "numbers, as the other cells are. Correct or empty the cell, or leave the column out (--ignore)."
        )
    values, starts = pc.list_flatten(lists), np.cumsum(lengths) - lengths
    parts = {f"{name}[{at}]": values.take(pa.array(starts + at, mask=lengths == 0)) for at in range(width)}
    return pa.table(parts).to_pandas().set_axis(column.index)


def _split(text: pa.Array) -> pa.Array:
    """The parts stay text, so that they are read as any other numbers are."""
    text = pc.utf8_trim_whitespace(text)
    inner = pc.utf8_trim(text, "[](){} \n")
    is_gap = pc.is_in(pc.utf8_lower(inner), pa.array(sorted(cells.MISSING_NUMBER), inner.type))
    inner = pc.if_else(is_gap, None, inner)
    return pc.if_else(
        pc.equal(inner, text), pc.split_pattern_regex(inner, _SIGN), pc.split_pattern_regex(inner, _GAP)
    )


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _is_filled(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() not in cells.MISSING_NUMBER


def _is_written_vector(cell: str) -> bool:
    cell = cell.strip()
    return bool(_LISTED.fullmatch(cell) or (_JOINED.fullmatch(cell) and not is_date(cell)))
