"""The cells of a label column that holds a quantity."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from domainbridge.data.outcome import CLASSIFICATION, REGRESSION, Quantity
from domainbridge.encode import cells
from domainbridge.encode.names import match_names, tidy
from domainbridge.encode.notation import SPANS, Notation, is_written
from domainbridge.encode.number_columns import shared_unit, units_of
from domainbridge.errors import InputError
from domainbridge.jobs.features import Features
from domainbridge.jobs.label_cells import Spellings, TooManyClassesError, find_classes
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import listed, quoted

_LABEL = "label"
_NOT_YET = frozenset({"unlabelled", "unlabeled", "tbd"})
_SAMPLE = 200
#: Up to this many numbers, as in digits or a rating, are plainly classes.
_FEW_CLASSES = 12


@dataclass(frozen=True, kw_only=True)
class NumericLabels(Spellings):
    """How the source writes its labels, where those are numbers and not classes."""

    notation: Notation
    #: Where no source label is negative, several of -1 mark rows without a label, as they do among classes.
    is_positive: bool = False

    by_key: dict[str, Any] = field(default_factory=dict)

    outcome: ClassVar[type] = Quantity

    @classmethod
    def of(cls, columns: Sequence[pd.Series], notation: Notation, where: str) -> NumericLabels:
        """`notation` is that of the source's other columns."""
        labels = cls(
            notation=_with_unit(Notation(notation.decimal), columns[0], where).shown_by({_LABEL: columns[0]})
        )
        values = np.concatenate([labels.numbers(column) for column in columns])
        if len(distinct := pd.unique(values[~np.isnan(values)])) < 2:
            found = f"only one value, {distinct[0]:g}" if len(distinct) else "no labels"
            raise InputError(f"{where} holds {found}. Check --label, and that the labelled file comes first.")
        return replace(labels, is_positive=bool(distinct.min() >= 0))

    def numbers(self, column: pd.Series) -> np.ndarray:
        """Return each cell's number, or NaN. A cell that holds anything else is an error that names it."""
        notation = (
            self.notation
            if self.notation.units
            else _with_unit(self.notation, column, cells.table_name(column))
        )
        values, words = notation.shown_by({_LABEL: column}).read(_LABEL, column)
        if words.any():
            spellings = column[words].map(lambda cell: tidy(str(cell)).casefold())
            is_placeholder = words.all() and spellings.nunique() == 1
            words[words] = ~spellings.isin(_NOT_YET) & (not is_placeholder)
        if (wrong := words | np.isinf(values)).any():
            first, unit = int(wrong.argmax()), notation.units.get(_LABEL)
            kind = f" of {unit}" if unit and unit != SPANS else ""
            kind += "" if wrong.all() else " like the others"
            more = f" (nor are {wrong.sum() - 1:,} more below it)" if wrong.sum() > 1 else ""
            raise InputError(
                f"{cells.locate(column, first)}: the label {quoted(column.iloc[first])} is not a number"
                f"{kind}{more}. Correct the cell or empty it, or give "
                "--task classification."
            )
        return values

    def read(self, column: pd.Series) -> np.ndarray:
        """Return each cell's number, or None if it has none."""
        values = self.numbers(column)
        is_mark = (values == -1) & (self.is_positive and np.mean(values == -1) > 0.2)
        return np.where(np.isnan(values) | is_mark, np.array(None), values)

    def strangers(self, labels: np.ndarray) -> np.ndarray:
        """Any number may be a label."""
        return np.zeros(len(labels), bool)

    def typed(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float64)


def find_labels(features: Features, options: TableOptions, where: str, notes: list[str]) -> Spellings:
    """Return the reader of the labels. Numbers that are too varied to be classes are a quantity."""
    columns, task = features.source_labels, options.task
    if task != REGRESSION and not (task is None and match_names(options.number, [features.label])):
        is_declared = features.label_declared or task == CLASSIFICATION
        try:
            classes = find_classes(columns, where, notes, declared=is_declared, typed=features.label_typed)
        except TooManyClassesError:
            if not _holds_numbers(columns[0]):
                raise
        else:
            few = min(_FEW_CLASSES, sum(map(len, columns)) / 2)
            if len(classes.by_key) > few and not is_declared and _holds_numbers(columns[0]):
                notes.append(
                    f"The label's {len(classes.by_key)} different numbers are taken for classes. If they are "
                    "amounts, give --task regression."
                )
            return classes
    kinds = features.kinds[0]
    notation = kinds.notation if kinds else Notation(options.decimal_mark)
    return NumericLabels.of(columns, notation, where)


def _holds_numbers(column: pd.Series) -> bool:
    """Say whether nearly all of a column's filled cells are numbers, with a unit or without."""
    return cells.mostly_numbers(sample := _filled_sample(column)) or bool(
        units_of(sample) or shared_unit(sample)
    )


def _filled_sample(column: pd.Series) -> list[str]:
    spellings = cells.distinct_text(cells.sample_cells(column, 100 * _SAMPLE))[0]
    return [cell.strip() for cell in spellings if tidy(cell).casefold() not in cells.MISSING_NUMBER][:_SAMPLE]


def _with_unit(notation: Notation, column: pd.Series, where: str) -> Notation:
    if len(units := units_of(sample := _filled_sample(column) if is_written(column) else [])) > 1:
        raise InputError(
            f"{where}: the labels have different units ({listed(sorted(units))}). Convert them to one."
        )
    return replace(notation, units={_LABEL: unit}) if (unit := shared_unit(sample)) else notation
