"""Shows the code in a tool call's arguments while their JSON is still arriving."""

import json
import re
from html import escape

from chat.agent.text import repair_text
from chat.render.code import highlight, settled_length
from chat.render.languages import LANGUAGES
from chat.render.stream import Patch, has_grown_enough

_PYTHON = LANGUAGES["python"]
_OPENING = re.compile(r'"code"\s{0,20}:\s{0,20}"')
_LONGEST_OPENING = 50
_CHARACTERS = re.compile(r'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+')
_ESCAPE_LENGTH = len(r"\u0000")


def render_code(arguments: str) -> str | None:
    """None unless the code is all that they hold, so that showing it alone hides nothing."""
    try:
        values = json.loads(arguments, strict=False)
    except (ValueError, RecursionError):
        return None
    match values:
        case {"code": str(code), **others} if not others:
            return highlight(repair_text(code), _PYTHON)
    return None


class CodeStream:
    """Puts coloured code before the element `id`, which holds the end that may still change."""

    def __init__(self, id: str) -> None:
        self._id = id
        self._code = _CodeArgument()
        self._open: list[str] = []
        self.open_length = self._rendered_length = 0

    def feed(self, partial_json: str) -> list[Patch]:
        if not (text := self._code.feed(partial_json)):
            return []
        self._open.append(text)
        self.open_length += len(text)
        if not has_grown_enough(self.open_length, self._rendered_length):
            return [Patch(self._id, "beforeend", escape(text, quote=False))]
        code = "".join(self._open)
        end = settled_length(code, _PYTHON)
        self._open = [code[end:]]
        self.open_length = self._rendered_length = len(code) - end
        settled = [Patch(self._id, "beforebegin", highlight(code[:end], _PYTHON))] if end else []
        return [*settled, Patch(self._id, "innerHTML", highlight(code[end:], _PYTHON))]


class _CodeArgument:
    """Decodes one JSON string piece by piece. A JSON parser would begin again each time."""

    def __init__(self) -> None:
        self._held = ""
        self._has_begun = self._has_ended = False

    def feed(self, piece: str) -> str:
        if self._has_ended:
            return ""
        source = self._held + piece
        if not self._has_begun:
            if not (opening := _OPENING.search(source)):
                self._held = source[-_LONGEST_OPENING:]
                return ""
            self._has_begun, source = True, source[opening.end() :]
        self._held = _CHARACTERS.sub("", source, count=1)
        self._has_ended = self._held.startswith('"') or len(self._held) >= _ESCAPE_LENGTH
        whole = source[: len(source) - len(self._held)]
        text: str = json.loads(f'"{whole}"', strict=False)
        if "\ud800" <= text[-1:] <= "\udbff" and not self._has_ended:  # half of a character
            text, self._held = text[:-1], f"\\u{ord(text[-1]):04x}{self._held}"
        return repair_text(text)
