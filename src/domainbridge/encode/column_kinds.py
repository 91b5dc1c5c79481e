"""What each column is: a number, a category, free text, images, or something to leave out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.bookkeeping import DATE, IDENTIFIER, is_date, reason_to_drop, suspects
from domainbridge.encode.categories import Tally, value_codes
from domainbridge.encode.column import Column, gather_column
from domainbridge.encode.free_text import are_sentences, are_sequences, share_words
from domainbridge.encode.names import find_columns, match_names
from domainbridge.encode.notation import Notation
from domainbridge.encode.number_columns import as_numbers, find_notation, refuse_mixed_units
from domainbridge.encode.pretrained.image_cells import count_found
from domainbridge.encode.vectors import find_vectors, spread_vectors
from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

#: What the user may declare a column to be.
KINDS = NUMBER, CATEGORY, TEXT, IMAGE, IGNORE = "number", "category", "text", "image", "ignore"
IGNORED = "declared as one to ignore"

_HEAD_ROWS, _ROWS_FOR_EMPTY = 64, 20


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
    first, title = sources[0], cells.table_name(sources[0])
    names = [str(name) for name in first.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{title} has more than one column named {listed(repeated)}. Rename them.")
    given = {str(name): kind for name, kind in (declared or {}).items()}
    skipped = match_names([name for name, kind in given.items() if kind != NUMBER], names).values()
    parts = find_vectors(first, set(skipped))
    frames = [spread_vectors(frame, [*names, *parts]) for frame in (*sources, *targets)]
    known = list(dict.fromkeys([*names, *parts]))
    given = dict(
        zip((known[at] for at in find_columns(list(given), known, title)), given.values(), strict=True)
    )
    names = [str(name) for name in frames[0].columns]
    places = [match_names(names, frame.columns) for frame in frames]
    plain = _plain_numbers(frames, places, len(sources)) - given.keys()
    columns = {name: gather_column(name, frames, places, len(sources)) for name in names if name not in plain}
    open_to_numbers = [each for name, each in columns.items() if given.get(name, NUMBER) == NUMBER]
    kinds = ColumnKinds(notation=find_notation(open_to_numbers, given, notation or Notation()))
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
    odd = suspects(source := head(0), target) | _is_ticked(source)
    odd |= np.isnan(target).all(axis=0) & (len(target) > 0)
    return {name for name, is_odd in zip(names, odd, strict=True) if not is_odd}


def _is_ticked(values: np.ndarray) -> np.ndarray:
    """Mark columns of gaps and at most one number, such as a box ticked with 1. Filling gaps would erase them."""
    return np.isnan(values).any(axis=0) & ~(np.fmin.reduce(values) < np.fmax.reduce(values))


def _sort_one(kinds: ColumnKinds, column: Column, declared: Any, encoded: bool) -> str:
    """Enter a column under its kind, or return why it is left out."""
    if declared == IGNORE:
        return IGNORED
    if declared in (NUMBER, TEXT):
        (kinds.numbers if declared == NUMBER else kinds.texts).append(column.name)
        return ""
    if declared == CATEGORY:
        return _sort_words(kinds, column, may_be_text=False)
    if declared is None and not column.pictures and _is_lacking(column):
        return "empty in the target"
    if declared == IMAGE or count_found(pictures := column.pictures):
        kinds.images.append(column.name)
        return ""
    if 2 * len(set(map(str, pictures))) > len(pictures):
        return f"names of image files that are not found, such as {quoted(pictures[0])}"
    if column.dtype.kind == "M" or sum(map(is_date, column.sample)) > 0.8 * len(column.sample):
        return DATE
    if numbers := as_numbers(column, kinds.notation):
        if _is_ticked(np.concatenate(numbers[0])[:, None])[0] and not _sort_words(
            kinds, column, may_be_text=False
        ):
            return ""
        if not (reason := reason_to_drop(*numbers)):
            kinds.numbers.append(column.name)
        return reason
    return _sort_words(kinds, column, may_be_text=True, encoded=encoded)


def _is_lacking(column: Column) -> bool:
    """Say whether the target has no value where the source mostly has one, so that a gap has no learned meaning."""
    firsts = [part.iloc[:4] for part in column.targets]  # These nearly always settle it.
    if sum(map(len, column.targets)) < _ROWS_FOR_EMPTY or Tally.of(firsts).filled:
        return False
    is_usual = Tally.of(column.sources).filled > 0.75 * sum(map(len, column.sources))
    return is_usual and not Tally.of(column.targets).filled


def _sort_words(kinds: ColumnKinds, column: Column, *, may_be_text: bool, encoded: bool = False) -> str:
    """Values that repeat are a category. Cells that do not, but whose words do, are text."""
    is_open = may_be_text and not column.is_categorical
    if is_open and are_sentences(column.sample):
        kinds.texts.append(column.name)
        return ""
    source, target = Tally.of(column.sources), Tally.of(column.targets)
    if not source.filled:
        return "empty in the source"
    if source.distinct == 1 and source.filled == sum(map(len, column.sources)):
        return "the same in every row of the source"
    kept, repeats = source.recurring(), source.distinct <= source.filled / 2
    is_shared = target.filled < 5 or not value_codes(source.counts).keys().isdisjoint(target.counts)
    if is_open and not repeats:
        refuse_mixed_units(column)
    if (
        may_be_text
        and not (repeats and is_shared)
        and (share_words(source.counts, () if encoded else target.counts) or are_sequences(column.sample))
    ):
        kinds.texts.append(column.name)
    elif not kept and source.filled < min(5, sum(map(len, column.sources))):
        return "nearly empty in the source"
    elif not kept or (is_open and source.distinct > max(16, 0.8 * source.filled)):
        return IDENTIFIER
    elif not is_shared:
        return "a category with no value in common between source and target"
    else:
        kinds.categories[column.name] = kept
    return ""
