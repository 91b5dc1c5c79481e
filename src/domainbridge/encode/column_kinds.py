"""What each column is: a number, a category, free text, images, or something to leave out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.bookkeeping import DATE, IDENTIFIER, is_date, reason_to_drop, suspects
from domainbridge.encode.categories import Tally
from domainbridge.encode.free_text import are_sentences, share_words
from domainbridge.encode.names import find_columns, match_names
from domainbridge.encode.notation import DATES, SPANS, Notation, as_seconds, is_written, refuse_words
from domainbridge.encode.pretrained.image_cells import count_found, image_sample
from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

#: What the user may declare a column to be.
KINDS = NUMBER, CATEGORY, TEXT, IMAGE, IGNORE = "number", "category", "text", "image", "ignore"
IGNORED = "declared as one to ignore"

_SAMPLE, _HEAD_ROWS = 200, 64
#: With more different values than this, numbers measure something. With fewer they may as well be names.
_FEW_VALUES = 20
_AMOUNT = r"(?P<amount>[(+-]{0,2}\d(?:[\d.,' \xa0\u202f]*\d)?)"
_UNIT_AFTER = re.compile(rf"[^\w\s(+-]?{_AMOUNT}\s?(?P<unit>(?:[^\W\d_]|[°/])[^\s\d)]{{0,11}}[23]?)\)?")
# Letters that touch a whole number make a code: SKU1234.
_UNIT_BEFORE = re.compile(rf"[(+-]?(?P<unit>[^\W\d_]{{1,3}}(?:\$|\.?(?=\s|\d+[.,])))\s?{_AMOUNT}\)?")
_NO_QUANTITY = re.compile(r"0\d+|\d{16,}")
_CODE = re.compile(r"[A-Z]{1,3}-?\d[\dA-Z.]+|\d+[A-Z]")


@dataclass
class ColumnKinds:
    """The columns of a source, sorted by what they are."""

    numbers: list[str] = field(default_factory=list)
    #: The count of each value that is kept, the commonest first.
    categories: dict[str, dict[str, int]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notation: Notation = field(default_factory=Notation)

    @property
    def used(self) -> list[str]:
        return [*self.numbers, *self.categories, *self.texts, *self.images]


@dataclass(frozen=True)
class _Column:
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


def sort_columns(
    sources: list[pd.DataFrame],
    targets: list[pd.DataFrame],
    declared: Mapping[Any, Any] | None = None,
    notation: Notation | None = None,
    *,
    encoded: bool = False,
) -> ColumnKinds:
    """Decide the kind of each of the first source's columns, and check that every table has those used.

    `declared` gives some columns one of `KINDS`, and `notation` is what is known of the first source's.
    Text that will be `encoded` needs no word in common with the target.
    """
    sources, targets = _titled(sources, "The source"), _titled(targets, "The target")
    frames, title = [*sources, *targets], cells.table_name(sources[0])
    names = [str(name) for name in sources[0].columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{title} has more than one column named {listed(repeated)}. Rename them.")
    given = {str(name): kind for name, kind in (declared or {}).items()}
    given = dict(
        zip((names[at] for at in find_columns(list(given), names, title)), given.values(), strict=True)
    )
    places = [match_names(names, frame.columns) for frame in frames]
    plain = _plain_numbers(frames, places, len(sources)) - given.keys()
    columns = {name: _gathered(name, frames, places, len(sources)) for name in names if name not in plain}
    kinds = ColumnKinds(notation=_notation(list(columns.values()), given, notation or Notation()))
    for name in names:
        if name in plain:
            kinds.numbers.append(name)
        elif reason := _sort_one(kinds, columns[name], given.get(name), encoded):
            kinds.left_out[name] = reason
    for frame in frames:
        remedy = "Add it, or leave it out of every table (--ignore)."
        find_columns(kinds.used, frame.columns, cells.table_name(frame), remedy)
    if not kinds.used:
        reasons = "".join(f" {quoted(name)} is {why}." for name, why in list(kinds.left_out.items())[:5])
        raise InputError(f"{title} has no column to learn from.{reasons}")
    return kinds


def _titled(frames: list[pd.DataFrame], title: str) -> list[pd.DataFrame]:
    views = [frame.copy(deep=False) for frame in frames]
    for view in views:
        view.attrs = {"file": cells.table_name(view, title)}
    return views


def _plain_numbers(frames: list[pd.DataFrame], places: list[dict[str, int]], n_sources: int) -> set[str]:
    """Return the columns of stored numbers that need no closer look, which keeps wide tables fast."""
    names = list(places[0])
    for frame, at in zip(frames, places, strict=True):
        stored = [dtype.kind in "biuf" for dtype in frame.dtypes]
        names = [name for name in names if name in at and stored[at[name]]]

    def head(table: int) -> np.ndarray:
        chosen = frames[table].iloc[:_HEAD_ROWS].iloc[:, [places[table][name] for name in names]]
        return chosen.to_numpy(np.float64, na_value=np.nan)

    target = head(n_sources) if len(frames) > n_sources else np.empty((0, len(names)))
    return {name for name, odd in zip(names, suspects(head(0), target), strict=True) if not odd}


def _gathered(name: str, frames: list[pd.DataFrame], places: list[dict[str, int]], n_sources: int) -> _Column:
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
    return _Column(name, sources, targets, [cell for each in written for cell in _filled(each)], pictures)


def _filled(column: pd.Series) -> list[str]:
    """Return a sample of the cells that are filled, however few they are."""
    sample = cells.as_text(cells.sample_cells(column, _SAMPLE)).to_pylist()
    if 2 * sample.count("") > len(sample):
        filled = column[column.notna() & (column.astype(object) != "")]
        sample = cells.as_text(cells.sample_cells(filled, _SAMPLE)).to_pylist()
    return [cell[:2000].strip() for cell in sample if cell[:20].strip().casefold() not in cells.MISSING]


def _may_be_numbers(column: _Column) -> bool:
    sample = [cell for cell in column.sample[:40] if cell.casefold() not in cells.MISSING_NUMBER]
    return not isinstance(column.dtype, pd.CategoricalDtype) and 4 * sum(map(cells.is_number, sample)) >= len(
        sample
    )


def units_of(sample: list[str]) -> set[str]:
    """Return the units, if the cells are numbers that nearly all have one: 72.5 kg, USD 12."""
    units = []
    for cell in sample:
        found = _UNIT_AFTER.fullmatch(cell) or _UNIT_BEFORE.fullmatch(cell)
        if found and cells.is_number(found["amount"].lstrip("(")) and not cells.is_number(cell):
            units.append(found["unit"].lower())
    return set(units) if len(units) > 0.8 * len(sample) else set()


def _unit(column: _Column, *, is_declared: bool) -> str:
    """Return the one unit that makes numbers of a column's cells, or "" if there is none."""
    if len(found := units_of(column.sample)) == 1:
        return found.pop()
    for unit in (SPANS, DATES) if is_declared else (SPANS,):
        if np.isnan(as_seconds(column.sample[:40], unit)).mean() < 0.1:
            return unit
    return ""


def _notation(columns: list[_Column], declared: Mapping[str, Any], known: Notation) -> Notation:
    """Return the notation of the first source or, where that shows no decimal mark, of the first table that does."""
    units, numeric = {}, []
    for column in columns:
        if (kind := declared.get(column.name)) not in (None, NUMBER) or column.pictures:
            continue
        if _may_be_numbers(column):
            numeric.append(column)
        elif kind or (column.dtype != "category" and len(set(column.sample)) > _FEW_VALUES):
            if unit := _unit(column, is_declared=bool(kind)):
                units[column.name] = unit
            if kind or column.name in units:
                numeric.append(column)
    known = replace(known, units=units)
    first = known.shown_by({column.name: column.sources[0] for column in numeric})
    if first.decimal:
        return first
    other = known.shown_by({column.name: column.targets[0] for column in numeric if column.targets})
    return other if other.decimal else first


def _sort_one(kinds: ColumnKinds, column: _Column, declared: Any, encoded: bool) -> str:
    """Enter a column under its kind, or return why it is left out."""
    if declared == IGNORE:
        return IGNORED
    if declared in (NUMBER, TEXT):
        (kinds.numbers if declared == NUMBER else kinds.texts).append(column.name)
        return ""
    if declared == CATEGORY:
        return _sort_words(kinds, column, may_be_text=False)
    if declared == IMAGE or count_found(pictures := column.pictures):
        kinds.images.append(column.name)
        return ""
    if 2 * len(set(map(str, pictures))) > len(pictures):
        return f"names of image files that are not found, such as {quoted(pictures[0])}"
    if column.dtype.kind == "M" or sum(map(is_date, column.sample)) > 0.8 * len(column.sample):
        return DATE
    if (column.name in kinds.notation.units or _may_be_numbers(column)) and (
        numbers := _as_numbers(column, kinds.notation)
    ):
        if not (reason := reason_to_drop(*numbers)):
            kinds.numbers.append(column.name)
        return reason
    return _sort_words(kinds, column, may_be_text=True, encoded=encoded)


def _as_numbers(column: _Column, notation: Notation) -> tuple[list[np.ndarray], list[np.ndarray]] | None:
    """Return the column's numbers in the sources and in the targets, or None if it holds words or codes."""
    parts, count = [*column.sources, *column.targets], len(column.sources)
    parsed = [notation.shown_by({column.name: part}).read(column.name, part) for part in parts]
    numbers = [values for values, _ in parsed[:count]], [values for values, _ in parsed[count:]]
    strays = [cells.as_text(part[words]).to_pylist() for part, (_, words) in zip(parts, parsed, strict=True)]
    values = np.concatenate(numbers[0])
    values, words = values[~np.isnan(values)], [word for part in strays[:count] for word in part]
    if not len(values):  # Marks such as "none" and "unknown" with no number beside them are a category.
        return numbers if len(set(column.sample)) < 2 and not words else None
    if _are_codes(column, [word for part in strays for word in part], values):
        return None
    if not words or (len(words) < len(values) and reason_to_drop(numbers[0], [])):
        return numbers
    # "1, 2, 3, 4+" is a category; many different numbers beside "<0.5" or "refused" is not.
    few = len(words) <= max(2, 0.05 * len(values))
    measured = len(np.unique(values)) > max(_FEW_VALUES, 4 * len(set(words)))
    if len(values) > len(words) and (few or measured):
        for part, (_, is_word) in zip(parts, parsed, strict=True):
            refuse_words(part, is_word)
    return None


def _are_codes(column: _Column, words: list[str], numbers: np.ndarray) -> bool:
    """Say whether numbers that repeat are written as no quantity is: 02139, V57 beside 428, or in 16 digits."""
    is_lettered = len(words) > 1 and all(_CODE.fullmatch(word.strip()) for word in words)
    is_long = column.dtype.kind in "iu" and np.abs(numbers).max() >= 1e15
    if not (is_lettered or is_long or any(map(_NO_QUANTITY.fullmatch, column.sample))):
        return False
    return len(np.unique(numbers)) <= 0.8 * len(numbers)


def _sort_words(kinds: ColumnKinds, column: _Column, *, may_be_text: bool, encoded: bool = False) -> str:
    """Values that repeat are a category. Cells that do not, but whose words do, are text."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if may_be_text and not is_categorical and are_sentences(column.sample):
        kinds.texts.append(column.name)
        return ""
    source, target = Tally.of(column.sources), Tally.of(column.targets)
    if not source.filled:
        return "empty in the source"
    if source.distinct == 1 and source.filled == sum(map(len, column.sources)):
        return "the same in every row of the source"
    kept, repeats = source.recurring(), source.distinct <= source.filled / 2
    is_shared = target.filled < 5 or not source.counts.keys().isdisjoint(target.counts)
    if may_be_text and not is_categorical and len(set(column.sample)) > _FEW_VALUES:
        _refuse_mixed_units(column, repeats)
    if (
        may_be_text
        and not (repeats and is_shared)
        and share_words(source.counts, () if encoded else target.counts)
    ):
        kinds.texts.append(column.name)
    elif not kept and source.filled < min(5, sum(map(len, column.sources))):
        return "nearly empty in the source"
    elif not kept or (may_be_text and not is_categorical and source.distinct > max(16, 0.8 * source.filled)):
        return IDENTIFIER
    elif not is_shared:
        return "a category with no value in common between source and target"
    else:
        kinds.categories[column.name] = kept
    return ""


def _refuse_mixed_units(column: _Column, repeats: bool) -> None:
    """Weights written "2.5 kg" and "300 g" must not pass for text or identifiers."""
    if not repeats and 1 < len(units := units_of(column.sample)) <= 5:
        raise InputError(
            f"{cells.table_name(column.sources[0])}, column {quoted(column.name)}: its numbers have different "
            f"units ({listed(sorted(units))}). Convert them to one, or declare the column a category "
            "(--category) or leave it out (--ignore)."
        )
