"""Rewrites as text what anydoc would drop from a .docx."""

import re
from collections.abc import Iterator

from lxml import etree

from chat.agent.notices import Notice
from chat.files.office.package import (
    Element,
    Package,
    attribute,
    comment,
    is_on,
    sibling_tag,
    words,
)
from chat.files.typography import hidden, in_font, shifted


def prepare(package: Package) -> None:
    styles = {
        attribute(style, "styleId"): style
        for root in package.xml(r"^word/styles\.xml$")
        for style in root.iter("{*}style")
    }
    comments = {
        attribute(each, "id"): comment(attribute(each, "author"), words(each))
        for root in package.xml(r"^word/comments\.xml$")
        for each in root.iter("{*}comment")
    }
    for root in package.xml(r"^word/(document|footnotes|endnotes|header|footer)\d*\.xml$"):
        _drop_deleted_rows(root)
        for run in list(root.iter(sibling_tag(root, "r"))):
            _spell_out(run, styles, comments)
        if root.find(".//{*}altChunk") is not None:
            package.notes.append(Notice("embedded_left_out"))
    for place in ("Header", "Footer"):
        for root in package.xml(rf"^word/{place.lower()}\d*\.xml$"):
            etree.strip_elements(root, "{*}Fallback")  # a text box's second copy
            if any(map(str.isalpha, text := words(root))):  # more than a page's number
                package.remarks.append(f"[{place}] {text}")


def _drop_deleted_rows(root: Element) -> None:
    for row in root.findall(".//{*}tr/{*}trPr/{*}del/../.."):
        row.tag = "deleted"
    etree.strip_elements(root, "deleted")


def _spell_out(
    run: Element, styles: dict[str | None, Element], comments: dict[str | None, str]
) -> None:
    formats = list(_formats(run, styles))

    def setting(name: str) -> Element | None:
        found = (each.find(f"{{*}}{name}") for each in formats)
        return next((each for each in found if each is not None), None)

    fonts, position = setting("rFonts"), attribute(setting("vertAlign"), "val")
    offset = attribute(setting("position"), "val") or ""  # in half points
    for child in run.iterchildren(etree.Element):
        if (text := _text(child, fonts, comments)) is None:
            continue
        if position in ("superscript", "subscript"):
            text = shifted(text, position == "superscript")
        elif re.fullmatch(r"-?([4-9]|\d\d)", offset) and re.fullmatch(r"[-+−]?\d{0,2}", text):
            text = shifted(text, not offset.startswith("-"))
        if is_on(setting("vanish")):
            text = hidden(text)
        if child.tag == sibling_tag(run, "fldChar"):
            # What stands inside a field is taken for its instructions, so this goes before it.
            child.addprevious(child := etree.Element("t"))
        child.clear()
        child.tag, child.text = sibling_tag(run, "t"), text


def _formats(run: Element, styles: dict[str | None, Element]) -> Iterator[Element]:
    """Its own formatting, then its style's and its paragraph's, with what those are based on."""
    yield from run.iterfind("{*}rPr")
    paragraph = next(run.iterancestors("{*}p"), run)
    for reference in (run.find("{*}rPr/{*}rStyle"), paragraph.find("{*}pPr/{*}pStyle")):
        name, seen = attribute(reference, "val"), set()
        while name and name in styles and name not in seen:
            seen.add(name)
            yield from styles[name].findall("{*}rPr")
            name = attribute(styles[name].find("{*}basedOn"), "val")


def _text(child: Element, fonts: Element | None, comments: dict[str | None, str]) -> str | None:
    match etree.QName(child).localname:
        case "t":
            ascii, other = attribute(fonts, "ascii"), attribute(fonts, "hAnsi")
            pieces = re.findall(r"[\0-\x7f]+|[^\0-\x7f]+", child.text or "")
            return "".join(in_font(p, ascii if p.isascii() else other or ascii) for p in pieces)
        case "sym":
            code = int(attribute(child, "char") or "F020", 16)
            return in_font(chr(code + 0xF000 if code < 256 else code), attribute(child, "font"))
        case "noBreakHyphen":
            return "-"
        case "ruby":  # a word with its pronunciation above it
            base, above = (
                "".join(t.text or "" for t in child.iterfind(f"{{*}}{name}//{{*}}t"))
                for name in ("rubyBase", "rt")
            )
            return f"{base}({above})"
        case "commentReference":
            return comments.get(attribute(child, "id"))
        case "fldChar":
            return _form_field(child)
    return None


def _form_field(field: Element) -> str | None:
    if (box := field.find("{*}ffData/{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return "☑" if is_on(box.find("{*}default") if state is None else state) else "☐"
    if (menu := field.find("{*}ffData/{*}ddList")) is not None:
        chosen = int(attribute(menu.find("{*}result"), "val") or 0)
        entries = menu.findall("{*}listEntry")[chosen : chosen + 1]
        return attribute(entries[0], "val") if entries else None
    return None
