"""Text for the user that a page can translate: English that knows its code and its parameters."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

from chat.agent.notice_texts import TEXTS
from chat.agent.text import repair_text

JOINED = "joined"  # the code of several texts in a row, which are its parameters


class Notice(str):
    """Its value is the English, so whatever only prints or compares it takes it as any string.

    `str()` keeps it, and so does `str()` of an exception that holds only it. An f-string, `+` and
    a string's methods give plain text: pass it as a parameter instead, or to `joined`.
    """

    __slots__ = ("_code", "_parameters")
    _code: str
    _parameters: Mapping[str, str]

    def __new__(cls, code: str, /, **parameters: object) -> Self:
        values = {name: _storable(value) for name, value in parameters.items()}
        return cls._of(TEXTS[code] % values, code, values)

    @classmethod
    def _of(cls, english: str, code: str, parameters: dict[str, str]) -> Self:
        notice = str.__new__(cls, english)
        notice._code, notice._parameters = code, MappingProxyType(parameters)
        return notice

    @property
    def code(self) -> str:
        """One that was stored by another version need not be in `TEXTS`."""
        return self._code

    @property
    def parameters(self) -> Mapping[str, str]:
        return self._parameters

    def __str__(self) -> str:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return notice_from_json, (notice_as_json(self),)


def joined(*texts: str) -> str:
    """Those that are not empty, with a space between each two."""
    parts = [_storable(text) for text in texts if text]
    if len(parts) < 2:
        return parts[0] if parts else ""
    return Notice._of(" ".join(parts), JOINED, {str(n): part for n, part in enumerate(parts)})


def quoting(text: str, words: str) -> str:
    """Followed by a provider's own words, if there are any."""
    return joined(text, words and Notice("quote", words=words))


def notice_as_json(text: str) -> str | dict[str, Any]:
    """Plain text stays a string, so nothing that it says can pass for a code."""
    if not isinstance(text, Notice):
        return text
    parameters = {name: notice_as_json(value) for name, value in text.parameters.items()}
    return {"text": text[:], "code": text.code, "parameters": parameters}


def notice_from_json(value: object) -> str:
    """The English stays as it was written, whatever the code says today."""
    match value:
        case str():
            return repair_text(value)
        case {"text": str(text), "code": str(code), "parameters": dict(parameters)}:
            values = {name: notice_from_json(each) for name, each in parameters.items()}
            return Notice._of(repair_text(text), code, values)
    raise ValueError("it should be text, or an object with 'text', 'code' and 'parameters'")


def _storable(value: object) -> str:
    text = str(value)
    return text if isinstance(text, Notice) else repair_text(text)
