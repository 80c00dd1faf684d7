"""Text and code, in whatever encoding."""

from contextlib import suppress

from chardet import detect

from chat.agent.notices import Notice
from chat.files.file import Bounds, Reading, Unusable

SURE = 0.4  # right guesses for a page of prose begin about here; wrong ones seen were below 0.1


def read_plain(data: bytes, bounds: Bounds) -> Reading:
    # No character has more than four bytes, so this refuses nothing that would fit.
    if len(data) > 4 * (bounds.characters + 1):
        raise Unusable(Notice("file_not_text", limit=f"{bounds.characters:,}"))
    text, _, notes = decoded(data)
    return Reading("text/plain", text, notes=notes)


def decoded(data: bytes) -> tuple[str, str, tuple[str, ...]]:
    """The text, its encoding, and a note if that was guessed."""
    # Plain ASCII such as "+ACGT-" can pass for these two, which nobody saves a file in.
    unused = ["utf-7", "hz"]
    found = detect(data, max_bytes=len(data) + 1, prefer_superset=False, exclude_encodings=unused)
    # It names none for a log in colour, whose escape codes it takes for binary data.
    encoding = found["encoding"] or "utf-8"
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding)):
            return text, encoding, _notes(encoding, found["confidence"])
    raise Unusable(Notice("file_binary"))


def _notes(encoding: str, confidence: float) -> tuple[str, ...]:
    if encoding.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return ()
    if confidence >= SURE:
        return (Notice("encoding", name=encoding),)
    return (Notice("encoding_unsure", name=encoding),)
