"""Rewrites as text what anydoc would drop from an RTF file."""

import re
from dataclasses import dataclass, replace

from chat.agent.notices import Notice
from chat.files.office.package import NO_COMMENTS, NO_PICTURES, Prepared
from chat.files.typography import hidden, in_font, is_symbol_font, shifted

_TOKEN = re.compile(
    r"\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?|\\'(?P<hex>[0-9a-fA-F]{2})|\\.|[{}]"
    r"|(?P<text>[^\\{}\r\n]+)|[\r\n]+|\\",
    re.DOTALL,
)
_FONT = re.compile(r"\\f(\d{1,10})(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*\}| )++([^\\{};]+)")
# Word writes an inserted symbol as a field with an empty result.
_SYMBOL_FIELD = re.compile(
    r'\{\\field\s*\{\\\*\\fldinst[^{}"]{0,200}?SYMBOL (\d{1,3}) \\\\f "([^"{}]{1,40})"[^{}]*\}'
    r"\s*\{\\fldrslt[^{}]*\}\}"
)
# Groups that hold no text of the document's.
_DATA = ("fonttbl", "stylesheet", "colortbl", "listtable", "pict", "fldinst", "objdata", "info")
_LEFT_OUT = {
    "pict": NO_PICTURES,
    "annotation": NO_COMMENTS,
    "header": Notice("headers_left_out"),
    "footer": Notice("headers_left_out"),
}


@dataclass(frozen=True, slots=True)
class _State:
    font: str | None = None
    position: str = ""
    is_hidden: bool = False
    is_data: bool = False
    fallback: int = 1  # how many characters follow a `\u` for programs that cannot read it


def prepare(data: bytes) -> Prepared:
    source = data[data.index(b"{") :].decode("latin-1")
    fonts = {id: name.strip() for id, name in _FONT.findall(source) if is_symbol_font(name.strip())}
    source = _SYMBOL_FIELD.sub(
        lambda field: _escaped(in_font(chr(int(field[1])), field[2])), source
    )
    states, pieces, notes, place, skip = [_State()], [], [], 0, 0
    while token := _TOKEN.match(source, place):
        piece, place, word, state = token[0], token.end(), token["word"], states[-1]
        is_plain = state.is_data or not (state.font or state.position or state.is_hidden)
        if piece == "{":
            states.append(state)
        elif piece == "}":
            states[1:] = states[1:-1]
        elif word == "bin":  # that many raw bytes follow
            place += max(int(token["number"] or 0), 0)
            piece = source[token.start() : place]
        elif word == "deleted":
            piece = rf"\strike{token['number'] or ''} "
        elif word == "u" and not is_plain and not 0xD800 <= _code(token) < 0xE000:
            piece, skip = _spelled(chr(_code(token)), state), state.fallback
        elif word:
            states[-1] = _after(state, word, token["number"], fonts)
            notes += (
                [_LEFT_OUT[kind]]
                if (kind := re.sub("(?<=er)[lrf]$", "", word)) in _LEFT_OUT
                else []
            )
        elif not is_plain and (
            text := token["text"] or (token["hex"] and chr(int(token["hex"], 16)))
        ):
            text, skip = text[skip:], max(skip - len(text), 0)
            # Outside a symbol font, only anydoc knows which code page a byte is in.
            if state.font or not token["hex"] or not text:
                piece = _spelled(text, state)
        pieces.append(piece)
    return Prepared("".join(pieces).encode("latin-1"), notes)


def _after(state: _State, word: str, number: str | None, fonts: dict[str, str]) -> _State:
    match word:
        case "super" | "sub":
            return replace(state, position="" if number == "0" else word)
        case "nosupersub":
            return replace(state, position="")
        case "plain" | "footnote":
            return replace(state, font=None, position="", is_hidden=False)
        case "v":
            return replace(state, is_hidden=number != "0")
        case "f":
            return replace(state, font=fonts.get(number or ""))
        case "uc":
            return replace(state, fallback=int(number or 0))
    return replace(state, is_data=True) if word in _DATA else state


def _code(token: re.Match[str]) -> int:
    return int(token["number"] or 0) % 0x10000


def _spelled(text: str, state: _State) -> str:
    text = in_font(text, state.font)
    text = hidden(text) if state.is_hidden else text
    return _escaped(shifted(text, state.position == "super") if state.position else text)


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16")[2:]).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"
