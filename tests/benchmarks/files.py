"""What reading a file costs its reader and the server, for large files and for small awkward ones.

Run it with `python -m tests.benchmarks.files`. It exits 1 if the server's process grows by more
than a few times the largest file that can be attached.
"""

import asyncio
import sys
import time
from contextlib import suppress

import psutil
from docx import Document
from openpyxl import Workbook

from chat.files.file import MB, Unusable
from chat.files.read import read
from tests.attachments.samples import archive, drawn_pdf, parts_of, picture, saved

SERVER_TARGET = 60 * MB


def sheet(rows):
    book = Workbook(write_only=True)
    cells = book.create_sheet()
    for n in range(rows):
        cells.append([n, f"客户{n}", n * 1.5, "杭州"])
    return saved(book)


def word(body, times):
    parts = parts_of(saved(Document()))
    main = parts["word/document.xml"].replace(b"<w:body>", b"<w:body>" + body * times)
    return archive(parts | {"word/document.xml": main})


def pages(count):
    lines = "(The quick brown fox jumps over 13 lazy dogs.) ' " * 20
    return drawn_pdf(*[f"BT /F 8 Tf 9 TL 20 195 Td {lines} ET"] * count)


PARAGRAPH = b"<w:p><w:r><w:t>The quick brown fox jumps over 13 lazy dogs.</w:t></w:r></w:p>"
FILES = {
    "xlsx, 1,000 rows": lambda: sheet(1_000),
    "xlsx, 10,000 rows": lambda: sheet(10_000),
    "docx, 1,000 paragraphs": lambda: word(PARAGRAPH, 1_000),
    "docx, 10,000 paragraphs": lambda: word(PARAGRAPH, 10_000),
    "PDF, 50 pages": lambda: pages(50),
    "PDF, 500 pages": lambda: pages(500),
    "PNG, 8000 × 8000": lambda: picture(size=(8000, 8000), mode="RGBA"),
    "docx, 7 million empty paragraphs": lambda: word(b"<w:p/>", 7_000_000),
    "PDF, 3 million letters on a page": lambda: drawn_pdf("BT /F 1 Tf " + "(x)Tj " * 3_000_000),
}


async def measure(data):
    server = psutil.Process()
    before, start, child, grown = server.memory_info().rss, time.monotonic(), 0, 0
    reading = asyncio.create_task(read(data))
    while not reading.done():
        await asyncio.sleep(0.01)
        grown = max(grown, server.memory_info().rss - before)
        with suppress(psutil.NoSuchProcess):
            child = max([child, *(each.memory_info().rss for each in server.children())])
    outcome = (
        "refused" if isinstance(reading.exception(), Unusable) else reading.result() and "read"
    )
    return outcome, time.monotonic() - start, child, grown


def main():
    worst = 0
    for name, make in FILES.items():
        outcome, seconds, child, grown = asyncio.run(measure(make()))
        print(f"{name}: {outcome} in {seconds:.1f} s;", end=" ")
        print(f"reader {child // MB} MB, server +{grown // MB} MB")
        worst = max(worst, grown)
    return worst > SERVER_TARGET


if __name__ == "__main__":
    sys.exit(main())
