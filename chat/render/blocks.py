"""Cuts Markdown into blocks that can be rendered one at a time.

Whole and streamed answers go through the same cuts, which is why they end identical. Only the top
level is understood here: what lies inside a block is left to the Markdown parser.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

_ITEM = re.compile(r"( {0,3})([-+*]|(\d{1,9})[.)])(?:[ \t]{1,4}|(?=\n))", re.ASCII)
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*\n")
_HEADING = re.compile(r" {0,3}#{1,6}\s")
_FENCE = re.compile(r"([ \t]*)(`{3,}+(?!.*`)|~{3,})")
_DELIMITER_ROW = re.compile(r" {0,3}\|?(?:[ \t]*:?-+:?[ \t]*(?:\||(?=\n))){1,64}[ \t]*\n")
_OPENS_MATHS = re.compile(r"\s*(?:\$\$|\\\[)(?!.*(?:\$\$|\\\]))|[^$]*(?:\$\$|\\\[)\s*$")
_UNWRITABLE = re.compile("[\0\ud800-\udfff\ufdd0\ufdd1]")

# A line's head is as much of it as it takes to tell where the line belongs.
_HEAD = re.compile(r"[ \t]*+(?:(?:```|~~~).*\n|(?!```|~~~)\d*+[-+*_=#>|:.)`~ \t]*+(?s:.))")
_LONGEST_HEAD = 200


@dataclass(frozen=True, eq=False)
class Group:
    """A list or a table. Its items or rows are blocks of their own, so it may grow for ever."""

    tag: Literal["ul", "ol", "table"]
    start: int = 1
    header: str = ""
    columns: tuple[str, ...] = ()  # how each is aligned: "-", ":-", "-:" or ":-:"


@dataclass(eq=False, slots=True)
class Block:
    """A paragraph or the like, a fence, a table row, or a list item without its marker."""

    kind: Literal["text", "code", "item", "row"]
    group: Group | None = None
    parts: list[str] = field(default_factory=list)
    length: int = 0

    @property
    def source(self) -> str:
        return "".join(self.parts)


class BlockSplitter:
    """Takes text in pieces of any size and hands back each block once nothing can change it."""

    def __init__(self) -> None:
        self.block = Block("text")
        self.may_define_links = False  # whether the "]:" of a link's definition has been seen
        self._finished: list[Block] = []
        self._held = ""  # the start of a line whose head is not complete
        self._line_start: int | None = None  # where the current line begins in `block.parts`
        self._previous_line = ""
        self._item_indent = self._content_indent = 0
        self._fence, self._fence_indent = "", 0  # the mark that opened the code being read
        self._last_character = ""
        self._in_maths = False

    @property
    def in_fence(self) -> bool:
        return bool(self._fence)

    @property
    def open_length(self) -> int:
        """How many characters have been taken and are in no finished block yet."""
        return self.block.length + len(self._held)

    def feed(self, text: str) -> list[Block]:
        if not text.isprintable():
            text = _UNWRITABLE.sub("\ufffd", text.replace("\r", ""))
        self.may_define_links |= "]:" in self._last_character + text
        self._last_character = text[-1:] or self._last_character
        *lines, rest = text.split("\n")
        for line in lines:
            self._take(line + "\n")
        if rest:
            self._take(rest)
        finished, self._finished = self._finished, []
        return finished

    def finish(self) -> list[Block]:
        finished = self.feed("\n") if self._held or self._line_start is not None else []
        self._begin(Block("text"))
        return finished + self.feed("")

    def _take(self, piece: str) -> None:
        if self._line_start is None:
            self._held += piece
            head = _HEAD.match(self._held, 0, _LONGEST_HEAD)
            if not head and len(self._held) < _LONGEST_HEAD:
                return
            skipped = self._place_line(head[0] if head else self._held[:_LONGEST_HEAD])
            piece, self._held = self._held[skipped:], ""
            self._line_start = len(self.block.parts)
        self.block.parts.append(piece)
        self.block.length += len(piece)
        if piece.endswith("\n"):
            line = "".join(self.block.parts[self._line_start :])
            self._end_line(line)
            self._previous_line, self._line_start = line, None

    def _place_line(self, head: str) -> int:
        """Begin a block if this line does. Return how much of the line is list marker or indent."""
        indent = len(head) - len(head.lstrip(" "))
        nested = self.block.kind == "item" and (indent >= self._item_indent + 2 or head[0] == "\t")
        if not (self._fence or self._in_maths or nested or head.isspace()):
            if (item := _ITEM.match(head)) and self._can_begin_item(item):
                self._begin_item(item)
                return item.end()
            if indent < 4 and head[0] != "\t" and _FENCE.match(head):
                self._begin(Block("code"))
            elif self._interrupts(head):
                self._begin(Block("text"))
        if self.block.kind != "item":
            return 0
        return 1 if head[0] == "\t" else min(indent, self._content_indent)

    def _can_begin_item(self, item: re.Match[str]) -> bool:
        if _RULE.match(item.string):
            return False
        if self.block.kind != "text" or not self.block.parts or self._previous_line.isspace():
            return True
        # Within a paragraph, "1984. What a year" is prose and a lone "-" underlines a heading.
        return item[3] in (None, "1") and item.string[item.end() :] != "\n"

    def _begin_item(self, item: re.Match[str]) -> None:
        group = Group("ol", int(item[3])) if item[3] else Group("ul")
        if self.block.group and self.block.group.tag == group.tag:
            group = self.block.group
        self._begin(Block("item", group))
        self._item_indent, self._content_indent = len(item[1]), max(item.end(), item.end(2) + 1)

    def _interrupts(self, head: str) -> bool:
        if _HEADING.match(head):
            return True
        if self.block.kind == "text":
            return self._previous_line.isspace() and not head.startswith(("    ", "\t"))
        openers = (">", "|") if self.block.kind == "item" else (">",)
        ends_group = head.lstrip().startswith(openers) or _RULE.match(head) is not None
        return ends_group or self._previous_line.isspace()

    def _end_line(self, line: str) -> None:
        kind = self.block.kind
        if self._fence:
            if self._closes_fence(line):
                self._fence = ""
                if kind == "code":
                    self._begin(Block("text"))
        elif line.isspace():
            self._in_maths = False
            # A list item or indented code may go on after a blank line.
            if kind != "item" and not self.block.parts[0].startswith(("    ", "\t")):
                self._begin(Block("text"))
        elif kind == "row":
            self._begin(Block("row", self.block.group))
        elif self._in_maths:
            self._in_maths = "$$" not in line and "\\]" not in line
        elif kind != "text" and (fence := _FENCE.match(line)):
            self._fence, self._fence_indent = fence[2], len(fence[1])
        elif kind == "text" and _HEADING.match(line):
            self._begin(Block("text"))
        elif kind == "text" and self._line_start and _is_table(self._previous_line, line):
            self._begin_table(self._previous_line, line)
        else:
            self._in_maths = _OPENS_MATHS.match(line) is not None

    def _closes_fence(self, line: str) -> bool:
        mark = line.lstrip(" \t")
        if not mark.startswith(self._fence) or len(line) - len(mark) > self._fence_indent + 3:
            return False
        return not mark.lstrip(self._fence[0]).strip(" \t\n")

    def _begin_table(self, header: str, delimiter_row: str) -> None:
        before = self.block.source.removesuffix(header + delimiter_row)
        self.block = Block("text", parts=[before], length=len(before))
        columns = re.findall(":?-:?", re.sub("-+", "-", delimiter_row))
        table = Group("table", header=header, columns=tuple(columns))
        self._begin(Block("row", table))
        self._finished.append(Block("row", table))  # an empty row, so that the header shows

    def _begin(self, block: Block) -> None:
        if self.block.kind == "item" or self.block.source.strip():
            self._finished.append(self.block)
        self.block = block


def _is_table(header: str, delimiter_row: str) -> bool:
    if "|" not in delimiter_row or not _DELIMITER_ROW.match(delimiter_row):
        return False
    if "|" not in header or header.startswith((">", "    ", "\t")):
        return False
    return header.strip().strip("|").count("|") == delimiter_row.strip().strip("|").count("|")
