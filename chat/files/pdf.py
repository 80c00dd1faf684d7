"""The text layer of a PDF. `pdf_process.py` runs this as a program."""

import json
import sys
from contextlib import closing

from pypdfium2 import PdfDocument, PdfiumError, raw

from chat.files.file import Unusable, check_length

MAX_PAGES = 500
NO_TEXT = "[This page has no text. It may be blank or scanned.]"


def pdf_text(data: bytes) -> str:
    try:
        with closing(PdfDocument(data)) as document:
            pages = _pages(document)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unusable("It is encrypted. Save a copy without the password.") from None
        raise Unusable("The PDF is damaged. Save or download it again.") from None
    if not any(pages):
        raise Unusable(
            "The PDF has no text, so it is probably scanned. "
            "Run text recognition on it, or attach its pages as pictures."
        )
    return "\n\n".join(f"[Page {n}]\n{text or NO_TEXT}" for n, text in enumerate(pages, 1))


def _pages(document: PdfDocument) -> list[str]:
    if len(document) > MAX_PAGES:
        raise Unusable(f"It has {len(document):,} pages; the limit is {MAX_PAGES}.")
    pages, length = [], 0
    for number in range(len(document)):
        with closing(document[number]) as page, closing(page.get_textpage()) as layer:
            check_length(length := length + layer.count_chars())
            # PDFium marks a hyphen at the end of a line with U+0002.
            pages.append(layer.get_text_bounded().replace("\x02", "-\n").strip())
    return pages


if __name__ == "__main__":
    try:
        print(json.dumps({"text": pdf_text(sys.stdin.buffer.read())}))
    except Unusable as error:
        print(json.dumps({"refusal": str(error)}))
