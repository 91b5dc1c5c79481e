"""What each column is: a number, a category, free text, or something to leave out."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.bookkeeping import DATE, IDENTIFIER, is_date, reason_to_drop, suspects
from domainbridge.encode.free_text import WORD
from domainbridge.encode.names import find_columns, match_names, value_key
from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

MAX_CATEGORIES = 200
_SAMPLE = 200
_COUNTED_ROWS = 8_000
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?([^\W\d]{1,10}(?:/\w+)?|°[CF]?)")
_ENCLOSED_WORD = re.compile(rf"(?<![-_@./\w])(?:{WORD})|[\u3040-\u30ff\u4e00-\u9fff]")


@dataclass
class ColumnKinds:
    """The columns of a source, sorted by what they are."""

    numbers: list[str] = field(default_factory=list)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    decimal: str = ""

    @property
    def used(self) -> list[str]:
        return [*self.numbers, *self.categories, *self.texts]


def table_name(frame: pd.DataFrame, otherwise: str = "The table") -> str:
    """Return what messages call a table: its file's name, if a reader made it."""
    return str(frame.attrs.get("file", otherwise))


def sort_columns(sources: list[pd.DataFrame], targets: list[pd.DataFrame]) -> ColumnKinds:
    """Decide the kind of each of the first source's columns, and check that every table has those used."""
    frames = [*sources, *targets]
    titles = [
        table_name(frame, "The source" if at < len(sources) else "The target")
        for at, frame in enumerate(frames)
    ]
    names = [str(name) for name in sources[0].columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{titles[0]} has more than one column named {listed(repeated)}. Rename them.")
    places = [match_names(names, frame.columns) for frame in frames]
    plain = _plain_numbers(frames, places)
    doubtful = [name for name in names if name not in plain]
    kinds = ColumnKinds()
    kinds.decimal = cells.decimal_mark(sources[0].iloc[:, places[0][name]] for name in doubtful)
    for name in names:
        if name in plain:
            kinds.numbers.append(name)
            continue
        found = [
            frame.iloc[:, at[name]] if name in at else None for frame, at in zip(frames, places, strict=True)
        ]
        source = [
            (column, title)
            for column, title in zip(found, titles[: len(sources)], strict=False)
            if column is not None
        ]
        _sort_one(kinds, name, source, [column for column in found[len(sources) :] if column is not None])
    if not kinds.used:  # Two-word titles look like people's names, and count only if there is nothing else.
        short = [name for name, why in kinds.left_out.items() if why == IDENTIFIER]
        kinds.texts = [
            name
            for name in short
            if _is_free_text(_filled_sample([sources[0].iloc[:, places[0][name]]]), 1.5)
        ]
        kinds.left_out = {name: why for name, why in kinds.left_out.items() if name not in kinds.texts}
    for frame, title in zip(frames, titles, strict=True):
        find_columns(kinds.used, frame.columns, title, "Add it, or leave it out of every table (--ignore).")
    if not kinds.used:
        reasons = "".join(f" {quoted(name)} is {why}." for name, why in list(kinds.left_out.items())[:5])
        raise InputError(f"{titles[0]} has no column to learn from.{reasons}")
    return kinds


def _plain_numbers(frames: list[pd.DataFrame], places: list[dict[str, int]]) -> set[str]:
    """Return the numeric columns that need no closer look, which keeps wide tables fast."""
    numeric = [at for at, dtype in enumerate(frames[0].dtypes) if dtype.kind in "biuf"]
    head = frames[0].iloc[:64].iloc[:, numeric]
    names = [str(name) for name in head.columns]
    suspect = suspects(names, head.to_numpy(dtype=np.float64, na_value=np.nan))
    return {
        name for name, odd in zip(names, suspect, strict=True) if not odd and all(name in at for at in places)
    }


def _sort_one(
    kinds: ColumnKinds, name: str, source: list[tuple[pd.Series, str]], target: list[pd.Series]
) -> None:
    columns = [column for column, _ in source]
    if columns[0].dtype.kind == "c":
        raise InputError(
            f"Complex data not supported: column {quoted(name)}. Split it into two real columns."
        )
    declared = isinstance(columns[0].dtype, pd.CategoricalDtype)
    sample = [] if cells.is_numeric(columns[0]) else _filled_sample(columns)
    if columns[0].dtype.kind == "M" or sum(map(is_date, sample)) > 0.8 * len(sample):
        kinds.left_out[name] = DATE
    elif not declared and (numbers := _as_numbers(source, kinds.decimal)) is not None:
        others = [cells.read_numbers(column, kinds.decimal or ".")[0] for column in target]
        if reason := reason_to_drop(name, numbers, others):
            kinds.left_out[name] = reason
        else:
            kinds.numbers.append(name)
    elif not declared and _is_free_text(sample):
        kinds.texts.append(name)
    else:
        if not declared:
            _refuse_units(sample, name, source[0][1])
        _sort_category(kinds, name, columns, _count_values(target), declared)


def _filled_sample(columns: list[pd.Series]) -> list[str]:
    sample = [
        cell for column in columns for cell in cells.as_text(cells.sample_cells(column, _SAMPLE)).to_pylist()
    ]
    return [cell[:2000].strip() for cell in sample if cell[:20].strip().casefold() not in cells.MISSING]


def _as_numbers(source: list[tuple[pd.Series, str]], mark: str) -> list[np.ndarray] | None:
    """Return the column's numbers in each source, or None if it is a column of words."""
    if not any(cells.may_hold_numbers(column) for column, _ in source):
        return None
    parsed = [cells.read_numbers(column, mark, title) for column, title in source]
    values = np.concatenate([numbers for numbers, _ in parsed])
    values = values[~np.isnan(values)]
    words = pd.concat(
        [column[mask].astype(str) for (column, _), (_, mask) in zip(source, parsed, strict=True)]
    )
    if words.empty:
        only_marks = not len(values) and len(_count_values([column for column, _ in source])) > 1
        return None if only_marks else [numbers for numbers, _ in parsed]
    # "1, 2, 3, 4+" is a category; many different numbers beside "<0.5" or "refused" is not.
    few = len(words) <= max(2, 0.05 * len(values))
    measured = len(np.unique(values)) > max(20, 4 * words.nunique())
    if len(values) > len(words) and (few or measured):
        if reason_to_drop(str(source[0][0].name), [numbers for numbers, _ in parsed], []):
            return [numbers for numbers, _ in parsed]  # It is left out, so its words do no harm.
        for (column, title), (_, mask) in zip(source, parsed, strict=True):
            refuse_words(column, mask, title)
    return None


def refuse_words(column: pd.Series, words: np.ndarray, table: str) -> None:
    """Name the first cell that holds a word in a column of numbers."""
    if words.any():
        first, count = int(words.argmax()), int(words.sum())
        more = f" (nor are {count - 1:,} more cells below it)" if count > 1 else ""
        raise InputError(
            f"{cells.locate(column, first, table)}: {quoted(column.iloc[first])} is not a number{more}, in a "
            "column of numbers. Correct or empty the cell, or declare the column a category (--category, or "
            "pandas' category dtype) or leave it out (--ignore)."
        )


def _refuse_units(sample: list[str], name: str, table: str) -> None:
    """Weights written "72.5 kg" must not pass for categories or identifiers."""
    units = {(found[1] if (found := _WITH_UNIT.fullmatch(cell)) else None) for cell in sample}
    if None not in units and len(units) <= 3 and len(set(sample)) > 20:
        raise InputError(
            f"{table}, column {quoted(name)}: cells such as {quoted(sample[0])} hold a number and a unit. "
            "Remove the units, or declare the column a category (--category) or leave it out (--ignore)."
        )


def _is_free_text(sample: list[str], fewest_words: float = 2.5) -> bool:
    if len(set(sample)) <= min(50, len(sample) / 2):
        return False
    return sum(len(_ENCLOSED_WORD.findall(cell)) for cell in sample) > fewest_words * len(sample)


def _count_values(columns: list[pd.Series]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for column in columns:
        spellings, codes = cells.distinct_text(cells.sample_cells(column, _COUNTED_ROWS))
        for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
            if (key := value_key(spelling)) not in cells.MISSING:
                counts[key] += count
    return counts


def _sort_category(
    kinds: ColumnKinds, name: str, columns: list[pd.Series], target: Counter[str], declared: bool
) -> None:
    source = _count_values(columns)
    rows, counted = source.total(), sum(min(len(column), _COUNTED_ROWS) for column in columns)
    # A category that one row in a thousand has teaches nothing, and standardising would make it huge.
    commonest = sorted(source, key=lambda key: (-source[key], key))[:MAX_CATEGORIES]
    kept = sorted(key for key in commonest if source[key] >= max(2, rows // 1000))
    if not source:
        kinds.left_out[name] = "empty in the source"
    elif len(source) == 1 and rows == counted:
        kinds.left_out[name] = "the same in every row of the source"
    elif rows < 5 and not kept and rows < counted:
        kinds.left_out[name] = "nearly empty in the source"
    elif not kept or (not declared and rows >= 20 and len(source) > 0.8 * rows):
        kinds.left_out[name] = IDENTIFIER
    elif target.total() >= 5 and not source.keys() & target.keys():
        kinds.left_out[name] = "a category with no value in common between source and target"
    else:
        kinds.categories[name] = tuple(kept)


def unseen_categories(column: pd.Series, kept: tuple[str, ...]) -> float:
    """Return the share of rows whose category the plan does not know."""
    return sum(count for key, count in _count_values([column]).items() if key not in kept) / min(
        len(column), _COUNTED_ROWS
    )
