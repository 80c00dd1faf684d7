"""Turns Markdown that is still arriving into patches for the page."""

from chat.render.blocks import Block, Group, Splitter
from chat.render.draft import Draft, name_block
from chat.render.markdown import render_block, render_group
from chat.render.patch import Patch
from chat.render.references import References


class MarkdownStream:
    """Fills the empty element `id`, which after `finish` holds what `render_markdown` gives.

    A finished block is sent once. The exception is one that cites a link defined further down: it
    is sent again at the end.
    """

    def __init__(self, id: str) -> None:
        self._id = id
        self._splitter = Splitter()
        self._references = References()
        self._draft: Draft | None = None
        self._group_ids: dict[Group | None, str] = {None: id}
        self._citing: list[tuple[str, Block, str]] = []  # element id, block and its HTML as sent

    @property
    def open_length(self) -> int:
        """The characters, besides its own, that the next `feed` may have to render."""
        return len(self._splitter.block.parts) * 8

    def feed(self, text: str) -> list[Patch]:
        patches = self._append_all(self._splitter.feed(text))
        block = self._splitter.block
        if self._draft is None and block.parts:
            patches += self._open_group(block.group)
            parent = self._group_ids[block.group]
            self._draft = Draft(block, f"{self._id}-draft", parent, self._references)
        if self._draft:
            patches += self._draft.update(self._splitter.in_fence)
        return patches

    def finish(self) -> list[Patch]:
        patches = self._append_all(self._splitter.finish())
        for id, block, sent in self._citing:
            if (html := render_block(block, self._references)) != sent:
                patches.append(Patch(id, "outerHTML", name_block(block, html, id)))
        self._citing.clear()
        return patches

    def _append_all(self, blocks: list[Block]) -> list[Patch]:
        patches = []
        if self._draft and self._draft.block is not self._splitter.block:
            patches += self._draft.remove()
            self._draft = None
        for block in blocks:
            patches += self._open_group(block.group)
            if html := self._render(block):
                patches.append(Patch(self._group_ids[block.group], "beforeend", html))
        return patches

    def _render(self, block: Block) -> str:
        self._references.learn(block)
        html = render_block(block, self._references)
        if not self._references.may_change(block):
            return html
        id = f"{self._id}-block{len(self._citing)}"
        self._citing.append((id, block, html))
        return name_block(block, html, id)

    def _open_group(self, group: Group | None) -> list[Patch]:
        if group is None or group in self._group_ids:
            return []
        id = self._group_ids[group] = f"{self._id}-group{len(self._group_ids)}"
        return [Patch(self._id, "beforeend", render_group(group, id=id))]
