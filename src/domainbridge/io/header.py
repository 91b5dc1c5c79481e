"""Where the header and the data are in a grid of cells. Delimited files and sheets share these rules."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from domainbridge.encode.cells import MISSING_NUMBER, is_number, mostly_numbers, parse_number
from domainbridge.encode.names import name_key, tidy
from domainbridge.errors import InputError
from domainbridge.io.table import Request, numbered_names, refuse_repeated_names

HEAD_ROWS = 60
_JUDGED_CELLS = 100
_LABEL_NAMES = {"label", "class", "target"}

Grid = list[list[str]]


@dataclass
class Layout:
    """The columns' names, and the places in the grid of the header and of the first row of data."""

    names: list[str]
    start: int
    header: int | None = None
    recognised: bool = False  # The header holds the label's name or the source's names.
    notes: list[str] = field(default_factory=list)

    @property
    def named(self) -> bool:
        return self.header is not None


def find_layout(head: Grid, request: Request) -> Layout:
    """Find the header among a file's first rows, and skip titles above it and units below it."""
    whole = {at: row for at, row in enumerate(head) if any(map(tidy, row))}
    if not whole:
        raise InputError(f"{request.name} is empty. Check that it was saved or exported whole.")
    rows = {at: _both_ends(row) for at, row in whole.items()}
    width = _usual_width(list(whole.values()))
    header = _row_with_known_names(whole, rows, request, width)
    recognised, first = header is not None, header
    if first is None:
        first, is_header = _first_table_row(rows, expected=request.width is None or bool(request.columns))
        header = first if is_header else None
    layout = Layout(numbered_names(width), first, header, recognised)
    if above := sum(at < first for at in rows):
        layout.notes.append(
            f"{request.name}: skipped {above} {'row' if above == 1 else 'rows'} above the table."
        )
    if header is None:
        layout.start = first if above else 0  # Rows of empty cells count, even at the top.
        return layout
    body = [at for at in rows if at > header]
    layout.start = header + 1
    if len(body) > 2 and _is_units_row(rows[body[0]], [rows[at] for at in body[1:]]):
        layout.start = body.pop(0) + 1
        layout.notes.append(
            f"{request.name}: skipped the row below the header, which holds no numbers (units)."
        )
    layout.names = _column_names(list(map(tidy, whole[header])), [whole[at] for at in body], request)
    return layout


def _both_ends(row: list[str]) -> list[str]:
    """Return the cells that a row is judged by, which in a wide table are not all."""
    return [tidy(cell) for cell in row[:_JUDGED_CELLS] + row[_JUDGED_CELLS:][-8:]]


def _usual_width(rows: Grid) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width] * min(width, 3), width))


def _row_with_known_names(
    whole: dict[int, list[str]], rows: dict[int, list[str]], request: Request, width: int
) -> int | None:
    every = set(map(name_key, request.columns))
    known = {key for key in every if not is_number(key)}
    label = name_key(request.label) if request.label and not is_number(request.label) else None
    best, best_score, full_rows = None, (0, 0), 0
    for at, row in whole.items() if every or label else ():
        keys = {name_key(cell) for cell in row} - {""}
        shared = len(keys & known)
        # Names that are numbers, such as wavelengths, count only at the top, and if nearly all are there.
        if not full_rows and (numbered := len(keys & every) - shared) > 2:
            shared += numbered * (numbered >= 0.9 * min(len(row) - shared, len(every) - len(known)))
        # Below full rows, a few matches are chance.
        plausible = (
            shared >= min(width, len(known)) if full_rows > 1 else 2 * shared >= min(len(keys), len(known))
        )
        if label in keys or (shared and plausible and not _recurs(rows[at], list(rows.values()))):
            # A title or a row of group names may hold the label's name too, but is mostly empty.
            score = (shared, min(2 * len(keys), width + 1))
            if score > best_score:
                best, best_score = at, score
        if best is not None and (
            at >= best + 10 or (best_score[1] > width and best_score[0] >= 0.9 * len(every))
        ):
            break
        full_rows += len(row) == width and all(rows[at])
    return best


def _recurs(row: list[str], rows: Grid) -> bool:
    """Say whether most of a row's words are also in other rows of their columns, as categories are."""
    others = [other for other in rows if other != row]
    words = [(at, cell) for at, cell in enumerate(row) if not is_number(cell)]
    return 2 * sum(any(other[at : at + 1] == [cell] for other in others) for at, cell in words) > len(words)


def _first_table_row(rows: dict[int, list[str]], *, expected: bool) -> tuple[int, bool]:
    """Return the table's first row, judged by shape alone, and whether it is a header."""
    places, grid = list(rows), list(rows.values())
    width, usual = _usual_width(grid), np.median([sum(map(bool, row)) for row in grid])
    for at, row in enumerate(grid):
        filled = [cell for cell in row if cell]
        wordy = any(not is_number(cell) for cell in filled)
        if len(row) < width - 1 or (wordy and len(filled) <= usual / 2):
            continue
        below = grid[at + 1 :]
        if (
            len(below) > 1
            and len(filled) < sum(map(bool, below[0]))
            and _words_over_numbers(below[0], below[1:])
        ):
            continue  # Group names above the header.
        return places[at], _is_header(row, below, expected=expected)
    return places[0], True


def _words_over_numbers(row: list[str], below: Grid) -> bool | None:
    """Say whether a row has words above the columns of numbers; None if there are no such columns."""
    columns = _columns(below, len(row))
    over_numbers = [cell for cell, column in zip(row, columns, strict=True) if mostly_numbers(column)]
    return (
        2 * sum(not is_number(cell) for cell in over_numbers) >= len(over_numbers) if over_numbers else None
    )


def _is_header(row: list[str], below: Grid, *, expected: bool) -> bool:
    """`expected` is false if the source had no header, which settles a row that could be either."""
    columns = list(zip(row, _columns(below, len(row)), strict=True))
    if any(cell.casefold() in _LABEL_NAMES and cell not in column for cell, column in columns) or _counts_up(
        row
    ):
        return True
    if (wordy := _words_over_numbers(row, below)) is not None:
        return wordy
    # With no numbers to go by, names are short and do not recur in their columns.
    data = (cell in column or len(cell.split()) > 5 or is_number(cell) for cell, column in columns if cell)
    return expected and not any(data)


def _counts_up(row: list[str]) -> bool:
    """Say whether a row holds the 0, 1, 2... that pandas writes for an array's columns, or a long even scale."""
    numbers = np.array([parse_number(cell, ".") for cell in row[:_JUDGED_CELLS]], dtype=float)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < max(3, min(len(row), _JUDGED_CELLS) - 3):
        return False
    steps = np.diff(numbers)
    even = steps[0] > 0 and np.allclose(steps, steps[0])
    return bool(even and (len(numbers) >= 8 or (numbers[0], steps[0]) == (0, 1)))


def _is_units_row(row: list[str], below: Grid) -> bool:
    pairs = list(zip(row, _columns(below, len(row)), strict=True))
    if any(cell[:1].isdigit() and is_number(cell) and mostly_numbers(column) for cell, column in pairs):
        return False
    over_numbers = [cell for cell, column in pairs if mostly_numbers(column)]
    if any(cell and cell in column and cell not in MISSING_NUMBER for cell, column in pairs):
        return False
    # A row of nothing but gaps is a row of data; a sheet's "-" for "no unit" is the exception.
    units = [cell for cell in over_numbers if cell == "-" or not is_number(cell)]
    has_number = any(is_number(cell) and cell.casefold() not in MISSING_NUMBER for cell in over_numbers)
    has_words = any(cell for cell, column in pairs if not mostly_numbers(column))
    return len(units) >= 2 and not has_number and not (has_words and set(units) == {"-"})


def _column_names(header: list[str], body: Grid, request: Request) -> list[str]:
    width = _usual_width(body) if body else len(header)
    if width == len(header) + 1 and any(row[-1].strip() for row in body if len(row) == width):
        header = ["", *header] if len({row[0] for row in body}) == len(body) else header  # R's row names
    elif width > len(header) and not any(any(map(tidy, row[len(header) :])) for row in body):
        header = header + [""] * (width - len(header))
    elif width < len(header) and not any(header[width:]):
        header = header[:width]
    names, seen = [], Counter[str]()
    for at, cell in enumerate(header):
        name = cell or f"unnamed {at + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    # Where the source has a name twice, the order tells them apart. Where it has it once, nothing does.
    if repeated := [name for name, count in seen.items() if count > 1]:
        known = set(map(name_key, request.columns))
        doubtful = [
            name for name in repeated if name_key(name) in known and name_key(f"{name} (2)") not in known
        ]
        refuse_repeated_names(2 * doubtful, request.name)
    return names


def _columns(rows: Grid, width: int) -> list[list[str]]:
    return [[row[at] for row in rows[:20] if at < len(row)] for at in range(width)]
