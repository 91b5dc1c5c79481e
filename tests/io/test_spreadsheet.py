import zipfile

import openpyxl
import pytest

from domainbridge.errors import InputError
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request


def test_a_hidden_sheet_is_read_only_if_picked(tmp_path):
    book = openpyxl.Workbook()
    for sheet, count in [(book.active, 9), (book.create_sheet("current"), 3)]:
        for row in [["x", "label"], *[[0.5, "a"]] * count]:
            sheet.append(row)
    book["Sheet"].sheet_state, book.active = "hidden", 1
    book.save(file := tmp_path / "a.xlsx")
    assert [len(read_table(Request(file, pick, label="label")).rows) for pick in ("", "sheet")] == [3, 9]
    book["current"].delete_rows(1, 4)
    book.save(file)
    with pytest.raises(InputError, match=r"only in hidden sheets\. Pick one of 'Sheet'"):
        read_table(Request(file))


def test_merged_cells_in_the_title_the_header_the_rows_and_the_footnote(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Visits"], ["site", "weight", None, "label"], [None, "before", "after"]]
    rows += [["north", 1, 2, "a"], [None, 3, None, "b"], ["south", 5, 6, "a"], [None, 7, 8], ["Source: us"]]
    for row in [[], *rows]:
        book.active.append([None, *row])
    for cells in ("B2:E2", "B3:B4", "C3:D3", "E3:E4", "B5:B6", "C6:D6", "B7:B8", "E7:E8", "B9:E9"):
        book.active.merge_cells(cells)
    book.save(file := tmp_path / "a.xlsx")
    assert read_table(Request(file, label="label")).rows.to_dict("list") == {
        "site": ["north", "north", "south", "south"],
        "before": [1, 3, 5, 7],
        "after": [2, 3, 6, 8],
        "label": ["a", "b", "a", "a"],
    }


def test_merged_cells_in_opendocument(tmp_path):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [
        cell("label") + cell("site"),
        cell("a") + cell("north", 'table:number-rows-spanned="2"'),
        cell("b") + "<table:covered-table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}>"
            f'<table:table table:name="s">{body}</table:table></office:document-content>',
        )
    assert read_table(Request(file, label="label")).rows["site"].tolist() == ["north", "north"]
