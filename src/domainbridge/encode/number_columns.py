"""Whether a column holds quantities, and the decimal mark and the unit that they are written with."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from domainbridge.encode import cells
from domainbridge.encode.bookkeeping import reason_to_drop
from domainbridge.encode.column import Column
from domainbridge.encode.notation import DATES, SPANS, Notation, as_seconds, is_written, refuse_words
from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

#: With more different values than this, numbers measure something. With fewer they may as well be names.
_FEW_VALUES = 20
_AMOUNT = r"(?P<amount>[(+-]{0,2}\d(?:[\d.,' \xa0\u202f]*\d)?)"
_UNIT_AFTER = re.compile(rf"[^\w\s(+-]?{_AMOUNT}\s?(?P<unit>(?:[^\W\d_]|[°/])[^\s\d)]{{0,11}}[23]?)\)?")
_CURRENCY = (
    "AED|ARS|AUD|BDT|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|LKR|MXN|MYR|"
    r"NGN|NOK|NZD|PHP|PKR|PLN|QAR|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|Rs\.?|Rp|Ksh|kr"
)
# Other letters that touch a whole number make a code: SKU1234. One that is not ASCII may be a £ in another code page.
_UNIT_BEFORE = re.compile(
    rf"[(+-]?(?P<unit>[^\W\d_]{{1,3}}(?:\$|\.?(?=\s|\d+[.,]))|{_CURRENCY}|[^\d\0-\x7f])\s?{_AMOUNT}\)?"
)
_USUAL_FORMS = (_UNIT_AFTER, _UNIT_BEFORE)
# These count only where all cells agree: "7.1 x10^9/L" and "1,200 sq ft"; in a declared column, "SKU1234" too.
_WORDS_AFTER = re.compile(rf"{_AMOUNT} (?P<unit>[^\W\d_].{{0,20}})")
_ANYTHING_BEFORE = re.compile(rf"(?P<unit>[^\d+-]{{1,20}}?) ?{_AMOUNT}")
_NO_QUANTITY = r"^ *(0\d+|\d{16,}) *$"
_CODE = re.compile(r"[A-Z]{1,3}-?\d[\dA-Z.]+|\d+[A-Z]")


def find_notation(columns: list[Column], declared: Container[str], known: Notation) -> Notation:
    """Return the notation of the first source or, where that shows no decimal mark, of the first target.

    The `declared` columns hold numbers, whatever they look like.
    """
    units, numeric = {}, []
    for column in (each for each in columns if not each.pictures):
        is_declared = column.name in declared
        if _may_be_numbers(column):
            numeric.append(column)
        elif is_declared or (not column.is_categorical and len(set(column.sample)) > _FEW_VALUES):
            if unit := shared_unit(column.sample, is_declared=is_declared):
                units[column.name] = unit
            if is_declared or column.name in units:
                numeric.append(column)
    known = replace(known, units=units)
    first = known.shown_by({column.name: column.sources[0] for column in numeric})
    if first.decimal:
        return first
    other = known.shown_by({column.name: column.targets[0] for column in numeric if column.targets})
    return other if other.decimal else first


def as_numbers(column: Column, notation: Notation) -> tuple[list[np.ndarray], list[np.ndarray]] | None:
    """Return the column's numbers in the sources and in the targets, or None if it holds words or codes."""
    if not (column.name in notation.units or _may_be_numbers(column)):
        return None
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
    # Nor are fractions beside "6.25 H" and "3.1 L", however many those are.
    rivals = len({re.sub(r"^[\d.,]+ ", "", word) for word in words} if (values % 1).any() else set(words))
    measured = len(np.unique(values)) > max(_FEW_VALUES, 4 * rivals)
    if len(values) > len(words) and (few or measured):
        for part, (_, is_word) in zip(parts, parsed, strict=True):
            refuse_words(part, is_word)
    return None


def refuse_mixed_units(column: Column) -> None:
    """Weights written "2.5 kg" and "300 g" must not pass for text or identifiers."""
    if len(set(column.sample)) > _FEW_VALUES and 1 < len(units := units_of(column.sample)) <= 5:
        raise InputError(
            f"{cells.table_name(column.sources[0])}, column {quoted(column.name)}: its numbers have different "
            f"units ({listed(sorted(units))}). Convert them to one, or declare the column a category "
            "(--category) or leave it out (--ignore)."
        )


def _may_be_numbers(column: Column) -> bool:
    sample = [cell for cell in column.sample[:40] if cell.casefold() not in cells.MISSING_NUMBER]
    return not column.is_categorical and 4 * sum(map(cells.is_number, sample)) >= len(sample)


def shared_unit(sample: list[str], *, is_declared: bool = False) -> str:
    """Return the one unit that makes numbers of the cells, or "" if there is none."""
    for forms in (_USUAL_FORMS, (_WORDS_AFTER, _ANYTHING_BEFORE) if is_declared else (_WORDS_AFTER,)):
        if len(found := units_of(sample, forms)) == 1:
            return found.pop()
    others = [cell for cell in sample[:40] if not cells.is_number(cell)]
    for unit in (SPANS, DATES) if is_declared else (SPANS,):
        if 2 * len(others) > len(sample[:40]) and np.isnan(as_seconds(sample[:40], unit)).mean() < 0.1:
            return unit
    return ""


def units_of(sample: list[str], forms: tuple[re.Pattern[str], ...] = _USUAL_FORMS) -> set[str]:
    """Return the units, if the cells are numbers that nearly all have one: 72.5 kg, USD 12."""
    units = []
    for cell in sample:
        found = next(filter(None, (form.fullmatch(cell) for form in forms)), None)
        if found and cells.is_number(found["amount"].lstrip("(")) and not cells.is_number(cell):
            units.append(found["unit"].lower())
    return set(units) if len(units) > 0.8 * len(sample) else set()


def _are_codes(column: Column, words: list[str], numbers: np.ndarray) -> bool:
    """Say whether numbers that repeat are written as no quantity is: 02139, V57 beside 428, or in 16 digits."""
    is_lettered = len(words) > 1 and all(_CODE.fullmatch(word.strip()) for word in words)
    is_long = column.dtype.kind in "iu" and np.abs(numbers).max() >= 1e15
    written = (cells.as_text(part) for part in column.sources if is_written(part))
    is_padded = any(pc.match_substring_regex(text, _NO_QUANTITY).true_count for text in written)
    if not (is_lettered or is_long or is_padded):
        return False
    return len(np.unique(numbers)) <= 0.8 * len(numbers)
