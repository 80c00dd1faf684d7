"""Changes the records of an .xls in place, to the same ends as `excel.py`. See [MS-XLS] 2.4."""

import struct
from collections.abc import Iterator
from io import BytesIO

from olefile import OleFileIO

from chat.files.office.excel import HIDDEN, SPLIT_SECONDS
from chat.files.office.number_formats import has_split_seconds, plain_format
from chat.files.office.package import Prepared

FILE_PASS, FORMAT, XF = 0x002F, 0x041E, 0x00E0
# For BoundSheet8, ColInfo and Row: the byte that says that it is hidden, and its bits.
HIDING = {0x0085: (4, 0x03), 0x007D: (8, 0x01), 0x0208: (12, 0x20)}


def prepare(data: bytes) -> Prepared:
    with OleFileIO(buffer := BytesIO(data), write_mode=True) as container:
        if not container.exists("Workbook"):  # Excel 95 has other records
            return Prepared(data)
        book, notes = bytearray(container.openstream("Workbook").read()), []
        codes: dict[int, str] = {}
        for kind, record in _records(book):
            if kind == FILE_PASS:  # the rest is encrypted
                return Prepared(data)
            if kind == FORMAT and len(record) > 5:
                encoding = "utf-16-le" if record[4] & 1 else "latin-1"
                codes[int.from_bytes(record[:2], "little")] = str(record[5:], encoding, "replace")
            elif kind == XF and len(record) > 4:
                id = int.from_bytes(record[2:4], "little")
                record[2:4] = plain_format(id, codes.get(id)).to_bytes(2, "little")
                notes += [SPLIT_SECONDS] if has_split_seconds(id, codes.get(id)) else []
            elif kind in HIDING:
                place, bits = HIDING[kind]
                if len(record) > place and record[place] & bits:
                    record[place] &= ~bits
                    notes.append(HIDDEN)
        container.write_stream("Workbook", bytes(book))
        return Prepared(buffer.getvalue(), notes)


def _records(book: bytearray) -> Iterator[tuple[int, memoryview]]:
    view, start = memoryview(book), 4
    while start <= len(book):
        kind, size = struct.unpack_from("<HH", book, start - 4)
        yield kind, view[start : start + size]
        start += size + 4
