"""Finds a model's own markup that the server left in the answer: thinking, and tool calls."""

import re
from collections.abc import Callable, Iterator

# Gemma uses the second pair through Google's API, and the third on a local server.
TAGS = {"<think>": "</think>", "<thought>": "</thought>", "<|channel>thought": "<channel|>"}
_CALL_MARKUP = re.compile(
    # DeepSeek's bars are full-width, and arrive single, doubled or as look-alikes.
    r"<[|\uff5c\u2016]{1,2} ?DSML ?[|\uff5c\u2016]"
    r"|<[|\uff5c]tool[_\u2581]calls?[_\u2581](?:section_)?begin"  # Kimi, and DeepSeek before DSML
    r"|<tool_call>(?:$|[{<])",  # Qwen
    re.MULTILINE,
)
_FENCE = re.compile(r"[\s>*+\-\d.)]*(`{3,}(?=[^`]*$)|~{3,})(.*)")


class ThinkTags:
    """Tells reasoning from answer by `<think>` tags.

    Only a tag that opens the content counts, so an answer can speak of tags or show them.

    `feed` takes the next fragment. It is whichever step the content has reached, and in the end
    `text` itself. The space around the tags is dropped.
    """

    def __init__(self, text: Callable[[str], None], reasoning: Callable[[str], None]) -> None:
        self.feed: Callable[[str], None] = self._open
        self._text, self._reasoning = text, reasoning
        self._closing_tag = ""
        # Held back until what follows shows whether they are a tag and the space before it.
        self._space: list[str] = []
        self._partial_tag = ""

    def flush(self) -> None:
        """Release what was held back, since no more will come."""
        if not self._closing_tag:
            self._release(self._text, self._partial_tag)
        elif self._partial_tag:
            self._release(self._reasoning, self._partial_tag)

    def _open(self, fragment: str) -> None:
        content = self._partial_tag + fragment
        start = content.lstrip()
        for opening_tag, closing_tag in TAGS.items():
            if start.startswith(opening_tag):
                self._closing_tag = closing_tag
                self._skip_space_then(self._think, start.removeprefix(opening_tag))
                return
        if any(tag.startswith(start) for tag in TAGS):
            self._hold(content.removesuffix(start), start)
        else:
            self.feed = self._text
            self._release(self._text, content)

    def _think(self, fragment: str) -> None:
        thought, closed, answer = (self._partial_tag + fragment).partition(self._closing_tag)
        partial_tag = "" if closed else thought[thought.rfind("<") :]
        if not self._closing_tag.startswith(partial_tag):
            partial_tag = ""
        thought = thought.removesuffix(partial_tag)
        if words := thought.rstrip():
            self._release(self._reasoning, words)
        self._hold(thought[len(words) :], partial_tag)
        if closed:
            self._skip_space_then(self._text, answer)

    def _skip_space_then(self, step: Callable[[str], None], rest: str) -> None:
        def skip_space(fragment: str) -> None:
            if fragment := fragment.lstrip():
                self.feed = step
                step(fragment)

        self._space, self._partial_tag = [], ""
        self.feed = skip_space
        skip_space(rest)

    def _hold(self, space: str, partial_tag: str) -> None:
        self._space.append(space)
        self._partial_tag = partial_tag

    def _release(self, report: Callable[[str], None], words: str) -> None:
        report("".join(self._space) + words)
        self._space, self._partial_tag = [], ""


def has_leaked_call(answer: str) -> bool:
    """Markup in a code block or a code span is the model showing it, not using it."""
    return bool(_CALL_MARKUP.search(answer)) and any(
        _CALL_MARKUP.search(prose)
        for line in _unfenced_lines(answer)
        for prose in _outside_spans(line)
    )


def _unfenced_lines(markdown: str) -> Iterator[str]:
    fence = ""
    for line in markdown.splitlines():
        match = _FENCE.match(line)
        if fence:
            if match and match[1].startswith(fence) and not match[2].strip():
                fence = ""
        elif match:
            fence = match[1]
        elif not line.startswith(("    ", "\t")):
            yield line


def _outside_spans(line: str) -> Iterator[str]:
    opener = ""
    for piece in re.split("(`+)", line):
        if opener:
            opener = "" if piece == opener else opener
        elif piece.startswith("`"):
            opener = piece
        else:
            yield piece
