"""Turns Markdown that is still arriving into patches for the page."""

import re
from html import escape
from typing import Literal, NamedTuple

from chat.agent.citations import MARKERS, WholeMarkers
from chat.render.blocks import Block, BlockSplitter, Group
from chat.render.definitions import Definitions
from chat.render.markdown import header_of, render_block, render_group, render_uncoloured
from chat.render.references import References

Swap = Literal["beforeend", "innerHTML", "outerHTML", "beforebegin", "afterend", "delete"]

_FIRST_TAG = re.compile(r"\s*<([\w-]+)")
# An HTML parser drops table parts that it meets inside a <div>.
_WRAPPERS = {"tr": "tbody", "td": "tr", "th": "tr", "tbody": "table", "thead": "table"}

_MARKUP = re.compile(r"[\n*_`~$\\\]()>|&/#]")
_SHORT = 300  # a block up to this length is rendered again whenever it needs to be
_GROWTH = 16  # a longer one, when the new text is one part in this many
_BLOCK_TAGS = "p li td tr tbody thead th table ul ol blockquote pre h1 h2 h3 h4 h5 h6"
_BLOCK_ENDS = tuple(f"</{tag}>" for tag in _BLOCK_TAGS.split())


class Patch(NamedTuple):
    """Put `html` at the element whose id is `target`. For `outerHTML` it must be one element."""

    target: str
    swap: Swap
    html: str = ""

    def oob(self) -> str:
        """Return an out-of-band swap. Several may be concatenated, and htmx keeps their order."""
        target, swap, html = self
        attribute = f'hx-swap-oob="{swap}:#{target}"'
        first = _FIRST_TAG.match(html) if "<" in html else None
        if first and swap == "outerHTML":
            # For this swap alone, htmx inserts the marked element and not its children.
            return f"<template>{first[0]} {attribute}{html[first.end() :]}</template>"
        wrapper = _WRAPPERS.get(first[1], "div") if first else "div"
        return f"<template><{wrapper} {attribute}>{html}</{wrapper}></template>"


class MarkdownStream:
    """Fills the empty element `id`, which after `finish` holds what `render_markdown` gives.

    A finished block is sent once. The exception is one that cites a link or a footnote defined
    further down: it is sent again at the end.
    """

    def __init__(self, id: str, references: References | None = None) -> None:
        self._id = id
        self._markers = WholeMarkers() if references else None
        self._splitter = BlockSplitter()
        self._definitions = Definitions(references)
        self._open: _OpenBlock | None = None
        self._group_ids: dict[Group | None, str] = {None: id}
        self._citing: list[tuple[str, Block, str]] = []  # element id, block and its HTML as sent
        self._citing_length = 0

    @property
    def open_length(self) -> int:
        """The characters, besides its own, that the next `feed` or `finish` may have to render."""
        citing = self._citing_length if self._splitter.may_define_links else 0
        return self._splitter.open_length + citing

    def feed(self, text: str) -> list[Patch]:
        finished = self._splitter.feed(self._markers.feed(text) if self._markers else text)
        patches = self._append_finished(finished)
        block = self._splitter.block
        if self._open is None and block.parts:
            patches += self._start_group(block.group)
            parent = self._group_ids[block.group]
            self._open = _OpenBlock(block, f"{self._id}-open", parent, self._definitions)
        if self._open and (patch := self._open.update(self._splitter.in_fence)):
            patches.append(patch)
        return patches

    def finish(self) -> list[Patch]:
        held = self._markers.finish(self._splitter.in_fence) if self._markers else ""
        patches = self._append_finished(self._splitter.feed(held) + self._splitter.finish())
        for id, block, sent in self._citing if self._splitter.may_define_links else ():
            if (html := render_block(block, self._definitions)) != sent:
                patches.append(Patch(id, "outerHTML", _with_id(block, html, id)))
        self._citing, self._citing_length = [], 0
        if ending := self._definitions.ending():
            patches.append(Patch(self._id, "beforeend", ending))
        return patches

    def _append_finished(self, blocks: list[Block]) -> list[Patch]:
        patches = []
        if self._open and self._open.block is not self._splitter.block:
            patches += self._open.remove()
            self._open = None
        for block in blocks:
            patches += self._start_group(block.group)
            if html := self._render_finished(block):
                patches.append(Patch(self._group_ids[block.group], "beforeend", html))
        return patches

    def _render_finished(self, block: Block) -> str:
        self._definitions.learn(block)
        html = render_block(block, self._definitions)
        if not self._definitions.may_change(block):
            return html
        id = f"{self._id}-block{len(self._citing)}"
        self._citing.append((id, block, html))
        self._citing_length += block.length
        return _with_id(block, html, id)

    def _start_group(self, group: Group | None) -> list[Patch]:
        if group is None or group in self._group_ids:
            return []
        id = self._group_ids[group] = f"{self._id}-group{len(self._group_ids)}"
        header = self._render_finished(header_of(group))
        return [Patch(self._id, "beforeend", render_group(group, header, id=id))]


class _OpenBlock:
    """Shows the block that is still growing, as the element `id` at the end of `parent`.

    New text is appended as it is. The block is rendered again only when that text may hold markup,
    and a long block only after it has grown by a share of its length, so that all its renderings
    together cost in proportion to its length.
    """

    def __init__(self, block: Block, id: str, parent: str, definitions: Definitions) -> None:
        self.block = block
        self._id, self._end_id, self._parent = id, f"{id}-end", parent
        self._definitions = self._draft = definitions
        self._parts_seen = self._rendered_length = 0
        self._spaces: list[str] = []  # trailing white space, held back until it is known to matter
        self._in_fence = self._is_stale = False

    def update(self, in_fence: bool) -> Patch | None:
        if not (text := self._take_new_text(in_fence)):
            return None
        if in_fence != self._in_fence or self.block.kind == "row":
            self._in_fence, self._is_stale = in_fence, True
        elif not in_fence and _MARKUP.search(text):
            self._is_stale = True
        is_due = self._is_stale and has_grown_enough(self.block.length, self._rendered_length)
        if is_due or not self._rendered_length:
            return self._render()
        return Patch(self._end_id, "beforeend", self._as_it_is(text))

    def remove(self) -> list[Patch]:
        return [Patch(self._id, "delete")] if self._rendered_length else []

    def _take_new_text(self, in_fence: bool) -> str:
        arrived = "".join(self.block.parts[self._parts_seen :])
        self._parts_seen = len(self.block.parts)
        text = arrived if in_fence else arrived.rstrip()
        trailing = arrived[len(text) :]
        if text and self._spaces:
            text, self._spaces = "".join(self._spaces) + text, []
        if trailing:
            self._spaces.append(trailing)
        return text

    def _as_it_is(self, text: str) -> str:
        """Only citations cannot wait for the next rendering, as their markers would show."""
        resolver = self._draft.resolver
        if self._in_fence or not resolver:
            return escape(text, quote=False)
        html, end = [], 0
        for marker in MARKERS.finditer(text):
            html += [escape(text[end : marker.start()], quote=False), resolver.resolve(marker[0])]
            end = marker.end()
        return "".join(html) + escape(text[end:], quote=False)

    def _render(self) -> Patch:
        self._draft = self._definitions.draft()
        html = render_uncoloured(self.block, self._draft)
        if not (self._in_fence and self.block.parts[-1].endswith("\n")):
            # The parser ends code with a line break, but this line is still being written.
            html = "</code></pre>".join(html.rsplit("\n</code></pre>", 1))
        end = _end_of_text(html)
        html = f'{html[:end]}<span id="{self._end_id}" class="arriving"></span>{html[end:]}'
        html = _with_id(self.block, html, self._id)
        is_first = not self._rendered_length
        self._rendered_length, self._is_stale = self.block.length, False
        if is_first:
            return Patch(self._parent, "beforeend", html)
        return Patch(self._id, "outerHTML", html)


def has_grown_enough(length: int, rendered_length: int) -> bool:
    """Whether a text may be rendered again, if all its renderings are to cost as it is long."""
    return length <= _SHORT + _GROWTH * (length - rendered_length)


def _end_of_text(html: str) -> int:
    """Where the next words belong: inside the innermost of the blocks that end `html`."""
    end = len(html)
    while html.endswith(_BLOCK_ENDS, 0, end):
        end = html.rindex("</code>" if html.endswith("</pre>", 0, end) else "</", 0, end)
    return end


def _with_id(block: Block, html: str, id: str) -> str:
    """Make a block's HTML one element that a later patch can find."""
    if block.group:
        return html.replace(">", f' id="{id}">', 1)
    return f'<div id="{id}" class="block">{html}</div>'
