"""What a model that can run code is told of a file, in place of its content."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import SEARCH_DOCUMENTS
from chat.agent.tokens import tokens_with_numbers
from chat.files.outline import Outline, Row, Sheet, shortened

# As estimated, which can be half of the truth. The files of one question share the second.
TABLE_TOKENS = 900
QUESTION_TOKENS = 2_700


@dataclass(frozen=True, slots=True)
class _Detail:
    sheets: int  # whose cells are shown
    rows: int
    columns: int  # and as many of the other sheets are named
    characters: int  # of a cell or a name


# The first that fits is used. Rows go before columns, whose names code cannot do without.
_DETAILS = (
    _Detail(10, 5, 100, 80),
    _Detail(10, 3, 100, 40),
    _Detail(10, 1, 100, 30),
    _Detail(3, 2, 50, 30),
    _Detail(1, 2, 50, 30),
    _Detail(1, 1, 25, 24),
    _Detail(1, 1, 10, 16),
    _Detail(0, 0, 3, 16),
)


def describe_table(name: str, size: int, outline: Outline, files: int = 1) -> str:
    """`files` is how many the question has."""
    quoted = _quoted(name)
    if outline.separator:
        options = f"sep={_quoted(outline.separator)}, encoding={_quoted(outline.encoding)}"
        call = f"pd.read_csv({quoted}, {options})"
    else:
        call = f'pd.read_excel({quoted}, sheet_name=0, engine="calamine")'
    for detail in _DETAILS:
        lines = "\n".join(_lines(outline, detail))
        description = (
            f"<file name={quoted}>\n{lines}\n</file>\n"
            f"[That is only an outline of a table of {size:,} bytes, so do not answer from it. "
            f"The whole file is in the working folder of {RUN_PYTHON}: {call}. If you no longer "
            f"have that tool, {SEARCH_DOCUMENTS} finds rows, but cannot count or sum them.]"
        )
        tokens = tokens_with_numbers(description)
        if tokens <= min(TABLE_TOKENS, QUESTION_TOKENS // files):
            break
    return description


def describe_unread(name: str, size: int, problem: str = "") -> str:
    why = f" Reading it as a document failed with: {_quoted(problem)}" if problem else ""
    return (
        f"[The file {_quoted(name)}, of {size:,} bytes, is attached but not shown.{why} "
        f"It is in the working folder of {RUN_PYTHON}, so open it there. If you no longer have "
        "that tool, say that you cannot read the file without it.]"
    )


def _lines(outline: Outline, detail: _Detail) -> Iterator[str]:
    listed = outline.sheets[: detail.sheets + detail.columns]
    for place, sheet in enumerate(listed):
        name = _quoted(shortened(sheet.name, max(detail.characters, 31)))  # Excel's longest
        size = f"{sheet.rows:,} rows below the header, {sheet.columns:,} columns"
        yield (f"Sheet {name}: " if sheet.name else "") + (size if sheet.columns else "empty")
        if place < detail.sheets and sheet.columns:
            yield from _cells(sheet, detail, outline.separator or ",")
    if more := outline.sheet_count - len(listed):
        yield f"({more:,} more sheets)"


def _cells(sheet: Sheet, detail: _Detail, separator: str) -> Iterator[str]:
    def line(row: Row) -> str:
        cells = [shortened(cell, detail.characters) for cell in row[: detail.columns]]
        csv.writer(text := StringIO(), delimiter=separator).writerow(cells)
        return text.getvalue().removesuffix("\r\n")

    if sheet.rows_above:
        yield f"(The header seems to be row {sheet.rows_above + 1}: skiprows={sheet.rows_above})"
    yield from (f"(Above it: {line(row).strip(separator)})" for row in sheet.titles[: detail.rows])
    yield from map(line, [sheet.header, *sheet.first_rows[: detail.rows]])
    if sheet.columns > detail.columns:
        yield f"({sheet.columns - detail.columns:,} more columns)"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
