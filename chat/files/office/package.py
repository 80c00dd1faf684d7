"""A zipped document whose XML parts can be changed before it is read."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import TypeAlias
from zipfile import ZipFile

from lxml import etree

from chat.agent.notices import Notice
from chat.files.file import MB, Unusable

Element: TypeAlias = etree._Element

MAX_UNPACKED = 50 * MB  # without its pictures and other media, which are not unpacked
NO_PICTURES = Notice("pictures_left_out")
NO_COMMENTS = Notice("comments_left_out")
_PICTURE = re.compile(r"(?i)(?<!thumbnail)\.(png|jpe?g|gif|webp|tiff?|bmp|[ew]mf|svg)$")
_MEDIA = re.compile(r"(?i)\.(mp[34]|m4[av]|wav|wm[av]|avi|mov|o?[dt]?ttf|otf|fntdata|woff2?)$")


@dataclass(slots=True)
class Prepared:
    data: bytes
    notes: list[Notice] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # text that follows the document's own


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = ZipFile(BytesIO(data))
        self._roots: dict[str, Element] = {}
        self._written: dict[str, bytes] = {}
        self._entries = {
            entry.filename: entry
            for entry in self._zip.infolist()
            if not (_PICTURE.search(entry.filename) or _MEDIA.search(entry.filename))
        }
        if any(entry.flag_bits & 1 for entry in self._entries.values()):
            raise Unusable(Notice("file_encrypted"))
        if sum(entry.file_size for entry in self._entries.values()) > MAX_UNPACKED:
            raise Unusable(Notice("file_unpacks_too_large", size=MAX_UNPACKED // MB))
        self.notes = [NO_PICTURES] if self.names(_PICTURE.pattern) else []
        self.remarks: list[str] = []

    def names(self, pattern: str) -> list[str]:
        return [name for name in self._zip.namelist() if re.search(pattern, name)]

    def read(self, name: str) -> bytes:
        return self._written.get(name) or self._zip.read(name)

    def write(self, name: str, data: bytes) -> None:
        self._written[name] = data

    def xml(self, pattern: str) -> Iterator[Element]:
        """The root of each part whose name matches. Changes to it are kept."""
        parser = etree.XMLParser(resolve_entities=False)
        for name in filter(self._entries.__contains__, self.names(pattern)):
            try:
                if name not in self._roots:
                    self._roots[name] = etree.fromstring(self.read(name), parser)
            except etree.XMLSyntaxError:  # anydoc refuses it, or reads what it can
                self.notes.append(Notice("partly_damaged"))
            else:
                yield self._roots[name]

    def part(self, name: str) -> Iterator[Element]:
        return self.xml(f"^{re.escape(name)}$")

    def related(self, name: str) -> dict[str | None, str]:
        """The names of the parts that one refers to, by the id of the relationship."""
        folder, file = posixpath.split(name)
        return {
            each.get("Id"): posixpath.normpath(
                posixpath.join("/", folder, each.get("Target", ""))
            ).lstrip("/")
            for root in self.part(f"{folder}/_rels/{file}.rels")
            for each in root.iter("{*}Relationship")
        }

    def prepared(self) -> Prepared:
        with ZipFile(buffer := BytesIO(), "w") as rewritten:
            for name in self._entries:
                root = self._roots.pop(name, None)
                data = self.read(name) if root is None else etree.tostring(root, encoding="utf-8")
                rewritten.writestr(name, data)
        return Prepared(buffer.getvalue(), self.notes, self.remarks)


def attribute(element: Element | None, name: str) -> str | None:
    """In any namespace: Strict Open XML has the same names as the usual kind in other ones."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def sibling_tag(element: Element, name: str) -> str:
    """A tag in the same namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


def words(element: Element) -> str:
    """The text of its paragraphs, on one line."""
    lines = ("".join(t.text or "" for t in p.iter("{*}t")) for p in element.iter("{*}p"))
    return " ".join(filter(None, lines))


def comment(author: str | None, text: str) -> str:
    return f" (Comment by {author}: {text}) " if author else f" (Comment: {text}) "
