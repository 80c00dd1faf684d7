"""Renders blocks, and whole answers, as safe HTML."""

import re
from html import escape
from itertools import groupby

import comrak

from chat.render.blocks import Block, BlockSplitter, Group
from chat.render.code import highlight_fences
from chat.render.inline import Placeholders
from chat.render.sanitise import is_too_deep, sanitise

_EXTENSIONS = comrak.ExtensionOptions(
    autolink=True, cjk_friendly_emphasis=True, strikethrough=True, table=True, tasklist=True
)
_OPTIONS = comrak.RenderOptions(escape=True, hardbreaks=True, compact_html=True)
_BAR = re.compile(r"(?<!\\)\|")
_DEFINITION = re.compile(
    r"""^ {0,3}\[([^\[\]\n]+)\]: *(<(?:https?|mailto):[^\s<>]{1,2000}>|(?:https?|mailto):"""
    r"""[^\s()]{1,2000}(?:\([^\s()]{0,200}\))?)(?= +["'(]| *$)""",
    re.MULTILINE,
)
_CITATION = re.compile(r"\[([^\[\]\n]+)\](?![(\[:])")


class LinkDefinitions:
    """Carries the definitions in an answer, `[label]: https://…`, to the blocks that cite them."""

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}

    def learn(self, block: Block) -> None:
        if block.kind == "text" and "]:" in (source := block.source):
            for label, address in _DEFINITION.findall(source):
                self._addresses.setdefault(label.casefold(), address)

    def markdown_for(self, block: Block) -> str:
        if not self._addresses:
            return ""
        labels = sorted(label for label in _cited(block) if label in self._addresses)
        return "".join(f"[{label}]: {self._addresses[label]}\n\n" for label in labels)

    def may_change(self, block: Block) -> bool:
        """Whether a definition further down could turn some of this block into a link."""
        return any(label not in self._addresses for label in _cited(block))


def _cited(block: Block) -> set[str]:
    if block.kind == "code":
        return set()
    return {label.casefold() for label in _CITATION.findall(block.source)}


def render_markdown(text: str) -> str:
    """Return sanitised HTML for any text at all."""
    splitter, links = BlockSplitter(), LinkDefinitions()
    blocks = splitter.feed(text) + splitter.finish()
    for block in blocks:
        links.learn(block)
    html = []
    for group, members in groupby(blocks, lambda block: block.group):
        content = "".join(render_block(block, links) for block in members)
        html.append(render_group(group, content) if group else content)
    return "".join(html)


def render_group(group: Group, content: str = "", id: str = "") -> str:
    """Wrap items or rows. `id` names the element that holds them."""
    attributes = f' id="{id}"' if id else ""
    if group.tag == "table":
        head = _render_row(group.header, group).replace("<td", "<th").replace("</td>", "</th>")
        return f"<table><thead>{head}</thead><tbody{attributes}>{content}</tbody></table>"
    if group.start != 1:
        attributes += f' start="{group.start}"'
    return f"<{group.tag}{attributes}>{content}</{group.tag}>"


def render_block(block: Block, links: LinkDefinitions) -> str:
    """An item gives one `<li>`, a row at most one `<tr>`, and the rest any number of elements."""
    return highlight_fences(render_uncoloured(block, links))


def render_uncoloured(block: Block, links: LinkDefinitions) -> str:
    """Render without colouring code, which costs too much to repeat as a block grows."""
    source, definitions = block.source, links.markdown_for(block)
    if block.kind == "code":
        return sanitise(comrak.markdown_to_html(source, _EXTENSIONS, None, _OPTIONS))
    if block.kind == "item":
        return _render_item(source, definitions)
    if block.group:
        return _render_row(source, block.group, definitions) if source else ""
    return _convert(source, definitions)


def _render_item(source: str, definitions: str) -> str:
    html = _convert(source.lstrip(), definitions, as_item=True)
    return html[len("<ul>") : -len("</ul>")] if html.startswith("<ul>") else f"<li>{html}</li>"


def _render_row(source: str, table: Group, definitions: str = "") -> str:
    row = "|" + source.strip().removeprefix("|")
    cell_count = len(_BAR.findall(row.rstrip("|") or "|"))
    # GitHub cuts `int | None` in two, and drops the cells for which the row then has no room.
    if cell_count > len(table.columns):
        row = re.sub(r"`[^`]+`", lambda code: _BAR.sub(r"\\|", code[0]), row)
    # The parser is told only of the columns that this row fills, and any header will do.
    columns = table.columns[:cell_count]
    html = _convert(f"{'|x' * len(columns)}|\n|{'|'.join(columns)}|\n{row}", definitions)
    cells = html.partition("<tbody><tr>")[2].partition("</tr>")[0]
    if not cells:
        return f"<tr><td>{escape(source.strip())}</td></tr>"
    return f"<tr>{cells}{'<td></td>' * (len(table.columns) - len(columns))}</tr>"


def _convert(source: str, definitions: str, *, as_item: bool = False) -> str:
    """Text that would cost out of proportion to its length shows as it was typed."""
    if not _has_too_many_cells(source):
        placeholders = Placeholders()
        markdown = placeholders.hide(source)
        if as_item:
            markdown = "+   " + markdown.replace("\n", "\n    ")
        # comrak.parse_document is no alternative: deep nesting overflows its stack.
        html = comrak.markdown_to_html(definitions + markdown, _EXTENSIONS, None, _OPTIONS)
        html = placeholders.restore(html)
        if not is_too_deep(html):
            return sanitise(html)
    return f"<p>{escape(source)}</p>"


def _has_too_many_cells(source: str) -> bool:
    """The parser fills up short rows, so a wide table gives more cells than it has characters."""
    most = 4 * len(source)
    if source.count("|") * source.count("\n") <= most:
        return False
    lines = source.split("\n")
    return any(line.count("|") * len(lines) > most for line in lines if "-" in line)
