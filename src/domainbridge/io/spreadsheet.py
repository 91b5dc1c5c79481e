"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook

from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.header import HEAD_ROWS, Layout, find_layout
from domainbridge.io.table import Request, Table, unpacked_bytes
from domainbridge.io.trimming import without_empty_rows, without_footer
from domainbridge.wording import listed, quoted

MAX_UNPACKED_BYTES = 4 << 30


def read_spreadsheet(request: Request) -> Iterator[Table]:
    """Yield the sheet that was picked, or else the first that has the expected columns."""
    if unpacked_bytes(request.path) > MAX_UNPACKED_BYTES:
        raise InputError(f"{request.name} unpacks to over 4 GiB. Export it as CSV or Parquet.")
    with request.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheet, grid, layout = _choose_sheet(book, request)
    if len(book.sheet_names) > 1 and not request.pick:
        layout.notes.append(f"{request.name}: read the sheet {quoted(sheet)}. Pick another with FILE:SHEET.")
    cells = pd.DataFrame(grid[layout.start :], columns=layout.names, dtype=object)
    frame = without_footer(without_empty_rows(cells.mask(cells == "")), request.name, layout.notes)
    yield Table(request.name, frame.infer_objects(), named=layout.named, notes=layout.notes)


def _choose_sheet(book: Any, request: Request) -> tuple[str, list[list[Any]], Layout]:
    names = book.sheet_names
    if request.pick:
        if not (found := match_names([request.pick], names)):
            raise InputError(
                f"{request.path} has no sheet {quoted(request.pick)}. Its sheets are {listed(names)}."
            )
        names = [names[found[request.pick]]]
    best, best_score = None, (False, 0)
    for name in names:
        if not (grid := book.get_sheet_by_name(name, load_merged_cells=False).to_python()):
            continue
        layout = find_layout([[_cell_text(cell) for cell in row] for row in grid[:HEAD_ROWS]], request)
        # A sheet of notes may list the columns' names too, but it does so downwards, and is small.
        score = (layout.recognised and layout.start <= 20, (len(grid) - layout.start) * len(grid[0]) + 1)
        if best is None or (score[0], score[1] / (10 if score[0] else 1)) > best_score:
            best, best_score = (name, grid, layout), score
    if best is None:
        raise InputError(f"{request.name} is empty. Check that it was saved or exported whole.")
    return best


def _cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
