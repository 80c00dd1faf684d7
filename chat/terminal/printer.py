"""What every printer can do, and how it writes unvetted text to a terminal or a pipe."""

import os
from collections.abc import Callable, Iterable
from typing import Protocol, TextIO, TypedDict

from chat.agent.events import Event, ToolResult
from chat.agent.messages import ToolUse
from chat.terminal.pipes import write


class FileLink(TypedDict):
    name: str
    size: int
    url: str | None  # a path on the site, unless it has no pages


# Given a conversation's id, this lists the files of one of its results.
LinkFiles = Callable[[str, ToolResult], list[FileLink]]


class Printer(Protocol):
    """Each method flushes what it writes, so that a pipe streams as a terminal does."""

    def begin(self, conversation_id: str, agent: str = "") -> None:
        """Name the conversation and any agent. This comes before its messages and events."""

    def recall(self, calls: Iterable[ToolUse]) -> None:
        """Take note of the branch's earlier tool calls, whose passages an answer may cite."""

    def user(self, text: str) -> None:
        """Show a user's message."""

    def note(self, text: str) -> None:
        """Tell a person something that is no part of the conversation."""

    def event(self, event: Event) -> None:
        """Show one event of a run."""

    def silence(self, seconds: int) -> None:
        """Tell a person for how long the model has been waited for."""

    def end(self) -> None:
        """Finish the open line, if any, so that something else can write. Printing may go on."""


DIM, BOLD, RED, RESET = "\x1b[2m", "\x1b[1m", "\x1b[31m", "\x1b[0m"

# Every control sequence starts with one of these characters. Spelling each out on its own needs
# no state, so it does not matter where a sequence is split between deltas.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_HARMLESS = _CONTROLS | {ord("\n"): "\n", ord("\t"): "\t", ord("\r"): ""}


class Screen:
    def __init__(self, stream: TextIO, colour: bool = True) -> None:
        self._stream = stream
        self._has_colour = colour and _takes_colour(stream)
        self._is_mid_line = False

    def write(self, text: str, style: str = "") -> None:
        encoding = self._stream.encoding or "utf-8"
        text = text.translate(_HARMLESS).encode(encoding, "replace").decode(encoding)
        if not text:
            return
        self._is_mid_line = not text.endswith("\n")
        # A style ends with each write, so Ctrl-C never leaves the shell dimmed.
        write(self._stream, style + text + RESET if style and self._has_colour else text)

    @property
    def is_terminal(self) -> bool:
        return self._stream.isatty()

    def end_line(self) -> None:
        if self._is_mid_line:
            self.write("\n")


def _takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
