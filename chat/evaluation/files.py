"""Compares the files that a tool returns today with those that it returned once."""

from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from chat.agent.events import ToolResult
from chat.agent.files import ReadFile
from chat.tools.files import mention

# Where Office and OpenDocument files say when they were written.
DATED_PARTS = ("docProps/core.xml", "meta.xml")


def comparable(result: ToolResult) -> dict[str, object]:
    """Without the files' sizes, which the time of writing can change by a byte."""
    text = result.content
    for file in result.files:
        text = text.replace(mention(file.label), f"[File: {file.label.name}]")
    files = {file.label.name: _contents(file) for file in result.files}
    return {"result": text, "is_error": result.is_error, "files": files}


def _contents(file: ReadFile) -> object:
    if file.pictures:
        return f"a picture, sha256 {sha256(_pixels(file.data)).hexdigest()}"
    if file.data.startswith(b"PK\x03\x04"):
        with suppress(BadZipFile, ValueError, NotImplementedError):
            parts = ZipFile(BytesIO(file.data)).infolist()
            return {
                part.filename: f"{part.file_size:,} bytes, CRC {part.CRC:08x}"
                for part in parts
                if part.filename not in DATED_PARTS
            }
    with suppress(UnicodeDecodeError):
        return file.data.decode()
    return f"{len(file.data):,} bytes, sha256 {sha256(file.data).hexdigest()}"


def _pixels(data: bytes) -> bytes:
    """Both are decoded today, so neither metadata nor a newer encoder makes a difference."""
    from PIL import Image, ImageSequence

    from chat.files.pictures import FORMATS

    digest = sha256()
    with suppress(OSError, ValueError), Image.open(BytesIO(data), formats=FORMATS) as image:
        for frame in ImageSequence.Iterator(image):
            digest.update(repr(frame.size).encode() + frame.convert("RGBA").tobytes())
        return digest.digest()
    return data
