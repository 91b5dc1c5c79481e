"""One plan for the columns of both domains, shared by files and DataFrames and saved with the model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.column_kinds import ColumnKinds, refuse_words, sort_columns, table_name
from domainbridge.encode.free_text import TextPlan, plan_text
from domainbridge.encode.names import find_columns, value_key
from domainbridge.errors import InputError
from domainbridge.numerics.saveable import saveable


@saveable("column_plan", "numbers", "categories", "text", "left_out", "decimal")
class ColumnPlan:
    """Turns a table into a matrix: numbers, then each category as a code from 0, then the text.

    Attributes
    ----------
    numbers : the numeric columns. A missing value becomes NaN.
    categories : the values kept for each category column. Any other value, or none, becomes NaN.
    text : the plan for free-text columns, if there are any.
    left_out : the reason for each column that is not used.
    decimal : the source's decimal mark, for cells such as "1,234" that could be read both ways.
    """

    numbers: tuple[str, ...]
    categories: dict[str, tuple[str, ...]]
    text: TextPlan | None
    left_out: dict[str, str]
    decimal: str = ""

    @property
    def columns_used(self) -> tuple[str, ...]:
        return (*self.numbers, *self.categories, *(self.text.vocabularies if self.text else ()))

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """For each column of the matrix, the table's column that it came from. This names no cell."""
        return (*self.numbers, *self.categories, *(self.text.feature_columns if self.text else ()))

    @property
    def holds(self) -> tuple[str, ...]:
        """What of the user's a saved plan contains, besides column names."""
        kept = {"category names": self.categories, "a vocabulary": self.text}
        return tuple(phrase for phrase, present in kept.items() if present)

    def __call__(self, frame: pd.DataFrame) -> Any:
        """Return the table as a float array, or as CSR if it is only text or only sparse columns."""
        places = find_columns(self.columns_used, frame.columns, table_name(frame))
        first_category, first_text = len(self.numbers), len(self.numbers) + len(self.categories)
        blocks = [number_block(frame, places[:first_category], self.decimal)] if self.numbers else []
        for place, values in zip(places[first_category:first_text], self.categories.values(), strict=True):
            blocks.append(_codes(frame.iloc[:, place], values))
        if self.text:
            blocks.append(self.text([frame.iloc[:, place] for place in places[first_text:]]))
        if len(blocks) == 1:
            return blocks[0]
        return np.hstack([block.toarray() if hasattr(block, "toarray") else block for block in blocks])


def plan_columns(
    sources: list[pd.DataFrame], targets: list[pd.DataFrame], kinds: ColumnKinds | None = None
) -> ColumnPlan:
    """Decide what each of the source's columns is, unless `kinds` says, and learn the vocabulary."""
    kinds = kinds or sort_columns(sources, targets)
    texts = {
        name: [frame.iloc[:, find_columns([name], frame.columns, "")[0]] for frame in (*sources, *targets)]
        for name in kinds.texts
    }
    text = (
        plan_text(texts, sum(map(len, sources)), as_topics=bool(kinds.numbers or kinds.categories))
        if texts
        else None
    )
    unused = {
        name: "text in which no word recurs" for name in texts if not text or name not in text.vocabularies
    }
    plan = ColumnPlan(tuple(kinds.numbers), kinds.categories, text, kinds.left_out | unused, kinds.decimal)
    if not plan.columns_used:
        raise InputError(f"{table_name(sources[0], 'The source')} has only text in which no word recurs.")
    return plan


def number_block(frame: pd.DataFrame, places: list[int], decimal: str = "") -> Any:
    """Return the columns at `places` as floats. A word or an infinity is an error that names its cell."""
    table = table_name(frame)
    chosen = frame if places == list(range(frame.shape[1])) else frame.iloc[:, places]
    dtypes = set(chosen.dtypes)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return chosen.sparse.to_coo().tocsr()
    if all(dtype.kind in "biuf" for dtype in dtypes):
        single = dtypes == {np.dtype(np.float32)}
        plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)  # These need no copy.
        block = chosen.to_numpy(
            np.float32 if single else np.float64, **({} if plain else {"na_value": np.nan})
        )
    else:
        block = np.empty(chosen.shape, order="F")
        for at, (_, column) in enumerate(chosen.items()):
            block[:, at], words = cells.read_numbers(column, decimal, table)
            refuse_words(column, words, table)
    if block.size and np.isinf([np.fmin.reduce(block, axis=None), np.fmax.reduce(block, axis=None)]).any():
        row, at = np.argwhere(np.isinf(block))[0]
        raise InputError(
            f"{cells.locate(chosen.iloc[:, at], row, table)}: the value is infinite. "
            "Replace infinity with a number, or empty the cell."
        )
    return block


def _codes(column: pd.Series, values: tuple[str, ...]) -> np.ndarray:
    spellings, codes = cells.distinct_text(column)
    place = {value: at for at, value in enumerate(values)}
    return np.array([place.get(value_key(spelling), np.nan) for spelling in spellings], np.float32)[
        codes, None
    ]
