"""Prints events for a person to read."""

from collections.abc import Iterable
from textwrap import indent
from typing import TextIO, assert_never

from chat.agent.citations import source_title
from chat.agent.events import (
    Compacted,
    Done,
    Event,
    Failure,
    Passback,
    RawLine,
    ReasoningDelta,
    Retrying,
    Stopped,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
    Waiting,
    Warned,
)
from chat.agent.messages import ToolUse
from chat.agent.sources import Source, read_sources
from chat.terminal.citations import CitedText
from chat.terminal.printer import BOLD, DIM, RED, LinkFiles, Screen

HOW_TO_DOWNLOAD = "To download, open that path on the site, which `agentsite serve` starts."


class TextPrinter:
    def __init__(
        self, out: TextIO, link_files: LinkFiles, errors: TextIO | None = None, colour: bool = True
    ) -> None:
        """Failures go to `errors` if it is given. `colour` only ever applies to a terminal."""
        self._out = Screen(out, colour)
        self._errors = Screen(errors, colour) if errors else self._out
        self._link_files, self._conversation_id = link_files, ""
        self._subject = ""  # what the last fragment belonged to
        self._tool_names: dict[str, str] = {}
        self._sources: dict[str, Source] = {}
        self._text = CitedText(self._sources)

    def begin(self, conversation_id: str, agent: str = "") -> None:
        self._conversation_id = conversation_id
        self._line(f"[conversation] {conversation_id}", DIM)
        if agent:
            self._line(f"[agent] {agent}", DIM)
        self._sources.clear()

    def recall(self, calls: Iterable[ToolUse]) -> None:
        self._sources.clear()
        for call in calls:
            self._tool_names[call.id] = call.name
            if call.result and not call.result.is_error:
                self._learn(call.result)

    def user(self, text: str) -> None:
        self._line("\n> " + text.replace("\n", "\n> "), BOLD)

    def note(self, text: str) -> None:
        self._line(text, DIM)

    def silence(self, seconds: int) -> None:
        if self._errors is self._out or self._out.is_terminal:
            self.end()  # in a pipe or a file, the answer's line stays whole
        self._errors.write(f"[waiting] Still waiting for the model after {seconds} s.\n", DIM)

    def event(self, event: Event) -> None:
        if isinstance(event, ToolUseStart | Done | Failure | Stopped | Retrying):
            self._end_text()
        match event:
            case TextDelta(text):
                self._fragment("text", "", self._text.feed(text))
            case ReasoningDelta(text):
                self._fragment("reasoning", "[thinking] ", text, DIM)
            case ToolUseStart(id, name):
                self._tool_names[id] = name
                self._arguments(id, "")
            case ToolUseArgsDelta(id, partial_json):
                self._arguments(id, partial_json)
            case ToolResult(is_error=False) if passages := self._learn(event):
                self._line(f"[result] {self._heading(event)}:", "")
                for passage in passages:
                    self._line(f"  {passage.id}  {source_title(passage)}", "")
                    self._line(indent(passage.text, "    "), DIM)
            case ToolResult(content=content, is_error=is_error):
                label, style = ("tool error", RED) if is_error else ("result", "")
                self._line(f"[{label}] {self._heading(event)}: {content}", style)
                self._files(event)
            case Done(reason, usage, notice):
                self._line(f"[done] reason={reason}  {describe_usage(usage)}", DIM)
                if notice:
                    self._line(f"[notice] {notice}", BOLD)
            case Failure(message):
                self._error_line(f"[failure] {message}", RED)
            case Retrying(message, seconds):
                self._error_line(f"[retry in {seconds:.1f} s] {message}", DIM)
            case Warned(message):
                self._line(f"[notice] {message}", BOLD)
            case Compacted(problem=problem) if problem:
                self._line(f"[notice] {problem}", BOLD)
            case Compacted(summary):
                self._line(f"[compacted] {summary or 'Old tool results were clipped.'}", DIM)
            case Waiting(ids):
                self._line(f"[needs approval] {', '.join(map(self._tool_name, ids))}", BOLD)
            case Stopped():
                self._line("[stopped]", BOLD)
            case RawLine(text):
                self._line(f"[RAW] {text}", DIM)
            case Passback():
                pass
            case _:
                assert_never(event)

    def end(self) -> None:
        self._out.end_line()
        self._subject = ""

    def _heading(self, result: ToolResult) -> str:
        return self._tool_name(result.id) + (f" ({result.source})" if result.source else "")

    def _learn(self, result: ToolResult) -> list[Source]:
        passages = read_sources(self._tool_name(result.id), result.content)
        self._sources.update((passage.id, passage) for passage in passages)
        return passages

    def _files(self, result: ToolResult) -> None:
        links = self._link_files(self._conversation_id, result)
        for link in links:
            line = f"[file] {link['name']}  {link['size']:,} bytes  {link['url'] or ''}"
            self._line(line.rstrip(), BOLD)
        if any(link["url"] for link in links):
            self._line(HOW_TO_DOWNLOAD, DIM)

    def _end_text(self) -> None:
        text, self._text = self._text, CitedText(self._sources)
        if rest := text.finish():
            self._fragment("text", "", rest)
        for id, number in text.numbers.items():
            self._line(f"[source {number}] {source_title(self._sources[id])} ({id})", "")

    def _line(self, text: str, style: str) -> None:
        self.end()
        self._out.write(text, style)
        self.end()

    def _error_line(self, text: str, style: str) -> None:
        self.end()
        self._errors.write(text, style)
        self._errors.end_line()

    def _fragment(self, subject: str, label: str, text: str, style: str = "") -> None:
        """Go on with the open line, or begin a labelled one if that is about something else."""
        if subject != self._subject:
            self.end()
            self._subject, text = subject, label + text
        self._out.write(text, style)

    def _arguments(self, id: str, text: str) -> None:
        self._fragment(f"call {id}", f"[tool] {self._tool_name(id)} ", text)

    def _tool_name(self, id: str) -> str:
        # A result can belong to a call that was made before this printer began.
        return self._tool_names.get(id, id)


def describe_usage(usage: Usage | None) -> str:
    if usage is None:
        return "usage not reported"
    return f"in={usage.input} out={usage.output} cache={usage.cached}"
