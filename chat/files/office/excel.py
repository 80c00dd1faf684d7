"""Rewrites what anydoc would drop from an .xlsx, or give as a bare number."""

from collections.abc import Iterator

from lxml import etree

from chat.agent.notices import Notice
from chat.files.office.number_formats import has_split_seconds, plain_format
from chat.files.office.package import NO_COMMENTS, Element, Package, attribute, is_on, sibling_tag
from chat.files.typography import in_font, is_symbol_font, shifted

STRINGS = r"^xl/sharedStrings\.xml$"
HIDDEN = Notice("hidden_cells_included")
SPLIT_SECONDS = Notice("times_rounded")


def prepare(package: Package) -> None:
    if package.names(r"^xl/workbook\.bin$"):
        package.notes.append(Notice("binary_workbook"))
    sheets = list(package.xml(r"^xl/worksheets/[^/]+\.xml$"))
    for root in package.xml(r"^xl/styles\.xml$"):
        package.notes += _plain_formats(root)
        _spell_out_symbols(root, package, sheets)
        if _has_struck_cells(root):
            package.notes.append(Notice("struck_cells_unmarked"))
    books = list(package.xml(r"^xl/workbook\.xml$"))
    for root in (*books, *sheets):
        for each in root.iter("{*}sheet", "{*}row", "{*}col"):
            if each.get("hidden") in ("1", "true") or each.get("state", "visible") != "visible":
                each.attrib.update({"hidden": "0", "state": "visible"})
                package.notes.append(HIDDEN)
    for root in (*package.xml(STRINGS), *sheets):
        for run in root.iter("{*}r"):
            _spell_out(run)
    is_stale = any(book.find("{*}calcPr[@fullCalcOnLoad]") is not None for book in books)
    if _show_formulas(sheets, is_stale):
        package.notes.append(Notice("formulas_without_results"))
    if package.names(r"^xl/comments"):
        package.notes.append(NO_COMMENTS)
    if any(_has_drawn_text(root) for root in package.xml(r"^xl/drawings/[^/]+\.xml$")):
        package.notes.append(Notice("charts_left_out"))
    for name in package.names(r"^xl/worksheets/_rels/"):
        for root in package.part(name):
            links = root.iterfind("{*}Relationship[@TargetMode='External']")
            package.remarks += (f"[Link in a cell] {link.get('Target')}" for link in links)


def _plain_formats(styles: Element) -> Iterator[Notice]:
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {each.get("numFmtId"): each.get("formatCode") for each in own}
    for style in styles.iterfind("{*}cellXfs/{*}xf"):
        if (id := style.get("numFmtId", "")).isdecimal():
            style.set("numFmtId", str(plain_format(int(id), codes.get(id))))
            yield from [SPLIT_SECONDS] if has_split_seconds(int(id), codes.get(id)) else []


def _spell_out_symbols(styles: Element, package: Package, sheets: list[Element]) -> None:
    """Of cells that are wholly in a symbol font, as the ticks of a checklist are."""
    names = [attribute(font.find("{*}name"), "val") for font in styles.iterfind("{*}fonts/*")]
    symbolic = {str(n): name for n, name in enumerate(names) if is_symbol_font(name)}
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    fonts = {
        str(n): symbolic[id] for n, each in cell_styles if (id := each.get("fontId")) in symbolic
    }
    if not fonts:
        return
    shared = {str(n): each for root in package.xml(STRINGS) for n, each in enumerate(root)}
    for cell in (cell for sheet in sheets for cell in sheet.iter("{*}c")):
        if (font := fonts.get(cell.get("s", ""))) and cell.get("t") in ("s", "str", "inlineStr"):
            source = shared.get(cell.findtext("{*}v") or "", cell) if cell.get("t") == "s" else cell
            text = "".join(each.text or "" for each in source.iter("{*}t", "{*}v"))
            _set_text(cell, in_font(text, font))


def _set_text(cell: Element, text: str) -> None:
    cell[:] = [value := etree.Element(sibling_tag(cell, "v"))]
    cell.set("t", "str")
    value.text = text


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
    """A program that writes formulas saves no result for them, or 0, for Excel to work out."""
    cells = [
        cell
        for sheet in sheets
        for cell in sheet.iterfind(".//{*}c/{*}f/..")
        # The result of a formula of type "str" may really be empty.
        if (cell.findtext("{*}v") or "") in ("", is_stale and "0") and cell.get("t") != "str"
    ]
    for cell in cells:
        # One that was filled down has no text of its own.
        _set_text(cell, f"={cell.findtext('{*}f') or '…'}")
    return bool(cells)
