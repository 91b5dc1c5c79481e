"""Row numbers, identifiers and timestamps, which reveal the label or the domain and measure nothing."""

import re

import numpy as np

IDENTIFIER = "an identifier or row number"
DATE = "a date or time"

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|[a-z]{3,4}|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d\d(?:\d\d)?"
    rf"|(?:19|20)\d\d-[01]\d|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
    r"|\d{4}年\d\d?月\d\d?日"
)
_DATE = re.compile(
    rf"(?:[a-z]{{3,9}}, )?(?:{_DAY})(?:[t ,]+{_CLOCK})?|\d\d:\d\d:\d\d(?:\.\d+)?", re.IGNORECASE
)
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KEY_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_COUNTER_WORDS = {"index", "idx", "row", "key", "no", "nr", "number", "serial", "unnamed", "record"}
_TIME_WORDS = {"date", "datum", "datetime", "timestamp", "time", "ts", "created", "updated", "year"}
_SHEET_DAYS = (32874, 54789)  # 1990 to 2050, as a spreadsheet counts days
_UNIX_SECONDS = (946684800, 2524608000)  # 2000 to 2050


def is_date(cell: str) -> bool:
    """Say whether text has the shape of a date. Dates are left out, so none needs parsing."""
    return len(cell) < 60 and _DATE.fullmatch(cell) is not None


def suspects(names: list[str], head: np.ndarray) -> np.ndarray:
    """Mark the numeric columns that `reason_to_drop` should see, from their names and first rows."""
    named = np.array(
        [bool(_words(name) & (_KEY_WORDS | _COUNTER_WORDS | _TIME_WORDS)) for name in names], bool
    )
    whole = ~(np.abs(head - np.rint(np.nan_to_num(head))) > 0).any(axis=0)
    ordered = np.sort(head, axis=0)
    distinct = (ordered[1:] != ordered[:-1]).all(axis=0)
    large = ~(head < _SHEET_DAYS[0]).any(axis=0)
    return named | large | (whole & distinct)


def reason_to_drop(name: str, sources: list[np.ndarray], targets: list[np.ndarray]) -> str:
    """Return why a numeric column is bookkeeping, or "" if it is a measurement."""
    tables = [values[np.isfinite(values)] for values in sources]
    source, target = np.concatenate(tables), np.concatenate([np.empty(0), *targets])
    target = target[np.isfinite(target)]
    if not len(source):
        return "" if len(target) or any(np.isinf(values).any() for values in sources) else "empty"
    words, whole = _words(name), bool((source == np.rint(source)).all())
    apart = len(target) > 1 and (target.min() > source.max() or target.max() < source.min())
    if _is_timestamp(source, whole, named=bool(words & _TIME_WORDS), apart=apart):
        return DATE
    return (
        IDENTIFIER
        if whole and all(_is_identifier(name, table, apart) for table in tables if len(table))
        else ""
    )


def _words(name: str) -> set[str]:
    return {part.lower() for part in _NAME_PARTS.findall(name)}


def _is_timestamp(values: np.ndarray, whole: bool, *, named: bool, apart: bool) -> bool:
    low, high = values.min(), values.max()
    if whole and low >= 19000101 and high <= 21001231:  # 20240131
        month, day = values // 100 % 100, values % 100
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return True
    for unit in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= low / unit and high / unit <= _UNIX_SECONDS[1]:
            return named or (whole and low < high < low + unit * 3e8)
    if _SHEET_DAYS[0] <= low and high <= _SHEET_DAYS[1]:
        return named or (whole and apart)
    return named and apart and whole and low >= 1900 and high <= 2100


def _is_identifier(name: str, values: np.ndarray, apart: bool) -> bool:
    rows, distinct = len(values), np.unique(values)
    last_word = "".join(_NAME_PARTS.findall(name)[-1:]).lower()
    if last_word in _KEY_WORDS:
        return len(distinct) > min(20, rows / 2)
    if len(distinct) < rows or rows < 3:
        return False
    if _words(name) & _COUNTER_WORDS and (rows >= 20 or (np.diff(values) == 1).all()):
        return True
    if rows >= 10 and np.ptp(np.diff(values)) == 0:
        return True
    # A counter with gaps, still counting in the target.
    if apart and rows >= 20 and (np.diff(values) > 0).all():
        return True
    # A measurement over this range would have repeated a value ten times by now.
    return bool(rows * (rows - 1) / (2 * (np.ptp(distinct) + 1)) >= 10)
