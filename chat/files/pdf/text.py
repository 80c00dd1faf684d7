"""The text that is printed on a page."""

import math
import re
from collections.abc import Iterator
from ctypes import c_double, create_string_buffer
from itertools import islice

from pypdfium2 import PdfPage, PdfTextPage, raw

from chat.files.typography import PRIVATE_SYMBOL, in_font, shifted

MAX_LINES = 2_000  # a page with more is a drawing
_DIGIT_OR_SIGN = re.compile(r"[0-9+−–-]")


def page_text(page: PdfPage, layer: PdfTextPage) -> str:
    """In PDFium's order, which keeps the lines of a rotated page apart."""
    chars = [chr(raw.FPDFText_GetUnicode(layer, n)) for n in range(layer.count_chars())]
    base = None  # the last character that stands on its line
    for n, char in enumerate(chars):
        if char.isspace() or char == "\0":
            continue
        if PRIVATE_SYMBOL.match(char) or (char.isascii() and char.isalpha()):
            chars[n] = in_font(char, _font(layer, n))
        if base is not None and _DIGIT_OR_SIGN.match(char) and (rise := _rise(layer, base, n)):
            chars[n] = shifted(char, rise > 0)
        else:
            base = n
    for first, last in _struck_out(page, layer):
        chars[first] = f"~~{chars[first]}"
        chars[last] += "~~"
    # PDFium marks a hyphen at the end of a line, and drops the line break.
    return re.sub("[\x02\ufffe]", "-\n", "".join(chars)).replace("\0", "\ufffd").strip()


def is_garbled(layer: PdfTextPage) -> bool:
    """Whether its fonts do not say which characters they draw."""
    count: int = layer.count_chars()
    return sum(raw.FPDFText_HasUnicodeMapError(layer, n) == 1 for n in range(count)) > count / 2


def _struck_out(page: PdfPage, layer: PdfTextPage) -> Iterator[tuple[int, int]]:
    """The ends of each run of characters that a line of just its length goes through."""
    for path in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1), MAX_LINES):
        left, bottom, right, top = path.get_bounds()
        if top - bottom > 2.5 or right - left < 3:
            continue
        y = (top + bottom) / 2
        first, last = (layer.get_index(x, y, 3, 0.1) for x in (left + 1, right - 1))
        if first is None or last is None or first > last:
            continue
        size, (x, baseline) = _upward(layer, first)[1], _origin(layer, first)
        overhang = max(abs(x - left), abs(layer.get_charbox(last, loose=True)[2] - right))
        is_one_line = abs(_origin(layer, last)[1] - baseline) < size / 2
        if is_one_line and overhang < size / 2 and 0.15 * size < y - baseline < 0.5 * size:
            yield first, last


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
