"""Takes long strings out of JSON text before it is parsed.

ijson holds a string several times over, and an attached file is one string.
"""

import json
import re
from collections.abc import Callable, Iterator

LONG = 2**16
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

# Reads a string, as pieces of UTF-8, and returns a plain word to stand in its place.
Keep = Callable[[Iterator[bytes]], str]


def without_long_strings(chunks: Iterator[str], keep: Keep) -> Iterator[str]:
    rest = ""

    def string() -> Iterator[bytes]:
        """Read from `rest` to the closing quote, and leave what follows that in `rest`."""
        nonlocal rest
        while (end := (masked := _masked(rest)).find('"')) < 0:
            # An escape may be cut, and so may the two escapes of one character.
            cut = masked.rfind("\\", -6)
            cut = len(rest) if cut < 0 else cut
            if re.fullmatch(r"(?i)\\ud[89ab]..", masked[max(cut - 6, 0) : cut]):
                cut -= 6
            yield _unescaped(rest[:cut])
            if not (chunk := next(chunks, "")):
                raise ValueError("a string has no end")
            rest = rest[cut:] + chunk
        yield _unescaped(rest[:end])
        rest = rest[end + 1 :]

    for chunk in chunks:
        text = rest + chunk
        masked = _masked(text)
        unfinished = masked.rfind('"') if masked.count('"') % 2 else len(text)
        yield text[:unfinished]
        if len(rest := text[unfinished:]) > LONG:
            rest = rest[1:]
            yield f'"{keep(string())}"'
    yield rest


def _masked(text: str) -> str:
    """As long as `text`, with only the quotes that begin and end strings."""
    return text.replace("\\\\", "__").replace('\\"', "__")


def _unescaped(text: str) -> bytes:
    try:
        value: str = json.loads(f'"{text}"')
        return value.encode()
    except json.JSONDecodeError:
        raise ValueError("a string holds an invalid character or escape") from None
    except UnicodeEncodeError:
        return _HALF_CHARACTER.sub("\ufffd", value).encode()
