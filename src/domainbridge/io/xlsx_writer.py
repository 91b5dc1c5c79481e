"""A workbook to fill in. Text is written as text, so no cell is ever a formula or a link."""

from __future__ import annotations

import os
from collections.abc import Sequence
from io import BytesIO
from numbers import Real
from typing import Any

import pandas as pd

from domainbridge.store.atomic import atomic_path

#: A sheet keeps 15 digits of a number.
_LARGEST_EXACT = 1e15
_NARROWEST, _WIDEST = 10, 60


def write_form(
    table: pd.DataFrame, path: str | os.PathLike[str], answer: str, choices: Sequence[Any]
) -> None:
    """Write a table whose column `answer` offers any `choices` in a drop-down, and takes other text too."""
    from xlsxwriter import Workbook
    from xlsxwriter.utility import xl_range_abs

    content, place = BytesIO(), list(table.columns).index(answer)
    with Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("To label"), book.add_format({"bold": True})
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        # As text, or the sheet would turn a class such as 1-2 into a date.
        field = book.add_format(
            {"num_format": "@" if choices else "General", "bg_color": "#FFF8DC", "border": 4}
        )
        for at, (name, column) in enumerate(table.items()):
            sheet.write_string(0, at, str(name), bold)
            longest = max(len(str(cell)) for cell in (name, *column, *(choices if at == place else ())))
            sheet.set_column(at, at, min(max(longest + 2, _NARROWEST), _WIDEST))
            style = field if at == place else wrapped if longest > _WIDEST else None
            for row, cell in enumerate(column, 1):
                _write_cell(sheet, row, at, cell, style)
        sheet.freeze_panes(1, place + 1)
        if choices:
            # On a sheet of their own: a list in the rule itself holds 255 characters, and no comma.
            listing = book.add_worksheet("Classes")
            listing.hide()
            for row, choice in enumerate(choices):
                listing.write_string(row, 0, str(choice))
            rule = {
                "validate": "list",
                "source": f"=Classes!{xl_range_abs(0, 0, len(choices) - 1, 0)}",
                "error_type": "warning",
                "error_message": "This is not one of the known classes. Keep it only if it is a new class.",
            }
            sheet.data_validation(1, place, len(table), place, rule)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.getvalue())


def _write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    if pd.isna(cell) is True or str(cell) == "":
        sheet.write_blank(row, column, None, style)
    elif isinstance(cell, Real) and not isinstance(cell, bool) and abs(float(cell)) < _LARGEST_EXACT:
        sheet.write_number(row, column, cell, style)
    else:
        sheet.write_string(row, column, str(cell), style)
