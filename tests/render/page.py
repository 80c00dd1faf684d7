"""Just enough of a browser to apply patches and compare the results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from chat.render import MarkdownStream, Patch


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def find(self, tag: str) -> list["Element"]:
        return [element for element in self.walk() if element.tag == tag]

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def outline(self) -> str:
        """Markup without ids or transparent wrappers."""
        content = "".join(c if isinstance(c, str) else c.outline() for c in self.children)
        if self.attributes.get("class") == "block":
            return content
        attributes = {name: value for name, value in self.attributes.items() if name != "id"}
        return f"<{self.tag} {attributes}>{content}</{self.tag}>"

    def apply(self, patches: Iterable[Patch]) -> None:
        for patch in patches:
            [target] = [e for e in self.walk() if e.attributes.get("id") == patch.target]
            nodes = parse(patch.html).children
            if patch.swap == "beforeend":
                target.children += nodes
                continue
            if patch.swap == "innerHTML":
                target.children = nodes
                continue
            if patch.swap == "beforebegin":
                nodes.append(target)
            else:
                assert (patch.swap, len(nodes)) in [("outerHTML", 1), ("delete", 0)]
            [siblings] = [e.children for e in self.walk() if target in e.children]
            index = siblings.index(target)
            siblings[index : index + 1] = nodes


class _Parser(HTMLParser):
    def __init__(self, root: Element) -> None:
        super().__init__()
        self.open = [root]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in ("br", "hr", "img", "input"):
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop().tag == tag

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def parse(html: str) -> Element:
    root = Element("div", {"id": "answer"})
    parser = _Parser(root)
    parser.feed(html)
    parser.close()
    assert parser.open == [root]
    return root


def cut(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def play(pieces: Iterable[str]) -> list[Patch]:
    stream = MarkdownStream("answer")
    return [patch for piece in pieces for patch in stream.feed(piece)] + stream.finish()
