"""The merged cells of an OpenDocument sheet, which calamine does not report."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Corner = tuple[int, int]


def opendocument_merges(path: Path, sheet: str) -> list[tuple[Corner, Corner]]:
    """Return the first and last (row, column) of each merged cell, counted from 0."""
    merges, row, wanted = [], 0, False
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                row, wanted = 0, element.get(f"{_TABLE}name") == sheet
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element if wanted else ():
                    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if down * across > 1:
                        merges.append(((row, column), (row + down - 1, column + across - 1)))
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
                element.clear()
    return merges


def _count(element: ElementTree.Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
