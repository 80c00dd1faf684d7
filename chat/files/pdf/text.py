"""The text that is printed on a page."""

import math
import re
from collections.abc import Iterator
from ctypes import c_double, create_string_buffer
from itertools import islice

from pypdfium2 import PdfPage, PdfTextPage, raw

from chat.files.typography import PRIVATE_SYMBOL, in_font, shifted

MAX_LINES = 2_000  # a page with more is a drawing


def page_text(page: PdfPage, layer: PdfTextPage) -> str:
    """In PDFium's order, which keeps the lines of a rotated page apart."""
    chars = [chr(raw.FPDFText_GetUnicode(layer, n)) for n in range(layer.count_chars())]
    printed = [n for n, char in enumerate(chars) if char.strip(" \r\n\0")]
    for n in printed:
        if PRIVATE_SYMBOL.match(chars[n]) or (chars[n].isascii() and chars[n].isalpha()):
            chars[n] = in_font(chars[n], _font(layer, n))
    for run, rise, span in _shifted_runs(layer, printed):
        text = shifted("".join(chars[n] for n in run), rise > 0)
        for n in span:  # PDFium takes a change of baseline for a new line
            chars[n] = "" if n in run or chars[n] in "\r\n" else chars[n]
        chars[run[0]] = text
    for first, last in set(_struck_out(page, layer)):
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


def _shifted_runs(
    layer: PdfTextPage, printed: list[int]
) -> Iterator[tuple[list[int], float, range]]:
    """Each super- or subscript, its rise, and the places between its neighbours on the line."""
    sizes = {n: math.hypot(*_upward(layer, n)) for n in printed}
    base, run = printed[0] if printed else 0, list[int]()
    for n in [*printed[1:], None]:
        rise = None
        if n is not None and (run or 0 < sizes[n] < 0.85 * sizes[base]):
            rise = _rise(layer, base, n, len(run))
            is_shifted = rise and (0.15 < rise < 0.7 or -0.45 < rise < -0.05)
            if is_shifted and sizes[n] < 0.85 * sizes[base]:
                run.append(n)
                continue
        if run:
            end = run[-1] + 1 if rise is None or n is None else n
            yield run, _rise(layer, base, run[0], 0) or 0, range(base + 1, end)
        base, run = n or 0, []


def _rise(layer: PdfTextPage, base: int, index: int, between: int) -> float | None:
    """How far a character is above `base`, in that one's height. None unless it follows closely."""
    (up_x, up_y), (x0, y0), (x1, y1) = (
        _upward(layer, base),
        _origin(layer, base),
        _origin(layer, index),
    )
    square = up_x**2 + up_y**2
    rise = ((x1 - x0) * up_x + (y1 - y0) * up_y) / square
    along = ((x1 - x0) * up_y - (y1 - y0) * up_x) / square
    return rise if abs(rise) < 0.7 and 0 < along < 1.3 + 0.7 * between else None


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
