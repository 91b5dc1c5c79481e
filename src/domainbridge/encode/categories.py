"""The values of a category column: which are kept, their codes, and how many get a column of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from domainbridge.encode.cells import as_text, distinct_text, missing_marks
from domainbridge.encode.names import value_key

MAX_CATEGORIES = 10_000
#: The most indicator columns for one category column and, but for `_FEWEST_INDICATORS` each, for a table.
MAX_INDICATORS, MAX_TABLE_INDICATORS = 200, 1_000
_FEWEST_INDICATORS, _FEWEST_TABLE_INDICATORS = 10, 256
_INDICATOR_CELLS = 1 << 25
_SYNONYMS = (("yes", "y", "true", "1"), ("no", "n", "false", "0"), ("male", "m"), ("female", "f"))


@dataclass(frozen=True)
class Tally:
    """How often each value of a column occurs. Missing cells do not count."""

    #: Of the commonest values, by `value_key`.
    counts: Counter[str]
    filled: int
    distinct: int

    @classmethod
    def of(cls, columns: list[pd.Series]) -> Tally:
        spelled, rare_rows, rare_values = Counter[str](), 0, 0
        for column in columns:
            spellings, counts = pc.value_counts(as_text(column)).flatten()
            order = np.argsort(-(counts := counts.to_numpy()), kind="stable")
            common, rare = np.split(order, [2 * MAX_CATEGORIES])
            spelled.update(
                dict(zip(spellings.take(common).to_pylist(), counts[common].tolist(), strict=True))
            )
            rare_rows, rare_values = rare_rows + int(counts[rare].sum()), rare_values + len(rare)
        keyed, marks = Counter[str](), missing_marks(spelled)
        for spelling, count in spelled.items():
            if spelling not in marks:
                keyed[value_key(spelling)] += count
        return cls(keyed, keyed.total() + rare_rows, len(keyed) + rare_values)

    def recurring(self) -> dict[str, int]:
        """The values to keep, the commonest first. A value of one row teaches nothing, and names that row."""
        kept = sorted((-count, key) for key, count in self.counts.items() if count >= 2)
        return {key: -count for count, key in kept[:MAX_CATEGORIES]}


def value_codes(values: Iterable[str]) -> dict[str, int]:
    """Return each value's code. Another site may write Y or 1 for yes, and F for female."""
    codes = {value: at for at, value in enumerate(values)}
    for pair in _SYNONYMS[:2], _SYNONYMS[2:]:
        found = [[codes[word] for word in words if word in codes] for words in pair]
        if all(len(each) == 1 for each in found) and len(codes) <= 3:
            return {word: each[0] for words, each in zip(pair, found, strict=True) for word in words} | codes
    return codes


def respellings(column: pd.Series, values: Sequence[str]) -> dict[str, str]:
    """Return the column's cells that `value_codes` takes for other words, each with that word."""
    if len(codes := value_codes(values)) == len(values):
        return {}
    keys = {spelling: value_key(spelling) for spelling in distinct_text(column)[0]}
    return {cell: values[codes[key]] for cell, key in keys.items() if key in codes and key not in values}


def indicator_counts(categories: Mapping[str, Mapping[str, int]], rows: int) -> dict[str, int]:
    """Return how many of each column's commonest values get an indicator, in tables of `rows` rows in all."""
    worthy = {}
    for name, values in categories.items():
        # Standardising would make the indicator of a value that one row in a thousand has huge.
        fewest = sum(values.values()) // 1000
        worthy[name] = [count for count in values.values() if count >= fewest][:MAX_INDICATORS]
    room = int(np.clip(_INDICATOR_CELLS // rows, _FEWEST_TABLE_INDICATORS, MAX_TABLE_INDICATORS))
    ranked = sorted(((count, name) for name, counts in worthy.items() for count in counts), reverse=True)
    taken = Counter(name for _, name in ranked[:room])
    return {
        name: max(taken[name], min(len(counts), _FEWEST_INDICATORS), 1) for name, counts in worthy.items()
    }


def category_codes(column: pd.Series, codes: Mapping[str, int]) -> np.ndarray:
    """Return each cell's code, or NaN for a value that has none."""
    spellings, places = distinct_text(column)
    return np.array([codes.get(value_key(spelling), np.nan) for spelling in spellings], np.float32)[places]
