"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.header import HEAD_ROWS, Layout, find_layout
from domainbridge.io.opendocument import opendocument_merges
from domainbridge.io.table import Request, Table, unpacked_bytes
from domainbridge.io.trimming import footer_length
from domainbridge.numerics.memory import require_memory
from domainbridge.wording import listed, quoted

MAX_UNPACKED_BYTES = 4 << 30


@dataclass
class _Sheet:
    name: str
    grid: list[list[Any]]
    #: The rows and columns of the grid that each merged cell covers.
    merged: list[tuple[range, range]]
    layout: Layout


def read_spreadsheet(request: Request) -> Iterator[Table]:
    """Yield the sheet that was picked, or else the first visible one that has the expected columns."""
    if unpacked_bytes(request.path) > MAX_UNPACKED_BYTES:
        raise InputError(f"{request.name} unpacks to over 4 GiB. Export it as CSV or Parquet.")
    with request.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheet = _choose_sheet(book, request)
    layout = sheet.layout
    if len(book.sheet_names) > 1 and not request.pick:
        layout.notes.append(
            f"{request.name}: read the sheet {quoted(sheet.name)}. Pick another with FILE:SHEET."
        )
    end = len(sheet.grid) - footer_length(frame := _frame(sheet.grid, layout), request.name, layout.notes)
    merged = [(rows, columns) for rows, columns in sheet.merged if rows.start >= layout.start]
    for rows, columns in merged:
        _fill(sheet.grid, rows, columns)
    if merged or end < len(sheet.grid):
        frame = _frame(sheet.grid[:end], layout)
    yield Table(request.name, frame, named=layout.named, notes=layout.notes)


def _frame(grid: list[list[Any]], layout: Layout) -> pd.DataFrame:
    cells = pd.DataFrame(grid[layout.start :], columns=layout.names, dtype=object)
    return cells.mask(cells == "").infer_objects()


def _fill(grid: list[list[Any]], rows: range, columns: range) -> None:
    """Give a merged cell's value, which only its first cell stores, to all that it covers."""
    for row in grid[rows.start : rows.stop]:
        value = grid[rows.start][columns.start : columns.start + 1]
        row[columns.start : columns.stop] = value * len(row[columns.start : columns.stop])


def _choose_sheet(book: Any, request: Request) -> _Sheet:
    tables = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in tables if request.pick or each.visible == SheetVisibleEnum.Visible]
    if request.pick:
        if not (found := match_names([request.pick], names)):
            raise InputError(
                f"{request.path} has no sheet {quoted(request.pick)}. Its sheets are {listed(names)}."
            )
        names = [names[found[request.pick]]]
    best, best_score = None, (False, 0)
    for sheet in filter(None, (_open_sheet(book, name, request) for name in names)):
        # A sheet of notes may list the columns' names too, but it does so downwards, and is small.
        size = (len(sheet.grid) - sheet.layout.start) * len(sheet.grid[0]) + 1
        recognised = sheet.layout.recognised and sheet.layout.start <= 20
        if best is None or (recognised, size / (10 if recognised else 1)) > best_score:
            best, best_score = sheet, (recognised, size)
    hidden = [each.name for each in tables if each.name not in names and not request.pick]
    if best is None and hidden:
        raise InputError(
            f"{request.name} has data only in hidden sheets. Pick one of {listed(hidden)} with FILE:SHEET."
        )
    if best is None:
        raise InputError(f"{request.name} is empty. Check that it was saved or exported whole.")
    return best


def _open_sheet(book: Any, name: str, request: Request) -> _Sheet | None:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        ranges = opendocument_merges(request.path, name)
    require_memory(48 * sheet.height * sheet.width, f"Reading {request.name}")
    grid = sheet.to_python()
    while grid and not any(str(cell).strip() for cell in grid[-1]):
        grid.pop()
    if not grid:
        return None
    top, left = sheet.start
    merged = [
        (range(first[0] - top, last[0] - top + 1), range(first[1] - left, last[1] - left + 1))
        for first, last in ranges
        if first[0] >= top and first[1] >= left
    ]
    head = [[_cell_text(cell) for cell in row] for row in grid[:HEAD_ROWS]]
    layout = find_layout(head, request)
    # In a header of two rows, a name that is merged downwards stands beside those of the lower row.
    if tall := [(rows, columns) for rows, columns in merged if layout.header in rows and len(rows) > 1]:
        for rows, columns in tall:
            _fill(head, rows, columns[:1])
        lowest = max(rows[-1] for rows, _ in tall)
        layout = find_layout([[]] * lowest + head[lowest:], request)
    return _Sheet(name, grid, merged, layout)


def _cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
