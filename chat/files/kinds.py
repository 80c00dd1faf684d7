"""Tells a file's kind from its bytes, never from its name, and hands it to that kind's reader."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.files.file import PASTED, Bounds, Reading, Unusable
from chat.files.outline import Outline
from chat.files.sections import DELIMITED, UNTOLD

PICTURE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftyp(he[iv]|m[is]f1|avi[fs])"
    rb"|II\*\0|MM\0\*|BM....\0{4}",
    re.DOTALL,
)
OFFICE = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0|(\xef\xbb\xbf)?\s*\{\\rtf")
_PDF_AT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(%PDF-)")
_PDF_HEADER = re.compile(rb"%PDF-\d\.\d *[\r\n]")


def is_document(data: bytes) -> bool:
    return bool(OFFICE.match(data)) or _pdf_start(data) is not None


def read_any(data: bytes, bounds: Bounds = PASTED) -> Reading:
    reading = _read(data, bounds)
    text = repair_text(reading.text).replace("\r\n", "\n").replace("\r", "\n").strip("\n")
    if not (text.strip() or reading.pictures):
        raise Unusable(Notice("file_empty"))
    bounds.check_length(len(text))
    return replace(reading, text=text)


def may_be_table(data: bytes, name: str) -> bool:
    """Code and prose have commas too, so for text the name counts. Shops export it as `.xls`."""
    if OFFICE.match(data):
        return True
    is_text = not PICTURE.match(data) and _pdf_start(data) is None
    return is_text and _suffix(name) in (*DELIMITED, *UNTOLD, ".xls")


def outline_any(data: bytes, name: str) -> Outline | None:
    if not may_be_table(data, name):
        return None
    from chat.files.tables import outline_delimited, outline_workbook

    if OFFICE.match(data):
        return outline_workbook(data)
    return outline_delimited(data, is_named_so=_suffix(name) in DELIMITED)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _read(data: bytes, bounds: Bounds) -> Reading:
    # Most children read one file, so they import one reader.
    if PICTURE.match(data):
        if not bounds.takes_pictures:
            raise Unusable(Notice("picture_not_searched"))
        from chat.files.pictures import read_picture

        return read_picture(data)
    if OFFICE.match(data):
        from chat.files.office import read_office

        return read_office(data)
    if (start := _pdf_start(data)) is not None:
        from chat.files.pdf import read_pdf

        return read_pdf(data[start:], bounds)
    from chat.files.plain import read_plain

    return read_plain(data, bounds)


def _pdf_start(data: bytes) -> int | None:
    """Servers and mail programs put things before the header. Text that quotes one ends later."""
    if found := _PDF_AT_START.match(data):
        return found.start(1)
    end = data[-1024:]
    has_end = end.rstrip().endswith(b"%%EOF") or (b"%%EOF" in end and b"\0" in data)
    return found.start() if has_end and (found := _PDF_HEADER.search(data)) else None
