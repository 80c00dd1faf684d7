"""Reads the outline of a workbook or a CSV file. It runs in the reader's child process."""

import csv
from collections.abc import Sequence
from io import BytesIO, StringIO
from itertools import islice

import anydoc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.files.file import Unusable
from chat.files.office import OLE, ZIPPED
from chat.files.outline import (
    MAX_CELL,
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_SHEETS,
    Outline,
    Row,
    Sheet,
    shortened,
)
from chat.files.plain import decoded
from chat.files.sections import FIRST_ROWS, LOOK, header_row, layout_of

HEAD = FIRST_ROWS + MAX_ROWS  # rows, among which are the header and the first below it


def outline_workbook(data: bytes) -> Outline | None:
    if (format := anydoc.format_from_bytes(data)) not in ("xlsx", "ods"):
        return None
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        sheets = tuple(_worksheet(book, name) for name in names[:MAX_SHEETS])
    except CalamineError as error:
        raise Unusable(Notice("document_damaged")) from error
    media_type = "application/vnd.ms-excel" if data.startswith(OLE) else ZIPPED[format][0]
    return Outline(media_type, sheets, len(names)) if sheets else None


def outline_delimited(data: bytes, is_named_so: bool) -> Outline | None:
    text, encoding, notes = decoded(data)
    csv.field_size_limit(len(text) + LOOK)
    beginning = text[:LOOK].replace("\r\n", "\n").replace("\r", "\n")
    if not (text.strip() and (layout := layout_of(beginning, is_named_so))):
        return None
    separator, _ = layout
    rows = csv.reader(StringIO(text, newline=""), delimiter=separator)
    head: list[list[str]] = []
    empty_above = 0
    for row in rows:
        if any(row):
            head = [row, *islice(rows, HEAD - 1)]
            break
        empty_above += 1
    if not head:
        return None
    # Empty lines are not counted, as pandas skips them.
    sheet = _sheet("", head, empty_above, sum(map(bool, rows)))
    encoding = "utf-8" if encoding == "ascii" else encoding
    return Outline("text/plain", (sheet,), 1, encoding, separator, notes)


def _worksheet(book: CalamineWorkbook, name: str) -> Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    name = shortened(name, MAX_CELL)
    if sheet.start is None:
        return Sheet(name, 0, 0)
    rows = sheet.to_python(nrows=HEAD, preserve_errors=True)
    head = [[_text(value) for value in row] for row in rows]
    return _sheet(name, head, sheet.start[0], sheet.height - len(head))


def _text(value: object) -> str:
    """Excel stores every number as a float, and shows 15 digits of it."""
    return (
        format(value, ".15g") if isinstance(value, float) else str(getattr(value, "value", value))
    )


def _sheet(name: str, head: list[list[str]], empty_above: int, rows_after: int) -> Sheet:
    header = header_row(head[:FIRST_ROWS])
    below = [row for row in head[header + 1 :] if row]
    return Sheet(
        name,
        rows=len(below) + rows_after,
        columns=max(map(len, head[header:])),
        header=_kept(head[header]),
        rows_above=empty_above + header,
        titles=tuple(_kept(row) for row in head[:header] if any(row)),
        first_rows=tuple(map(_kept, below[:MAX_ROWS])),
    )


def _kept(row: Sequence[str]) -> Row:
    return tuple(repair_text(shortened(cell, MAX_CELL)) for cell in row[:MAX_COLUMNS])
