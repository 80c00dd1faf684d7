"""The body of a Word document, in reading order. A table's row is one line."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from docx import Document
from docx.oxml.ns import qn

from chat.files.file import MB, Unusable

MAX_UNPACKED = 50 * MB
PARAGRAPH, RUN, ROW, CELL = map(qn, ("w:p", "w:r", "w:tr", "w:tc"))
# Tracked deletions, and the second copy of a text box that is kept for old programs.
UNSEEN = (
    qn("w:del"),
    qn("w:moveFrom"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)


def word_text(data: bytes) -> str:
    try:
        _check_archive(data)
        return "\n".join(_lines(Document(BytesIO(data)).element.body))
    except Unusable:
        raise
    except Exception as error:  # zipfile, zlib, lxml and docx share no narrower class
        raise Unusable("It is damaged, or not a Word document. Save it again as .docx.") from error


def _check_archive(data: bytes) -> None:
    with ZipFile(BytesIO(data)) as archive:
        if not any(name.startswith("word/") for name in archive.namelist()):
            raise Unusable(
                "It is an archive, a spreadsheet or slides. Unpack it, or save it as CSV or PDF."
            )
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise Unusable(f"It unpacks to more than {MAX_UNPACKED // MB} MB.")


def _lines(parent: Any) -> Iterator[str]:
    """`Document.paragraphs` would skip tracked insertions, content controls and text boxes."""
    for block in _nearest(parent, PARAGRAPH, ROW):
        if block.tag == ROW:
            cells = (" ".join(_lines(cell)).replace("\n", " ") for cell in _nearest(block, CELL))
            yield f"| {' | '.join(cells)} |"
        else:
            runs = list(_nearest(block, RUN))
            yield "".join(run.text for run in runs)
            for run in runs:
                yield from _lines(run)


def _nearest(parent: Any, *tags: str) -> Iterator[Any]:
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in UNSEEN:
            yield from _nearest(child, *tags)
