"""A table gives the same values in each form that people save it in."""

from datetime import date, datetime

import pytest
import xlwt
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from chat.files.kinds import read_any
from chat.files.office.excel import HIDDEN
from tests.attachments.samples import rewritten, saved

DAY = date(2024, 3, 5)
DATE_FORMATS = [
    "mm-dd-yy",
    "dd/mm/yyyy",
    'yyyy"年"m"月"d"日"',
    '[DBNum1][$-804]yyyy"年"m"月"d"日";@',
    "[$-804]aaaa;@",
    '[$-411]ggge"年"m"月"d"日"',
]


def book_of(*rows, format=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    if format:
        book.active["A1"].number_format = format
    return book


def rows_of(data):
    lines = (line for line in read_any(data).text.split("\n") if line.startswith("|"))
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [row for row in rows if any(row) and row[0] != "---"]


def old_book(format):
    sheet = (book := xlwt.Workbook()).add_sheet("表")
    sheet.write(0, 0, DAY, xlwt.easyxf(num_format_str=format))
    return book, sheet


@pytest.mark.parametrize("format", DATE_FORMATS)
def test_a_date_is_given_in_iso_form_whatever_it_looks_like(format):
    assert rows_of(saved(book_of([DAY], format=format))) == [["2024-03-05"]]
    assert rows_of(saved(old_book(format)[0])) == [["2024-03-05"]]


@pytest.mark.parametrize("id", [b"31", b"57", b"58"])
def test_the_dates_that_are_built_into_chinese_excel(id):
    data = saved(book_of([DAY], format="mm-dd-yy"))
    assert rows_of(rewritten(data, b'numFmtId="14"', b'numFmtId="%s"' % id)) == [["2024-03-05"]]


@pytest.mark.parametrize(
    ("value", "format", "text"),
    [
        (datetime(2024, 3, 5, 14, 30), "d/m/yy h:mm", "2024-03-05 14:30:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (0.125, "0.0%", "12.5%"),
        (3, '0" days"', "3 days"),
        (1234.5, "[Red]#,##0.00", "1234.5"),
        (-1234.5, "#,##0.00;[Red]#,##0.00", "-1234.5"),
        (-5, '"¥"0;[Red]"¥"0', "-5"),
        (-5, '"¥"0.00;"¥"\\-0.00', "¥-5.00"),
        (1234.567, "0", "1234.567"),
        (1234567, '0.0,,"M"', "1234567"),
        (42, ";;;", "42"),
        (7, "00000", "00007"),
        (2.5, 'd "days" h "hours"', "60:00:00"),
        ("007", "@", "007"),
        (900, "GENERAL", "900"),
        (900, 'General" kg"', "900 kg"),
    ],
)
def test_a_format_adds_its_unit_and_changes_no_value(value, format, text):
    assert rows_of(saved(book_of([value], format=format))) == [[text]]


def test_a_title_empty_rows_and_an_old_macs_calendar_move_no_value():
    book = book_of(["销售"], [], [None, "日期", "数量"], [None, DAY, 900])
    book.active.merge_cells("A1:C1")
    book.epoch = CALENDAR_MAC_1904
    assert rows_of(saved(book)) == [
        ["销售", "", ""],
        ["", "日期", "数量"],
        ["", "2024-03-05", "900"],
    ]


def test_rows_that_a_filter_hides_arrive_too():
    book = book_of(["a", "b"], [1, 2], [3, 4])
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["B"].hidden = True
    (more := book.create_sheet("More")).append([5])
    more.sheet_state = "hidden"
    assert rows_of(saved(book)) == [["a", "b"], ["1", "2"], ["3", "4"], ["5"]]
    assert read_any(saved(book)).notes == (HIDDEN,)

    old, sheet = old_book("YYYY")
    sheet.write(1, 1, 2)
    sheet.row(1).hidden = sheet.col(1).hidden = True
    assert rows_of(saved(old)) == [["2024-03-05", ""], ["", "2"]]
    assert HIDDEN in read_any(saved(old)).notes


@pytest.mark.parametrize(("result", "text"), [(b"", "=A1+1"), (b"0", "=A1+1"), (b"3", "3")])
def test_a_formula_that_was_never_worked_out_is_not_taken_for_nothing(result, text):
    data = rewritten(saved(book_of([2, "=A1+1"])), b"<v></v>", b"<v>%s</v>" % result)
    assert rows_of(data) == [["2", text]]
    assert bool(read_any(data).notes) == (text != "3")


def test_formatting_inside_a_cell_keeps_its_meaning():
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    price = CellRichText(TextBlock(InlineFont(strike=True), "80"), "65")
    assert rows_of(saved(book_of([power, price]))) == [["10⁶", "(struck out: 80)65"]]


def test_a_cell_in_wingdings_is_a_tick():
    (book := book_of(["ü", "ü"])).active["A1"].font = Font("Wingdings")
    assert rows_of(saved(book)) == [["✓", "ü"]]


def test_what_is_not_read_is_said():
    cell = (book := book_of([80])).active["A1"]
    cell.font, cell.comment, cell.hyperlink = (
        Font(strike=True),
        Comment("Old", ""),
        "https://a.example/",
    )
    reading = read_any(saved(book))
    assert reading.notes == (
        "Cells that are struck out are not marked as such.",
        "Its comments are not read.",
    )
    assert "[Link in a cell] https://a.example/" in reading.text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_csv_is_sent_as_it_was_typed(encoding, separator, end):
    lines = ["三月销售", "", "姓名,城市,日期", '张三,"杭州 西湖",05/03/2024', "李四,北京,007"]
    lines = [line.replace(",", separator) for line in lines]
    assert read_any((end.join(lines) + end).encode(encoding)).text == "\n".join(lines)
