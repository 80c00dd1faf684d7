"""What lies on top of a page, and is not in its text: form fields, comments and links."""

from collections.abc import Callable, Iterator
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from itertools import compress
from typing import Any

from pypdfium2 import PdfPage, PdfTextPage, raw

_MARKS = {
    raw.FPDF_ANNOT_HIGHLIGHT: "Highlighted",
    raw.FPDF_ANNOT_UNDERLINE: "Underlined",
    raw.FPDF_ANNOT_SQUIGGLY: "Underlined",
    raw.FPDF_ANNOT_STRIKEOUT: "Struck out",
}
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
NEAR = 150  # points: how far from a field its label is looked for


def annotation_lines(page: PdfPage, layer: PdfTextPage) -> Iterator[str]:
    annotations = [raw.FPDFPage_GetAnnot(page, n) for n in range(raw.FPDFPage_GetAnnotCount(page))]
    is_field = (raw.FPDFAnnot_GetSubtype(each) == raw.FPDF_ANNOT_WIDGET for each in annotations)
    fields = [_box_of(each) for each in compress(annotations, is_field)]
    try:
        yield from filter(None, (_line(each, page, layer, fields) for each in annotations))
    finally:
        for each in annotations:
            raw.FPDFPage_CloseAnnot(each)


def _line(annotation: Any, page: PdfPage, layer: PdfTextPage, fields: list[Any]) -> str:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    # A pop-up repeats the comment that it belongs to.
    if kind == raw.FPDF_ANNOT_POPUP or raw.FPDFAnnot_GetFlags(annotation) & 2:  # hidden
        return ""
    if kind == raw.FPDF_ANNOT_WIDGET:
        return _field(annotation, page.formenv, layer, fields)
    if kind == raw.FPDF_ANNOT_LINK:
        address, words = _address(annotation, page), _under(annotation, layer)
        return f'[Link on "{words}"] {address}' if address and address not in words else ""
    comment = _text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    author = _text(raw.FPDFAnnot_GetStringValue, annotation, b"T")
    by = f" by {author}" if author else ""
    if kind in _MARKS:
        return f'[{_MARKS[kind]}{by}: "{_under(annotation, layer)}"] {comment}'.strip()
    return comment and f"[Comment{by}] {comment}"


def _field(annotation: Any, form: Any, layer: PdfTextPage, fields: list[Any]) -> str:
    if not form:  # some programs drop the list of fields, and keep each field
        name = _text(raw.FPDFAnnot_GetStringValue, annotation, b"T")
        value, is_box = _text(raw.FPDFAnnot_GetStringValue, annotation, b"V"), False
    else:
        name = _text(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
        name = name or _text(raw.FPDFAnnot_GetFormFieldName, form, annotation)
        is_box = raw.FPDFAnnot_GetFormFieldType(form, annotation) in _BOXES
        value = _tick(annotation, form) if is_box else _value(annotation, form)
    return value and f"[Field {name}{_label(_box_of(annotation), is_box, layer, fields)}] {value}"


def _label(box: Any, is_tick_box: bool, layer: PdfTextPage, fields: list[Any]) -> str:
    """A field's name may mean nothing, so the words beside or above it are given too."""
    y = (box.top + box.bottom) / 2
    row = [each for each in fields if each.bottom < y < each.top]
    start = max([box.left - NEAR, *(each.right for each in row if each.left < box.left)])
    end = min([box.right + NEAR, *(each.left for each in row if each.right > box.right)])
    places = {
        "before": (box.right, y - 2, end, y + 2),
        "after": (start, y - 2, box.left, y + 2),
        "under": (box.left, box.top, box.right, box.top + 8),
    }
    for side in ("before", "after") if is_tick_box else ("after", "under"):
        if words := _words(layer, *places[side]):
            return f', {side} "{words}"'
    return ""


def _box_of(annotation: Any) -> Any:
    raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
    return box


def _tick(annotation: Any, form: Any) -> str:
    choice = _text(raw.FPDFAnnot_GetFormFieldExportValue, form, annotation)
    mark = "☑" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
    is_choice = raw.FPDFAnnot_GetFormFieldType(form, annotation) == raw.FPDF_FORMFIELD_RADIOBUTTON
    return f"{mark} {choice}" if is_choice else mark


def _value(annotation: Any, form: Any) -> str:
    """A list stores a code for each choice, and shows a label."""
    labels = [
        _text(raw.FPDFAnnot_GetOptionLabel, form, annotation, n)
        for n in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, n)
    ]
    return ", ".join(labels) or _text(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _address(annotation: Any, page: PdfPage) -> str:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    buffer = create_string_buffer(raw.FPDFAction_GetURIPath(page.pdf, action, None, 0) or 1)
    raw.FPDFAction_GetURIPath(page.pdf, action, buffer, len(buffer))
    return buffer.value.decode(errors="replace")


def _under(annotation: Any, layer: PdfTextPage) -> str:
    """A mark on several lines has a quadrilateral for each."""
    boxes = []
    for n in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, n, q := raw.FS_QUADPOINTSF())
        xs, ys = (q.x1, q.x2, q.x3, q.x4), (q.y1, q.y2, q.y3, q.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    box = _box_of(annotation)
    # A little smaller, or the letters that it touches would count.
    return " ".join(
        _words(layer, left + 1, bottom + 2, right - 1, top - 2)
        for left, bottom, right, top in boxes or [(box.left, box.bottom, box.right, box.top)]
    )


def _words(layer: PdfTextPage, *box: float) -> str:
    return " ".join(layer.get_text_bounded(*box).replace("\x02", "-").split())


def _text(get: Callable[..., int], *arguments: Any) -> str:
    """PDFium's getters first tell the size of a UTF-16 string, and then fill a buffer."""
    buffer = create_string_buffer(get(*arguments, None, 0) or 2)
    get(*arguments, cast(buffer, POINTER(c_ushort)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace").strip()
