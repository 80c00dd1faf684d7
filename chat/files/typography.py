"""Spells out in characters what a document says with its fonts and its baseline."""

import re

from chat.agent.notices import Notice

_LEVEL = "0123456789+-−–=()"
_RAISED = str.maketrans(_LEVEL, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_LEVEL, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_SYMBOL_FONT = re.compile(r"(?i)(symbol|webdings|wingdings)[ -]?([23]?)(mt|regular)?")
# Unicode gave the Wingdings boxes code points of their own, which few fonts or models know.
_BOXES = str.maketrans("🗹🗷🗵🗸🗶🗴◻⬜🞎🞏❑❒", "☑☒☒✓✗✗☐☐☐☐☐☐")
# Where a symbol font's characters stand when nothing says what they mean.
PRIVATE_SYMBOL = re.compile("[\uf020-\uf0ff]")
UNKNOWN_SYMBOLS = Notice("unknown_symbols")


def shifted(text: str, is_raised: bool) -> str:
    """10⁶ and H₂O, or x^(n) and v_(max). An ordinal's ending, and a sign such as ®, stay."""
    core = text.strip()
    if set(core) <= set(_LEVEL):
        return text.translate(_RAISED if is_raised else _LOWERED)
    if core in ("st", "nd", "rd", "th") or not any(map(str.isalnum, core)):
        return text
    return text.replace(core, f"{'^' if is_raised else '_'}({core})")


def hidden(text: str) -> str:
    return f"(hidden: {text})" if text.strip() else text


def is_symbol_font(font: str | None) -> bool:
    return bool(_SYMBOL_FONT.fullmatch((font or "").strip("'")))


def in_font(text: str, font: str | None) -> str:
    """What the text shows: in the Symbol font, "m" is μ."""
    if not (found := _SYMBOL_FONT.fullmatch((font or "").strip("'"))):
        return text
    from mammoth.docx.dingbats import dingbats

    name = f"{found[1].title()} {found[2]}".strip()
    codes = (ord(char) - 0xF000 if PRIVATE_SYMBOL.match(char) else ord(char) for char in text)
    # One that the font lacks stays private, and is reported.
    shown = (
        dingbats.get((name, code), code + 0xF000 if 32 < code < 256 else code) for code in codes
    )
    return "".join(map(chr, shown)).translate(_BOXES)
