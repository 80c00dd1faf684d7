"""Tells a file's kind from its first bytes, never from its name, and reads it."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from chat.agent.text import mend
from chat.files.file import MAX_FILES, MB, File, Unusable, check_length, plain_name
from chat.files.pdf_process import read_pdf

PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
OTHER_PICTURE = re.compile(rb"....ftyp(hei|mif1|avif)|II\*\0|MM\0\*|BM....\0{4}", re.DOTALL)
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of an encrypted .docx
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

# A slow file then delays other files, and never the database or a tool.
_pool = ThreadPoolExecutor(2, thread_name_prefix="attachments")


class Upload(Protocol):
    @property
    def name(self) -> str | None: ...

    def read(self, size: int, /) -> bytes: ...


async def read_all(uploads: Sequence[Upload], max_bytes: int) -> tuple[File, ...]:
    if len(uploads) > MAX_FILES:
        raise Unusable(f"A message can have {MAX_FILES} files, and this one has {len(uploads)}.")
    loop = asyncio.get_running_loop()
    return tuple([await loop.run_in_executor(_pool, read, each, max_bytes) for each in uploads])


def read(upload: Upload, max_bytes: int) -> File:
    name = plain_name(upload.name or "")
    try:
        if len(data := upload.read(max_bytes + 1)) > max_bytes:
            raise Unusable(f"It is larger than {max_bytes // MB} MB (AGENT_MAX_ATTACHMENT_MB).")
        return _read(name, data)
    except Unusable as error:
        raise Unusable(f"“{name}” cannot be attached. {error}") from None


def _read(name: str, data: bytes) -> File:
    # Each parser is imported at its first use: together they would slow every command's start.
    if PICTURE.match(data):
        from chat.files.pictures import fit

        return File.of(name, *fit(data))
    media_type, text = _extract(data)
    text = mend(text).replace("\r\n", "\n").replace("\r", "\n").strip("\n")
    if not text.strip():
        raise Unusable("It is empty, or holds no text.")
    check_length(len(text))
    return File.of(name, media_type, data, text)


def _extract(data: bytes) -> tuple[str, str]:
    if OTHER_PICTURE.match(data):
        raise Unusable("Pictures can be PNG, JPEG, GIF or WebP. Save it as one of those.")
    if data.startswith(OLD_OFFICE):
        raise Unusable(
            "It is an encrypted or old Office file. Save it without a password, "
            "as .docx, PDF or CSV."
        )
    if data.startswith(b"%PDF-"):
        return "application/pdf", read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        from chat.files.word import word_text

        return WORD, word_text(data)
    from chat.files.plain import plain_text

    return "text/plain", plain_text(data)
