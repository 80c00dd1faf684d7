"""A table's sheets, sizes, columns and first rows, from its bytes."""

from datetime import date

import pytest
import xlwt
from docx import Document
from openpyxl import Workbook
from openpyxl.chart import BarChart

from chat.files.file import Unusable
from chat.files.kinds import outline_any
from chat.files.outline import MAX_CELL, MAX_COLUMNS, MAX_SHEETS, Sheet
from chat.files.read import read_outline
from tests.attachments.samples import archive, picture, rewritten, saved

HEADER = ("订单号", "城市", "金额")
ROWS = [(f"A{n}", "杭州市西湖区", f"{n}.5") for n in range(30)]
ORDERS = Sheet("", 30, 3, HEADER, first_rows=tuple(ROWS[:10]))


def delimited(separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [HEADER, *ROWS])


@pytest.mark.parametrize(
    ("name", "separator", "end", "encoding"),
    [
        ("a.csv", ",", "\n", "utf-8"),
        ("A.CSV", ";", "\r\n", "utf-8-sig"),
        ("a.csv", ",", "\r", "gb18030"),
        ("a.tsv", "\t", "\n", "utf-8"),
        ("a.txt", "\t", "\r\n", "utf-16"),
        ("a.xls", "\t", "\r\n", "gb18030"),
    ],
)
def test_text_comes_with_what_opens_it(name, separator, end, encoding):
    data = delimited(separator, end).encode(encoding)
    outline = outline_any(data, name)
    assert (outline.sheets, outline.separator) == ((ORDERS,), separator)
    assert data.decode(outline.encoding) == delimited(separator, end)


def test_titles_blank_lines_and_line_breaks_in_a_cell_are_no_rows():
    text = f'\n销售报表\n\n{delimited()}\nA30,"two\nlines",{"9" * 200_000}\n\n'
    [sheet] = outline_any(text.encode(), "a.csv").sheets
    assert (sheet.header, sheet.rows, sheet.rows_above) == (HEADER, 31, 3)
    assert sheet.titles == (("销售报表",),)


async def test_a_workbook_in_the_child_process():
    book = Workbook()
    book.active.title = "订单"
    for row in [[], ["报表"], HEADER, [date(2024, 3, 1), "#N/A", 0.1 + 0.2], *[[7, "", 2e14]] * 40]:
        book.active.append(row)
    book.create_sheet("空")
    book.create_chartsheet("图").add_chart(BarChart())
    outline = await read_outline(saved(book), "no matter")
    rows = (("2024-03-01", "#N/A", "0.3"), *[("7", "", "200000000000000")] * 9)
    orders = Sheet("订单", 41, 3, HEADER, 2, (("报表", "", ""),), rows)
    assert (outline.sheets, outline.sheet_count) == ((orders, Sheet("空", 0, 0)), 2)


def test_xls_and_ods():
    cells = (old := xlwt.Workbook()).add_sheet("S")
    cells.write(0, 0, "城市")
    cells.write(1, 0, "杭州")
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p>'
        "</table:table-cell></table:table-row>"
        for text in ("城市", "杭州")
    )
    content = f'<office:document-content><table:table table:name="S">{rows}</table:table>'
    ods = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"{content}</office:document-content>",
    }
    for data in (saved(old), archive(ods)):
        assert outline_any(data, "").sheets == (Sheet("S", 1, 1, ("城市",), 0, (), (("杭州",),)),)


def test_it_keeps_a_part_and_counts_the_whole():
    book = Workbook()
    book.active.append(["x" * 1000] * 300)
    for _ in range(MAX_SHEETS + 9):
        book.create_sheet()
    outline = outline_any(saved(book), "a.xlsx")
    assert (len(outline.sheets), outline.sheet_count) == (MAX_SHEETS, MAX_SHEETS + 10)
    assert outline.sheets[0].header == ("x" * (MAX_CELL - 1) + "…",) * MAX_COLUMNS
    assert outline.sheets[0].columns == 300


def test_other_files_have_none():
    others = {
        "a.py": delimited().encode(),
        "a.txt": b"Dear Li,\nthank you.\n",
        "picture.csv": picture(),
        "empty.csv": b"",
        "commas.csv": b",,\n,,\n",
        "a.docx": saved(Document()),
        "a.zip": archive({"a.csv": delimited()}),
    }
    assert [name for name, data in others.items() if outline_any(data, name)] == []


def test_a_damaged_workbook_is_refused():
    (book := Workbook()).active.append([1])
    with pytest.raises(Unusable, match="damaged"):
        outline_any(rewritten(saved(book), b"</sheetData>", b"</row><"), "a.xlsx")
