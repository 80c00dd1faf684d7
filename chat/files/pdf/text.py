"""The text that is printed on a page."""

import math
import re
from ctypes import c_double, create_string_buffer

from pypdfium2 import PdfTextPage, raw

from chat.files.typography import PRIVATE_SYMBOL, in_font, shifted

_DIGIT_OR_SIGN = re.compile(r"[0-9+−–-]")


def page_text(layer: PdfTextPage) -> str:
    """In PDFium's order, which keeps the lines of a rotated page apart."""
    chars = [chr(raw.FPDFText_GetUnicode(layer, n)) for n in range(layer.count_chars())]
    base = None  # the last character that stands on its line
    for n, char in enumerate(chars):
        if char.isspace() or char == "\0":
            continue
        if PRIVATE_SYMBOL.match(char):
            chars[n] = in_font(char, _font(layer, n))
        if base is not None and _DIGIT_OR_SIGN.match(char) and (rise := _rise(layer, base, n)):
            chars[n] = shifted(char, rise > 0)
        else:
            base = n
    # PDFium marks a hyphen at the end of a line, and drops the line break.
    return re.sub("[\x02\ufffe]", "-\n", "".join(chars)).replace("\0", "\ufffd").strip()


def is_garbled(layer: PdfTextPage) -> bool:
    """Whether its fonts do not say which characters they draw."""
    count: int = layer.count_chars()
    return sum(raw.FPDFText_HasUnicodeMapError(layer, n) == 1 for n in range(count)) > count / 2


def _rise(layer: PdfTextPage, base: int, index: int) -> float:
    """How far a smaller character beside `base` is above it, if it is raised or lowered."""
    (up_x, up_y), small = _upward(layer, base), math.hypot(*_upward(layer, index))
    size = math.hypot(up_x, up_y)
    if not 0 < small < 0.85 * size:
        return 0
    (x0, y0), (x1, y1) = _origin(layer, base), _origin(layer, index)
    rise = ((x1 - x0) * up_x + (y1 - y0) * up_y) / size**2
    # Each character in between, such as the minus of 10⁻¹², takes some room.
    is_beside = math.hypot(x1 - x0, y1 - y0) < size * (0.8 + 0.5 * (index - base))
    return rise if is_beside and (0.15 < rise < 0.7 or -0.45 < rise < -0.05) else 0


def _upward(layer: PdfTextPage, index: int) -> tuple[float, float]:
    """As long as the character's font is high."""
    raw.FPDFText_GetMatrix(layer, index, matrix := raw.FS_MATRIX())
    size = raw.FPDFText_GetFontSize(layer, index)
    return matrix.c * size, matrix.d * size


def _origin(layer: PdfTextPage, index: int) -> tuple[float, float]:
    raw.FPDFText_GetCharOrigin(layer, index, x := c_double(), y := c_double())
    return x.value, y.value


def _font(layer: PdfTextPage, index: int) -> str:
    name = create_string_buffer(256)
    raw.FPDFText_GetFontInfo(layer, index, name, len(name), None)
    # The name of a subset begins with six letters and a plus.
    return name.value.decode("latin-1").rpartition("+")[2]
