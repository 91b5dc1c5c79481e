"""Rows of a table that hold no data: empty ones, and totals or footnotes at the end."""

from __future__ import annotations

import numpy as np
import pandas as pd

from domainbridge.encode.cells import is_number, mostly_numbers, parse_number
from domainbridge.encode.names import tidy, value_key

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean", "合计", "合計"}
# A word that this many rows above lack is hardly one of the column's categories.
FOOTER_ROWS = 1000
FOOTER_COLUMNS = 50


def empty_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return the positions of the rows that have nothing in any cell."""
    empty = np.arange(len(frame))
    worded = np.array([dtype.kind == "O" for dtype in frame.dtypes], bool)
    # A few columns rule out most rows, so that the other columns are looked at only in the rest.
    for columns in np.split(np.flatnonzero(~worded), [8]):
        empty = empty[frame.iloc[:, columns].isna().to_numpy()[empty].all(axis=1)] if len(empty) else empty
    for at in np.flatnonzero(worded).tolist():
        if not len(empty):
            break
        text = frame.iloc[:, at].iloc[empty].astype("string").fillna("")
        empty = empty[(text.str.strip() == "").to_numpy(dtype=bool)]
    return empty


def footer_length(frame: pd.DataFrame, file: str, notes: list[str]) -> int:
    """Count the totals and footnotes at the end of a table, with the empty rows that set them apart."""
    length = len(frame)
    while len(frame) > 2 and _ends_in_footer(frame):
        notes.append(f"{file}: skipped a row of totals or a footnote at the end.")
        frame = frame.iloc[:-1]
        while len(frame) and len(empty_rows(frame.iloc[-1:])):
            frame = frame.iloc[:-1]
    return length - len(frame)


def _ends_in_footer(frame: pd.DataFrame) -> bool:
    row = frame.iloc[-1, :FOOTER_COLUMNS]
    cells = {at: tidy(cell) for at, cell in enumerate(row) if pd.notna(cell) and tidy(cell)}
    if not cells:
        return False
    place, word = next(iter(cells.items()))
    above = [str(cell) for cell in frame.iloc[:-1, place].tail(FOOTER_ROWS) if pd.notna(cell)]
    if is_number(word) or value_key(word) in map(value_key, set(above)):
        return False
    if len(cells) == 1:
        return frame.shape[1] > 2 and (": " in word or mostly_numbers(above))
    # In a small batch, "average" or "total" may well be a value of the first column.
    return value_key(word).rstrip(":") in _TOTALS and (
        len(above) == FOOTER_ROWS
        or len(set(above)) > 20
        or mostly_numbers(above)
        or any(_sums_up(frame.iloc[:, at]) for at in cells)
    )


def _sums_up(column: pd.Series) -> bool:
    """Say whether a column's last cell is the sum or the mean of the others, as far as it was rounded."""
    for mark in ".,":
        numbers = [cell if isinstance(cell, float) else parse_number(str(cell), mark) for cell in column]
        last, others = numbers[-1], pd.Series(numbers[:-1], dtype=float)
        if last and others.nunique() > 1 and np.isclose([others.sum(), others.mean()], last, rtol=1e-3).any():
            return True
    return False
