"""Rewrites what anydoc would drop from an .xlsx, or give as a bare number."""

import re

from lxml import etree

from chat.files.office.package import NO_COMMENTS, Element, Package, attribute, is_on, sibling_tag
from chat.files.typography import in_font, shifted

HIDDEN = "Its hidden sheets, rows and columns are included."
DATE, DATE_AND_TIME = 14, 22
# Built-in formats that differ by language (ECMA-376 part 1, 18.8.30). Chinese Excel uses them for
# 2024年3月5日, and anydoc would give 45356. The second group is a time in some languages.
_LOCAL_DATES = {*range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81}
_LOCAL_TIMES = {*range(32, 36), 55, 56, *range(75, 81)}


def plain_format(id: int, code: str | None) -> int:
    """The built-in format that shows a date of any language in ISO form, or else `id`."""
    if code is None:
        return DATE if id in _LOCAL_DATES else DATE_AND_TIME if id in _LOCAL_TIMES else id
    bare = re.sub(r'"[^"]*"|\[[^\]]*\]|\\.', " ", code).lower()
    if re.search(r"yy|aaa|\bg+e+\b|(?<![a-z])d{1,4}(?![a-z])", bare):
        return DATE_AND_TIME if "h" in bare else DATE
    return id


def prepare(package: Package) -> None:
    if package.names(r"^xl/workbook\.bin$"):
        package.notes.append("In this format, hidden cells and some dates are not recognised.")
    for root in package.xml(r"^xl/styles\.xml$"):
        _plain_dates(root)
        if _has_struck_cells(root):
            package.notes.append("Cells that are struck out are not marked as such.")
    sheets = list(package.xml(r"^xl/worksheets/[^/]+\.xml$"))
    books = list(package.xml(r"^xl/workbook\.xml$"))
    for root in (*books, *sheets):
        for each in root.iter("{*}sheet", "{*}row", "{*}col"):
            if each.get("hidden") in ("1", "true") or each.get("state", "visible") != "visible":
                each.attrib.update({"hidden": "0", "state": "visible"})
                package.notes.append(HIDDEN)
    for root in (*package.xml(r"^xl/sharedStrings\.xml$"), *sheets):
        for run in root.iter("{*}r"):
            _spell_out(run)
    is_stale = any(book.find("{*}calcPr[@fullCalcOnLoad]") is not None for book in books)
    if _show_formulas(sheets, is_stale):
        package.notes.append("Some formulas have no saved result, so they are sent as formulas.")
    if package.names(r"^xl/comments"):
        package.notes.append(NO_COMMENTS)
    if any(_has_drawn_text(root) for root in package.xml(r"^xl/drawings/[^/]+\.xml$")):
        package.notes.append("Its charts and text boxes are not read.")
    for name in package.names(r"^xl/worksheets/_rels/"):
        for root in package.part(name):
            links = root.iterfind("{*}Relationship[@TargetMode='External']")
            package.remarks += (f"[Link in a cell] {link.get('Target')}" for link in links)


def _plain_dates(styles: Element) -> None:
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {each.get("numFmtId"): each.get("formatCode") for each in own}
    for style in styles.iterfind("{*}cellXfs/{*}xf"):
        if (id := style.get("numFmtId", "")).isdecimal():
            style.set("numFmtId", str(plain_format(int(id), codes.get(id))))


def _has_struck_cells(styles: Element) -> bool:
    fonts = enumerate(styles.iterfind("{*}fonts/{*}font"))
    struck = {str(n) for n, font in fonts if is_on(font.find("{*}strike"))}
    return any(style.get("fontId") in struck for style in styles.iterfind("{*}cellXfs/{*}xf"))


def _has_drawn_text(drawing: Element) -> bool:
    return next(drawing.iter("{*}chart", "{*}t"), None) is not None


def _spell_out(run: Element) -> None:
    if (text := run.find("{*}t")) is None:
        return
    text.text = in_font(text.text or "", attribute(run.find("{*}rPr/{*}rFont"), "val"))
    position = attribute(run.find("{*}rPr/{*}vertAlign"), "val")
    if position in ("superscript", "subscript"):
        text.text = shifted(text.text, position == "superscript")
    if is_on(run.find("{*}rPr/{*}strike")):
        text.text = f"(struck out: {text.text})"


def _show_formulas(sheets: list[Element], is_stale: bool) -> bool:
    """A program that writes formulas saves no result for them, or 0 for all, for Excel to redo."""
    cells = [cell for sheet in sheets for cell in sheet.iterfind(".//{*}c/{*}f/..")]
    if not (is_stale and all(cell.findtext("{*}v") == "0" for cell in cells)):
        # The result of a formula of type "str" may really be empty.
        cells = [cell for cell in cells if not cell.findtext("{*}v") and cell.get("t") != "str"]
    for cell in cells:
        formula = cell.findtext("{*}f") or "…"  # one that was filled down has no text of its own
        cell[:] = [value := etree.Element(sibling_tag(cell, "v"))]
        cell.set("t", "str")
        value.text = f"={formula}"
    return bool(cells)
