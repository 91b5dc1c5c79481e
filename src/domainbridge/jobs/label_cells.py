"""What the cells of a label column mean, and what the target's labels are for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from domainbridge.data.outcome import Classes
from domainbridge.encode import cells
from domainbridge.encode.names import nearest_hint, tidy, value_key
from domainbridge.encode.notation import is_written
from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

MAX_NUMBERED_CLASSES = 100
_MAX_FRACTIONAL_CLASSES = 20
_WITH_ZEROS = re.compile(r"-?\d+[.,]0+")
_UNLABELLED = cells.MISSING_NUMBER | {"-1", "unlabelled", "unlabeled", "tbd"}


class TooManyClassesError(InputError):
    """The labels are too varied to be classes."""


@dataclass(frozen=True)
class Spellings:
    """The source's classes, each under the key that all its spellings share."""

    by_key: dict[str, Any]
    #: The source's marks for no label, which may be close to a class: NA beside Na.
    blanks: frozenset[str] = frozenset()

    outcome: ClassVar[type] = Classes

    def read(self, column: pd.Series) -> np.ndarray:
        """Return each cell's class, None if it has none, or the cell's text if that is no class."""
        spellings, codes = cells.distinct_text(column)
        # Beside -1 and +1, svmlight writes 0 for a row without a label.
        blank = _UNLABELLED | {"0"} if self.by_key.keys() == {"-1", "1"} else _UNLABELLED
        keys = map(value_key, spellings)
        meant = [
            None
            if tidy(spelling) in self.blanks
            else self.by_key.get(key, None if key in blank else tidy(spelling))
            for key, spelling in zip(keys, spellings, strict=True)
        ]
        return np.array(meant, dtype=object)[codes]

    def strangers(self, labels: np.ndarray) -> np.ndarray:
        """Mark the labels that are no class of the source."""
        return pd.notna(labels) & ~pd.Series(labels, dtype=object).isin(list(self.by_key.values())).to_numpy()

    def refuse_strangers(self, labels: np.ndarray, table: str, rows: Sequence[Any], remedy: str) -> None:
        if (strange := self.strangers(labels)).any():
            first, known = int(strange.argmax()), self.by_key.values()
            hint = nearest_hint(labels[first], known)
            raise InputError(
                f"{table}, row {rows[first]}: the label {quoted(labels[first])} is not one of the source's "
                f"classes. {hint} {remedy}"
            )

    def typed(self, labels: np.ndarray) -> np.ndarray:
        """Return labels that are all classes as numbers or as strings."""
        first = next(iter(self.by_key.values()))
        return labels if isinstance(first, str) else labels.astype(type(first))


def find_classes(
    columns: Sequence[pd.Series], where: str, notes: list[str], *, declared: bool, typed: bool
) -> Spellings:
    """Collect the classes in the sources' label columns, and refuse a column that holds none."""
    written = Counter[str]()
    for column in columns:
        spellings, codes = cells.distinct_text(column)
        for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
            written[tidy(spelling)] += count
    blanks, real = cells.missing_marks(written), defaultdict[str, Counter[str]](Counter)
    for spelling, count in written.items():
        if spelling not in blanks:
            real[value_key(spelling)][spelling] = count
    if len(real) < 2:
        found = f"only one class, {quoted(next(iter(real[min(real)])))}" if real else "no labels"
        raise InputError(
            f"{where} holds {found}. At least two classes are needed: check --label, and that the labelled "
            "file comes first."
        )
    if not declared:
        _refuse_too_many(real, where)
    names = {key: counts.most_common(1)[0][0] for key, counts in sorted(real.items())}
    if all(_is_integer(key, name) for key, name in names.items()):
        # Unless the format is `typed`, a stored 1.0 says nothing: sheets and matrices hold every number so.
        as_given = typed or all(map(_is_text, columns))
        if not (as_given and all(_WITH_ZEROS.fullmatch(name) for name in names.values())):
            return Spellings({key: int(key) for key in sorted(names, key=int)})
        if all(name == str(float(key)) for key, name in names.items()):
            return Spellings({key: float(key) for key in sorted(names, key=int)})
        return Spellings(names)
    notes += [f"{listed(counts)} are read as one class." for counts in real.values() if len(counts) > 1][:5]
    return Spellings({key: _spelling(key, name) for key, name in names.items()}, frozenset(blanks))


def _is_text(column: pd.Series) -> bool:
    return is_written(column) and (column.dtype != object or pd.api.types.infer_dtype(column) == "string")


def _is_integer(key: str, name: str) -> bool:
    padded = name[0] == "0" and name[1:2].isdigit()  # 007 is a name.
    return key.isascii() and key.removeprefix("-").isdecimal() and len(key) < 18 and not padded


def _spelling(key: str, name: str) -> str:
    return key if _is_integer(key, name) else name


def _refuse_too_many(spelled: dict[str, Counter[str]], where: str) -> None:
    rows = sum(counts.total() for counts in spelled.values())
    sample = [cells.parse_number(key.replace(",", "."), ".") for key in list(spelled)[:500]]
    numbers, most = [number for number in sample if number is not None], max(20, rows / 2)
    if len(numbers) > 0.9 * len(sample):
        whole = all(number.is_integer() for number in numbers)
        most = min(MAX_NUMBERED_CLASSES if whole else _MAX_FRACTIONAL_CLASSES, max(10, rows // 3))
    if len(spelled) > most:
        raise TooManyClassesError(
            f"{where} holds {len(spelled):,} different values in {rows:,} rows, so it looks like an identifier or "
            "free text. Check --label. If these really are classes, give --task classification."
        )


def sort_target_labels(
    column: pd.Series | None,
    classes: Spellings,
    asked: str | None,
    table: str,
    notes: list[str],
    rows: Any,
    empty_rows: Any,
) -> tuple[str, np.ndarray | None]:
    """Return what the target's labels are for (none, placeholder, train, score or ignore), and the labels.

    `rows` are the rows' numbers, and `empty_rows` the positions of those that hold nothing at all.
    """
    if column is not None and asked == "ignore":
        return "ignore", None
    labels = np.array([None]) if column is None else classes.read(column)
    filled = pd.notna(labels)
    if column is None or not filled.any():
        if asked in ("train", "score"):
            raise InputError(f"--target-labels {asked} needs labels in {table}, and it has none.")
        return "none", None
    is_full = filled.sum() + len(empty_rows) == len(filled)
    one_value = len(set(labels[filled])) == 1
    if asked is None and one_value and (is_full or classes.strangers(labels).any()):
        return "placeholder", None
    if asked is None and one_value and filled.mean() > 0.2 and classes.by_key:
        _refuse_other_coding(column, filled, classes, table)
    use = asked or ("score" if is_full else "train")
    strange = classes.strangers(labels)
    if use == "train" or strange[filled].all():
        remedy = "Correct it, empty it, or give --target-labels ignore."
        classes.refuse_strangers(labels, table, rows, remedy)
    elif strange.any():
        notes.append(
            f"{table}: {strange.sum():,} of the labels ({listed(dict.fromkeys(labels[strange]), 4)}) are no class "
            "of the source, and count as errors."
        )
    return use, labels


def _refuse_other_coding(column: pd.Series, filled: np.ndarray, classes: Spellings, table: str) -> None:
    """A key of -1 and 1 against classes 0 and 1 must not be taken for training labels and gaps."""
    others = set(map(value_key, cells.distinct_text(column[~filled])[0]))
    if others in ({"-1"}, {"0"}):
        raise InputError(
            f"{table}: its labels hold {others.pop()}, which is not among the source's classes "
            f"({listed(classes.by_key.values())}). Code both files alike or, if it marks rows without a label, "
            "give --target-labels train."
        )
