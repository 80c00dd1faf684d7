"""Finds a provider's own words and codes in an error, whichever shape it has."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_WORDS = 1000
MAX_DEPTH = 6
# `metadata.raw` is where OpenRouter quotes the provider behind it.
WORD_KEYS = ("error", "errors", "message", "msg", "detail", "metadata", "raw")
CODE_KEYS = ("code", "type", "status", "status_code")


@dataclass(frozen=True, slots=True)
class ErrorBody:
    """What a provider said went wrong."""

    words: str
    codes: tuple[str, ...] = ()

    @property
    def status(self) -> int | None:
        """The HTTP status that one of the codes names."""
        numbers = (int(code) for code in self.codes if len(code) == 3 and code.isdecimal())
        return next((number for number in numbers if 400 <= number < 600), None)


def read_error_body(body: bytes) -> ErrorBody | None:
    """The error in a JSON body, which some servers wrap as a frame whatever the status."""
    _, is_frame, data = (b"\n" + body).partition(b"\ndata:")
    try:
        said = find_error_body(json.loads(data.partition(b"\n")[0] if is_frame else body))
    except (ValueError, RecursionError):
        return None
    return said if said.words else None


def find_error_body(error: Any) -> ErrorBody:
    words: dict[str, None] = {}
    codes: list[str] = []
    for part in _parts(error, MAX_DEPTH):
        if isinstance(part, str):
            words[part[:MAX_WORDS]] = None
        else:
            found = (part.get(key) for key in CODE_KEYS)
            codes += (str(code)[:100] for code in found if isinstance(code, str | int))
    return ErrorBody(": ".join(words)[:MAX_WORDS], tuple(codes))


def _parts(value: Any, depth: int) -> Iterator[str | dict[str, Any]]:
    if isinstance(value, str) and value.strip():
        yield value.strip()
    elif isinstance(value, list) and depth:
        for item in value[:5]:
            yield from _parts(item, depth - 1)
    elif isinstance(value, dict) and depth:
        yield value
        if isinstance(field := value.get("loc"), list):  # what a 422's message is about
            yield ".".join(str(step) for step in field if isinstance(step, str | int))
        for key in WORD_KEYS:
            yield from _parts(value.get(key), depth - 1)
