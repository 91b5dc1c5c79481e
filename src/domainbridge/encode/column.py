"""One column as all the tables have it, and a sample of its cells to judge it by."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.notation import is_written
from domainbridge.encode.pretrained.image_cells import image_sample
from domainbridge.errors import InputError
from domainbridge.wording import quoted

_SAMPLE = 200


@dataclass(frozen=True)
class Column:
    """One column, in each table that has it."""

    name: str
    sources: list[pd.Series]
    targets: list[pd.Series]
    #: Some filled cells of the sources, unless they are stored as numbers.
    sample: list[str]
    #: Some of the source's cells, if they are images or are named as image files are.
    pictures: list[Any]

    @property
    def dtype(self) -> Any:
        return self.sources[0].dtype

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.dtype, pd.CategoricalDtype)


def gather_column(
    name: str, frames: list[pd.DataFrame], places: list[dict[str, int]], n_sources: int
) -> Column:
    sources, targets = (
        [frames[table].iloc[:, places[table][name]] for table in side if name in places[table]]
        for side in (range(n_sources), range(n_sources, len(frames)))
    )
    if sources[0].dtype.kind == "c":
        raise InputError(
            f"Complex data not supported: column {quoted(name)}. Split it into two real columns."
        )
    pictures = image_sample(sources[0])
    written = [
        each for each in sources if is_written(each) and all(isinstance(cell, str) for cell in pictures)
    ]
    return Column(name, sources, targets, [cell for each in written for cell in _filled(each)], pictures)


def _filled(column: pd.Series) -> list[str]:
    """Return a sample of the cells that are filled, however few they are."""
    sample = cells.as_text(cells.sample_cells(column, _SAMPLE)).to_pylist()
    if 2 * sample.count("") > len(sample):
        filled = column[column.notna() & (column.astype(object) != "")]
        sample = cells.as_text(cells.sample_cells(filled, _SAMPLE)).to_pylist()
    return [cell[:2000].strip() for cell in sample if cell[:20].strip().casefold() not in cells.MISSING]
