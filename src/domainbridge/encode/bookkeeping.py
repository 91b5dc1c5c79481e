"""Row numbers, identifiers and dates, which reveal the label or the domain and measure nothing.

Only a column's values can show this. Its name is never asked.
"""

import re

import numpy as np

IDENTIFIER = "an identifier or row number"
DATE = "a date or time"
DOMAIN_NAME = "one value in the source and another in the target"

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|[a-z]{3,4}|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|(?:\d\d\.){2}\d\d"
    rf"|(?:19|20)\d\d-[01]\d|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
    r"|\d{4}年\d\d?月\d\d?日"
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}}, )?(?:{_DAY})(?:[t ,]+{_CLOCK})?", re.IGNORECASE)
_FIRST_DAY, _LAST_DAY = 19000101, 21001231
_UNIX_SECONDS = (946684800, 2524608000)  # 2000 to 2050
_FEWEST_ROWS = 20


def is_date(cell: str) -> bool:
    """Say whether text has the shape of a date. Dates are left out, so none needs parsing."""
    return len(cell) < 60 and _DATE.fullmatch(cell) is not None


def suspects(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Mark the columns that `reason_to_drop` should see, from the first rows of both sides."""
    whole = ~(np.abs(source - np.rint(np.nan_to_num(source))) > 0).any(axis=0)
    ordered = np.sort(source, axis=0)
    distinct = (ordered[1:] != ordered[:-1]).all(axis=0)
    apart = np.fmin.reduce(target, axis=0, initial=np.inf) > np.fmax.reduce(source, axis=0)
    apart |= np.fmax.reduce(target, axis=0, initial=-np.inf) < ordered[0]
    return whole & (distinct | (ordered[0] >= _FIRST_DAY) | (apart & (len(target) > 0)))


def reason_to_drop(sources: list[np.ndarray], targets: list[np.ndarray]) -> str:
    """Return why a numeric column is bookkeeping, or "" if it may be a measurement."""
    tables = [values[~np.isnan(values)] for values in sources]
    source, target = np.concatenate(tables), np.concatenate([np.empty(0), *targets])
    target = target[~np.isnan(target)]
    if not len(source):
        return "" if len(target) else "empty"
    if not (np.isfinite(source) & (source == np.rint(source))).all():
        return ""
    if _are_calendar_days(source):
        return DATE
    if all(_never_repeat(table) for table in tables if len(table)):
        return IDENTIFIER
    if len(target) < 2:
        return DATE if _are_unix_times(source) and _fill_a_period(source) else ""
    if target.min() <= source.max() and source.min() <= target.max():
        return ""
    # The domains share no part of the range. A measurement in other units would not either, so more is needed.
    if np.ptp(source) == np.ptp(target) == 0:
        return DOMAIN_NAME
    if _counts_on(source, target):
        return IDENTIFIER
    return DATE if _are_unix_times(np.concatenate([source, target])) else ""


def _are_calendar_days(values: np.ndarray) -> bool:
    """As in 20240131. One whole number in 27 passes by chance."""
    if values.min() < _FIRST_DAY or values.max() > _LAST_DAY:
        return False
    month, day = values // 100 % 100, values % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _are_unix_times(values: np.ndarray) -> bool:
    first, last = _UNIX_SECONDS
    return any(first <= values.min() / unit and values.max() / unit <= last for unit in (1, 1e3, 1e6, 1e9))


def _fill_a_period(values: np.ndarray) -> bool:
    """Whether values lie evenly over a narrow range, as times do. Measurements thin out towards their ends."""
    low, first, third, high = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(len(values) >= _FEWEST_ROWS and 0.4 * (high - low) < third - first and high < 1.2 * low)


def _never_repeat(values: np.ndarray) -> bool:
    """Whether whole numbers go in even steps, or avoid each other as only numbers that are handed out do."""
    rows, steps = len(values), np.diff(values)
    if rows < 3 or len(np.unique(values)) < rows:
        return False
    if np.ptp(steps) == 0 and (rows >= 10 or steps[0] == 1):
        return True
    # A measurement over this range would have repeated a value ten times by now.
    return bool(rows * (rows - 1) / (2 * (np.ptp(values) + 1)) >= 10)


def _counts_on(source: np.ndarray, target: np.ndarray) -> bool:
    """Whether a counter or a clock runs through the source's rows, and on through the target's."""
    both = np.concatenate([source, target])
    resumes = target[0] - source[-1] <= np.ptp(source)
    return bool(len(source) >= _FEWEST_ROWS and resumes and (np.diff(both) >= 0).all())
