"""Rewrites as text what anydoc would drop from an OpenDocument file, or leave ambiguous."""

import re

from lxml import etree

from chat.files.office.package import Element, Package, attribute, comment, sibling_tag
from chat.files.typography import hidden, in_font, shifted

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def prepare(package: Package) -> None:
    roots = list(package.xml(r"^(styles|content)\.xml$"))
    styles = {attribute(each, "name"): each for root in roots for each in root.iter("{*}style")}
    fonts = {
        attribute(each, "name"): attribute(each, "font-family")
        for root in roots
        for each in root.iter("{*}font-face")
    }
    for root in roots:
        for cell in root.iter("{*}table-cell"):
            _plain_value(cell, styles)
        for span in root.iter(f"{TEXT}span", f"{TEXT}p"):
            _spell_out(span, styles, fonts)
        for annotation in list(root.iter("{*}annotation")):
            _inline(annotation)
        for each in root.iterfind("{*}master-styles/{*}master-page/*"):
            place, text = etree.QName(each).localname, _words(each)
            if (
                place in ("header", "footer")
                and text
                and package.read("mimetype").endswith(b"text")
            ):
                package.remarks.append(f"[{place.title()}] {text}")


def _plain_value(cell: Element, styles: dict[str | None, Element]) -> None:
    """A cell shows 03/05/24, which is March or May, and may show a loss only by its colour."""
    if (p := cell.find("{*}p")) is None:
        return
    shown, value = "".join(p.itertext()), attribute(cell, "value")
    if date := attribute(cell, "date-value"):
        p[:], p.text = [], date.replace("T", " ")
    elif value and not re.search(r"[^\d\s,.'()/E+−-]|^0\d", shown):  # no unit or leading zero
        p[:], p.text = [], value
    elif value and value.startswith("-") and not re.search("[-(−]", shown):
        p.text = f"-{p.text or ''}"
    if attribute(p, "style-name") is None and (style := attribute(cell, "style-name")):
        p.set(f"{TEXT}style-name", style)
        if _setting(cell, "text-line-through-style", styles) not in (None, "none"):
            p[:], p.text = [], f"(struck out: {''.join(p.itertext())})"


def _setting(span: Element, name: str, styles: dict[str | None, Element]) -> str | None:
    style, seen = attribute(span, "style-name"), set()
    while style in styles and style not in seen:
        if value := attribute(styles[style].find("{*}text-properties"), name):
            return value
        seen.add(style)
        style = attribute(styles[style], "parent-style-name")
    return None


def _spell_out(
    span: Element, styles: dict[str | None, Element], fonts: dict[str | None, str | None]
) -> None:
    font = fonts.get(_setting(span, "font-name", styles)) or _setting(span, "font-family", styles)
    # Such as "super 58%", "-33% 58%" or "0% 100%".
    rise = (_setting(span, "text-position", styles) or "").partition(" ")[0]
    is_hidden = _setting(span, "display", styles) == "none"

    def spelled(text: str | None) -> str:
        text = in_font(text or "", font)
        text = shifted(text, not rise.startswith(("sub", "-"))) if rise.strip("0%") else text
        return hidden(text) if is_hidden else text

    span.text = spelled(span.text)
    for child in span:
        child.tail = spelled(child.tail)


def _inline(annotation: Element) -> None:
    """Left alone, a comment's words would run into the sentence that it is about."""
    text = comment(annotation.findtext("{*}creator"), _words(annotation))
    parent = annotation.getparent()
    annotation.clear(keep_tail=True)
    is_in_text = parent is not None and str(parent.tag).startswith(TEXT)
    annotation.tag, annotation.text = f"{TEXT}span" if is_in_text else f"{TEXT}p", text
    if parent is not None and parent.tag == sibling_tag(parent, "table-cell"):
        parent.append(annotation)  # after the cell's value


def _words(element: Element) -> str:
    return " ".join("".join(p.itertext()) for p in element.iter(f"{TEXT}p")).strip()
