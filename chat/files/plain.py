"""Text and code."""

from contextlib import suppress

from chardet import detect

from chat.files.file import MAX_CHARACTERS, Unusable

# Given more to choose from, the library takes code with GBK comments for Windows-1252 or Big5.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"]


def plain_text(data: bytes) -> str:
    # No character has more than four bytes, so this refuses nothing that would fit.
    if len(data) > 4 * (MAX_CHARACTERS + 1):
        raise Unusable(f"It is not text, or has more than {MAX_CHARACTERS:,} characters.")
    found = detect(
        data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, no_match_encoding=None
    )
    with suppress(UnicodeDecodeError):
        # It names none for a log in colour, whose escape codes it takes for binary data.
        if "\0" not in (text := data.decode(found["encoding"] or "utf-8")):
            return text
    raise Unusable(
        "It is a binary file, or text that is not in Unicode or GBK. "
        "Attach UTF-8 text, a PDF, a Word document or a picture."
    )
