"""Rows of a table that hold no data: empty ones, and totals or footnotes at the end."""

from __future__ import annotations

import numpy as np
import pandas as pd

from domainbridge.encode.cells import is_number, mostly_numbers
from domainbridge.encode.names import tidy, value_key

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean", "合计", "合計"}


def empty_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return the positions of the rows that have nothing in any cell."""
    empty = np.arange(len(frame))
    for at in range(frame.shape[1]):
        column = frame.iloc[:, at].iloc[empty]
        blank = (
            column.isna()
            if column.dtype.kind != "O"
            else column.astype("string").fillna("").str.strip() == ""
        )
        if not len(empty := empty[blank.to_numpy(dtype=bool)]):
            break
    return empty


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = empty_rows(frame)
    return frame.iloc[np.delete(np.arange(len(frame)), empty)] if len(empty) else frame


def without_footer(frame: pd.DataFrame, file: str, notes: list[str]) -> pd.DataFrame:
    """Drop totals and footnotes from the end of a table."""
    while len(frame) > 2 and _ends_in_footer(frame):
        notes.append(f"{file}: skipped a row of totals or a footnote at the end.")
        frame = frame.iloc[:-1]
    return frame


def _ends_in_footer(frame: pd.DataFrame) -> bool:
    cells = {at: tidy(cell) for at, cell in enumerate(frame.iloc[-1]) if pd.notna(cell) and tidy(cell)}
    if not cells:
        return False
    place, word = next(iter(cells.items()))
    above = [str(cell) for cell in frame.iloc[:-1, place].tail(1000) if pd.notna(cell)]
    if is_number(word) or value_key(word) in map(value_key, above):
        return False
    footnote = len(cells) == 1 and frame.shape[1] > 2 and (": " in word or mostly_numbers(above))
    return footnote or (value_key(word).rstrip(":") in _TOTALS and any(map(is_number, cells.values())))
