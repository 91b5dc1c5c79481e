"""One plan for the columns of both domains, shared by files and DataFrames and saved with the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.encode.categories import category_codes, indicator_counts, value_codes
from domainbridge.encode.cells import as_text, table_name
from domainbridge.encode.column_kinds import ColumnKinds, sort_columns
from domainbridge.encode.free_text import TextPlan, plan_text
from domainbridge.encode.names import find_columns, value_key
from domainbridge.encode.notation import Notation
from domainbridge.encode.pretrained.checkpoint import IMAGES, TEXTS
from domainbridge.encode.pretrained.encoded_columns import EncodedColumn, Encoders, plan_encoded
from domainbridge.encode.vectors import spread_vectors
from domainbridge.errors import InputError
from domainbridge.numerics.saveable import saveable

#: Up to so many rows are read cell by cell: pandas and Arrow take longer to hand over each column.
_FEW_ROWS = 16
#: Words add what an encoder smooths over, such as "up" and "down", but need enough topics to weigh against it.
_TOPICS_BESIDE_ENCODER, _ROWS_A_TOPIC = 64, 10


@saveable("column_plan", "numbers", "categories", "text", "left_out", "notation", "indicators", "encoded")
class ColumnPlan:
    """Turns a table into a matrix: numbers, then each category as a code from 0, then words, then encoders' features.

    Attributes
    ----------
    numbers : the numeric columns. A missing value becomes NaN.
    categories : the values kept for each category column, the commonest first. Any other, or none, becomes NaN.
    text : the plan for free-text columns, if there are any.
    left_out : the reason for each column that is not used.
    notation : the decimal marks and units that the fit read.
    indicators : how many of each category's first values get a column each, for methods that take no codes.
    encoded : the columns of text and of images that go through a pretrained model.
    """

    numbers: tuple[str, ...]
    categories: dict[str, tuple[str, ...]]
    text: TextPlan | None
    left_out: dict[str, str]
    notation: Notation = field(default_factory=Notation)
    indicators: tuple[int, ...] = ()
    encoded: tuple[EncodedColumn, ...] = ()

    @property
    def columns_used(self) -> tuple[str, ...]:
        items = (*(self.text.vocabularies if self.text else ()), *(each.name for each in self.encoded))
        return (*self.numbers, *self.categories, *dict.fromkeys(items))

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """For each column of the matrix, the table's column that it came from. This names no cell."""
        encoded = (name for each in self.encoded for name in [each.name] * each.width)
        return (*self.numbers, *self.categories, *(self.text.feature_columns if self.text else ()), *encoded)

    @property
    def holds(self) -> tuple[str, ...]:
        """What of the user's a saved plan contains, besides column names."""
        kept = {"category names": self.categories, "a vocabulary": self.text}
        return tuple(phrase for phrase, present in kept.items() if present)

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {name: value_codes(kept) for name, kept in self.categories.items()}

    def __call__(self, frame: pd.DataFrame) -> Any:
        """Return the table as a float array, or as CSR if it is only text or only sparse columns."""
        frame = spread_vectors(frame, used := self.columns_used)
        places = dict(zip(used, find_columns(used, frame.columns.tolist(), table_name(frame)), strict=True))
        is_few = len(frame) <= _FEW_ROWS and len(used) > len(self.numbers) and not self.encoded
        blocks = (is_few and self._by_cell(frame, places)) or self._by_column(frame, places)
        blocks += [each(frame.iloc[:, places[each.name]], alone=len(used) == 1) for each in self.encoded]
        if len(blocks) == 1:
            return blocks[0]
        return np.hstack([block.toarray() if sparse.issparse(block) else block for block in blocks])

    def _by_column(self, frame: pd.DataFrame, places: dict[str, int]) -> list[Any]:
        blocks = []
        if self.numbers:
            blocks.append(self.notation.block(frame, {name: places[name] for name in self.numbers})[0])
        if self.categories:
            coded = [
                category_codes(frame.iloc[:, places[name]], codes) for name, codes in self._codes.items()
            ]
            blocks.append(np.column_stack(coded))
        if self.text:
            columns = [frame.iloc[:, places[name]] for name in self.text.vocabularies]
            blocks.append(self.text([as_text(column).to_pylist() for column in columns]))
        return blocks

    def _by_cell(self, frame: pd.DataFrame, places: dict[str, int]) -> list[Any]:
        """As `_by_column`, or nothing if a number needs a closer look."""
        cells = frame.to_numpy(object)
        columns, blocks = np.where(pd.isna(cells), "", cells).T.tolist(), []
        if self.numbers:
            values = [
                [self.notation.read_cell(name, cell) for cell in columns[places[name]]]
                for name in self.numbers
            ]
            if any(None in column for column in values) or np.isinf(block := np.array(values).T).any():
                return []
            blocks.append(block)
        if self.categories:
            coded = [
                [codes.get(value_key(cell), np.nan) for cell in columns[places[name]]]
                for name, codes in self._codes.items()
            ]
            blocks.append(np.array(coded, np.float32).T)
        if self.text:
            blocks.append(
                self.text([list(map(str, columns[places[name]])) for name in self.text.vocabularies])
            )
        return blocks


def plan_columns(
    sources: list[pd.DataFrame],
    targets: list[pd.DataFrame],
    kinds: ColumnKinds | None = None,
    encoders: Encoders = None,
    unseen: Sequence[pd.DataFrame] = (),
) -> ColumnPlan:
    """Decide what each of the source's columns is, unless `kinds` says, and learn the vocabulary.

    Nothing is learned from the `unseen` tables, but an encoder must know their language too.
    """
    kinds = kinds or sort_columns(sources, targets)
    frames = [spread_vectors(frame, kinds.texts) for frame in (*sources, *targets)]
    texts, images = _columns_named(kinds.texts, frames), _columns_named(kinds.images, frames)
    is_mixed = bool(kinds.numbers or kinds.categories)
    encoded = plan_encoded(
        {TEXTS: texts, IMAGES: images},
        encoders,
        unseen,
        beside_others=is_mixed,
        has_target=bool(targets or unseen),
    )
    text, rows = None, sum(map(len, frames))
    if texts:
        fewest = 0 if is_mixed else min(_TOPICS_BESIDE_ENCODER, rows // _ROWS_A_TOPIC)
        as_topics = is_mixed or bool(encoded)
        text = plan_text(texts, sum(map(len, sources)), as_topics=as_topics, fewest_topics=fewest)
    used = {*(text.vocabularies if text else ()), *(each.name for each in encoded)}
    unused = {name: "text in which no word recurs" for name in texts if name not in used}
    plan = ColumnPlan(
        tuple(kinds.numbers),
        {name: tuple(counts) for name, counts in kinds.categories.items()},
        text,
        kinds.left_out | unused,
        kinds.notation,
        tuple(indicator_counts(kinds.categories, rows).values()),
        encoded,
    )
    if not plan.columns_used:
        raise InputError(f"{table_name(sources[0], 'The source')} has only text in which no word recurs.")
    return plan


def _columns_named(names: list[str], frames: list[pd.DataFrame]) -> dict[str, list[pd.Series]]:
    places = [find_columns(names, frame.columns, table_name(frame)) for frame in frames]
    return {
        name: [frame.iloc[:, found[at]] for frame, found in zip(frames, places, strict=True)]
        for at, name in enumerate(names)
    }
