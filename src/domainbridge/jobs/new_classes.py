"""Telling a class that the source lacks from a slip of the keyboard, in a file of labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from domainbridge.encode.names import tidy, value_key
from domainbridge.errors import InputError
from domainbridge.jobs.label_cells import Spellings
from domainbridge.wording import listed, quoted

#: Before a label, it says that the class is new, however much it looks like another.
MARK = "new: "
_MARKED = re.compile(r"new\s*:\s*(?=\S)", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d{1,17}", re.ASCII)


def unmarked(label: Any) -> Any:
    return _MARKED.sub("", label, count=1) if isinstance(label, str) and _MARKED.match(label) else label


def _within_edits(one: str, other: str, most: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped turn one into the other."""

    @cache
    def reaches(at: int, to: int, left: int) -> bool:
        while at < len(one) and to < len(other) and one[at] == other[to]:
            at, to = at + 1, to + 1
        if one[at:] == other[to:] or not left:
            return one[at:] == other[to:]
        steps = [(1, 0), (0, 1), (1, 1), *([(2, 2)] if one[at : at + 2] == other[to : to + 2][::-1] else [])]
        return any(reaches(at + a, to + b, left - 1) for a, b in steps)

    return reaches(0, 0, most)


def _is_slip(key: str, known: str) -> bool:
    """A misspelling or a short form. Names that differ only in their numbers, as in a series, are neither."""
    if re.sub(r"\d+", "0", key) == re.sub(r"\d+", "0", known) or max(len(key), len(known)) < 2:
        return False
    return known.startswith(key) or _within_edits(key, known, 1 if len(known) < 6 else 2)


def suspicion(label: Any, classes: Iterable[Any]) -> str | None:
    """Why a label that is none of the `classes` should not be taken for a new one."""
    key, names = value_key(label), {value_key(name): name for name in classes}
    numbered = [bool(_WHOLE.fullmatch(known)) for known in names]
    if _WHOLE.fullmatch(key):
        is_alike = any(numbered)
    else:
        is_alike = any(map(str.isalpha, key)) and (not all(numbered) or sum(map(str.isalpha, key)) >= 3)
    if not is_alike:
        return f"They are {listed(names.values())}."
    near = next((name for known, name in names.items() if _is_slip(key, known)), None)
    return None if near is None else f"The nearest name is {quoted(near)}."


def with_new_classes(classes: Spellings, labels: np.ndarray, table: str, rows: Sequence[Any]) -> Spellings:
    """The classes and the new ones among these labels, the commonest spelling of each. A likely slip is refused."""
    is_strange = classes.strangers(labels)
    strange, by_key = labels[is_strange].tolist(), dict(classes.by_key)
    marked = {value_key(unmarked(label)) for label in strange if unmarked(label) != label}
    is_other_coding = is_strange.all() and len({value_key(label) for label in strange}) > 1
    for label, _ in Counter(strange).most_common():
        if (key := value_key(name := tidy(unmarked(label)))) in by_key:
            continue
        doubt = (
            f"They are {listed(by_key.values())}." if is_other_coding else suspicion(name, by_key.values())
        )
        if doubt and key not in marked:
            raise InputError(
                f"{table}, row {rows[labels.tolist().index(label)]}: the label {quoted(label)} is not one of the "
                f"source's classes. {doubt} Correct it or empty it or, for a new class, write {quoted(MARK + name)}."
            )
        by_key[key] = name
    kind = type(next(iter(classes.by_key.values())))
    if kind is str or not all(map(_WHOLE.fullmatch, by_key)):  # One named class makes names of the numbers.
        return replace(classes, by_key={key: str(name) for key, name in by_key.items()})
    return replace(classes, by_key={key: kind(key) for key in by_key})


def read_marked(classes: Spellings, labels: np.ndarray) -> np.ndarray:
    """Labels that `with_new_classes` has seen, as its classes."""
    keys = (
        key if (key := value_key(label)) in classes.by_key else value_key(unmarked(label)) for label in labels
    )
    return np.array([classes.by_key[key] for key in keys], dtype=object)
