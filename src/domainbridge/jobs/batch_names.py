"""Cutting a file into batches by a column: by its values, or by the periods that its dates fall in."""

from __future__ import annotations

import re
from typing import Literal

import numpy as np
import pandas as pd

from domainbridge.encode.cells import distinct_text, locate
from domainbridge.encode.names import tidy
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array
from domainbridge.wording import quoted

Period = Literal["day", "week", "month", "quarter", "year"]
_EMPTY = "(empty)"
_NUMBER_OR_DATE = re.compile(r"\d{1,18}(\.\d+)?|\d{4}[-/Q][-/\d]+", re.ASCII)


def batch_names(cells: pd.Series, period: Period | None) -> dict[str, Array]:
    """The positions of each batch's rows, in the order in which the batches appear."""
    spellings, codes = distinct_text(cells)
    # A sheet or Parquet stores a day with its midnight, and a month's number as 3.0.
    names = pd.Series(
        [tidy(each).removesuffix(" 00:00:00").removesuffix(".0") for each in spellings], dtype=str
    )
    if period:
        # The day as it is written, whatever the time zone.
        days = pd.to_datetime(names.str[:10], format="ISO8601", errors="coerce")
        if (wrong := (days.isna() & (names != "")).to_numpy()[codes]).any():
            raise InputError(
                f"{locate(cells, int(wrong.argmax()))}: "
                f"{quoted(cells.iloc[wrong.argmax()])} is not a date written as 2024-03-31, which --period needs."
            )
        periods = days.dt.to_period(period[0].upper())
        names = (
            (periods.dt.start_time.dt.date if period == "week" else periods)
            .astype(str)
            .where(days.notna(), "")
        )
    batch, distinct = pd.factorize(names.replace("", _EMPTY))
    order = np.argsort(batch[codes], kind="stable")
    return dict(zip(distinct, np.split(order, np.bincount(batch[codes]).cumsum()[:-1]), strict=True))


def in_order(names: list[str]) -> list[str]:
    """Numbers, and dates that start with the year, are sorted. Other names stay in the order of the file."""
    if not all(name == _EMPTY or _NUMBER_OR_DATE.fullmatch(name) for name in names):
        return names
    return sorted(names, key=lambda name: [float(part) for part in re.findall(r"[\d.]+", name)] or [np.inf])
