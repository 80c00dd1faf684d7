"""Rewrites as text what anydoc would drop from a .pptx, and numbers its slides."""

from lxml import etree

from chat.files.office.package import NO_COMMENTS, Element, Package, attribute, sibling_tag
from chat.files.typography import PRIVATE_SYMBOL, in_font, shifted

MAIN = "ppt/presentation.xml"
DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def prepare(package: Package) -> None:
    for root in package.xml(r"^ppt/(slides|notesSlides|diagrams)/[^/]+\.xml$"):
        for run in root.iterfind(".//{*}r/{*}rPr/.."):
            _spell_out(run)
    names = package.related(MAIN)
    listed = [each for root in package.part(MAIN) for each in root.iterfind("{*}sldIdLst/{*}sldId")]
    for number, entry in enumerate(listed, 1):
        # Its own `id` has no namespace. That of its relationship has one.
        id = next((value for key, value in entry.items() if key.endswith("}id")), None)
        for slide in package.part(names.get(id, "")):
            hidden = ", hidden" if slide.get("show") in ("0", "false") else ""
            _begin_with(slide, f"(Slide {number}{hidden})")
    if package.names(r"^ppt/comments/"):
        package.notes.append(NO_COMMENTS)


def _spell_out(run: Element) -> None:
    if (text := run.find("{*}t")) is None or not text.text:
        return
    # Letters take the `latin` font, and private characters the `sym` one.
    latin, sym = (
        attribute(run.find(f"{{*}}rPr/{{*}}{name}"), "typeface") for name in ("latin", "sym")
    )
    text.text = in_font(PRIVATE_SYMBOL.sub(lambda char: in_font(char[0], sym), text.text), latin)
    if (rise := attribute(run.find("{*}rPr"), "baseline") or "").strip("0%"):
        text.text = shifted(text.text, not rise.startswith("-"))


def _begin_with(slide: Element, text: str) -> None:
    for shapes in slide.iterfind("{*}cSld/{*}spTree"):
        shapes.insert(0, inner := etree.Element(sibling_tag(slide, "sp")))
        for tag in (sibling_tag(slide, "txBody"), f"{DRAWING}p", f"{DRAWING}r", f"{DRAWING}t"):
            inner = etree.SubElement(inner, tag)
        inner.text = text
