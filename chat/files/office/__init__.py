"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB, as Markdown.

anydoc reads them. It drops some things that change the meaning, such as the 6 of 10⁶, so the
modules here first rewrite those as ordinary text. Where they cannot, they leave a note.
"""

import zlib
from collections.abc import Callable
from zipfile import BadZipFile

import anydoc

from chat.agent.notices import Notice
from chat.files.file import Reading, Unusable
from chat.files.office import epub, excel, excel_97, opendocument, powerpoint, rtf, word
from chat.files.office.package import NO_PICTURES, Package, Prepared
from chat.files.typography import PRIVATE_SYMBOL, UNKNOWN_SYMBOLS

OLE = b"\xd0\xcf\x11\xe0"  # the container of the old formats, and of an encrypted new one
OLD_FORMAT = Notice("old_format")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_ODF = "application/vnd.oasis.opendocument"
ZIPPED: dict[str, tuple[str, Callable[[Package], None]]] = {
    "docx": (f"{_OFFICE}.wordprocessingml.document", word.prepare),
    "xlsx": (f"{_OFFICE}.spreadsheetml.sheet", excel.prepare),
    "pptx": (f"{_OFFICE}.presentationml.presentation", powerpoint.prepare),
    "odt": (f"{_ODF}.text", opendocument.prepare),
    "ods": (f"{_ODF}.spreadsheet", opendocument.prepare),
    "odp": (f"{_ODF}.presentation", opendocument.prepare),
    "epub": ("application/epub+zip", epub.prepare),
}
OLD = {"doc": "application/msword", "ppt": "application/vnd.ms-powerpoint"}


def read_office(data: bytes) -> Reading:
    try:
        media_type, prepared = _prepare(data)
        # Never with `ocr="hosted"`, which uploads the file. Told no format, it would take an
        # encrypted file for one of an unknown kind.
        format = anydoc.format_from_bytes(prepared.data) or "docx"
        text = anydoc.to_markdown_bytes(prepared.data, format)
    except anydoc.EncryptedError:
        raise Unusable(Notice("file_encrypted")) from None
    except anydoc.ResourceLimitError:
        raise Unusable(Notice("document_too_complex")) from None
    except (anydoc.ConvertError, BadZipFile, EOFError, OSError, zlib.error) as error:
        raise Unusable(Notice("document_damaged")) from error
    unknown = [UNKNOWN_SYMBOLS] if PRIVATE_SYMBOL.search(text) else []
    notes = tuple(dict.fromkeys([*prepared.notes, *unknown]))
    if not (text := "\n\n".join([text.strip(), *dict.fromkeys(prepared.remarks)]).strip()):
        if NO_PICTURES in notes:
            raise Unusable(Notice("document_without_text"))
        return Reading(media_type)
    # The model should know what it has not seen.
    return Reading(media_type, "\n\n".join([text, *(f"[{note}]" for note in notes)]), notes=notes)


def _prepare(data: bytes) -> tuple[str, Prepared]:
    if data.startswith(OLE):
        if (format := anydoc.format_from_bytes(data)) == "xlsx":
            prepared = excel_97.prepare(data)
            prepared.notes.append(OLD_FORMAT)
            return "application/vnd.ms-excel", prepared
        return OLD.get(format or "", ""), Prepared(data, [OLD_FORMAT])
    if not data.startswith(b"PK"):
        return "application/rtf", rtf.prepare(data)
    package = Package(data)
    if (format := anydoc.format_from_bytes(data)) not in ZIPPED:
        raise Unusable(Notice("document_unknown"))
    media_type, prepare = ZIPPED[format]
    prepare(package)
    return media_type, package.prepared()
