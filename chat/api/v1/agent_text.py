"""Turns a whole run into one answer of reasoning and Markdown, which any chat client can show."""

from collections.abc import Callable, Iterable
from uuid import UUID

from django.urls import reverse
from django.utils.translation import gettext as _

from chat.agent.citations import source_title
from chat.agent.events import (
    Done,
    Event,
    ReasoningDelta,
    TextDelta,
    ToolResult,
    ToolUseStart,
    Warned,
)
from chat.agent.sources import Source, read_sources
from chat.models import ToolCall
from chat.runs.file_links import file_links
from chat.terminal.citations import CitedText
from chat.transfer.safe_markdown import literal


class AgentText:
    """`earlier` are the branch's calls, whose passages can still be cited."""

    def __init__(
        self, conversation_id: UUID, earlier: Iterable[ToolCall], absolute: Callable[[str], str]
    ) -> None:
        self._conversation_id, self._absolute = conversation_id, absolute
        self._sources: dict[str, Source] = {}
        for call in earlier:
            self._learn(call.name, call.result)
        self._cited = CitedText(self._sources)
        self._tool_names: dict[str, str] = {}
        self._links: list[str] = []
        self._said: dict[type, list[str]] = {TextDelta: [], ReasoningDelta: []}
        self._gaps: dict[type, str] = {}  # what parts a step's words from those of the last

    @property
    def content(self) -> str:
        """As the client has it."""
        return "".join(self._said[TextDelta])

    def convert(self, event: Event) -> list[Event]:
        match event:
            case TextDelta(text):
                return self._say(TextDelta, self._cited.feed(text))
            case ReasoningDelta(text):
                return self._say(ReasoningDelta, text)
            case ToolUseStart(id, name):
                self._tool_names[id] = name
            case ToolResult(id, content, is_error=False):
                self._learn(self._tool_names.get(id, ""), content)
                for file in file_links(self._conversation_id, event):
                    self._links.append(f"- {self._link(file['name'], file['url'] or '')}")
            case Warned():
                return [event]
            case Done():
                return self._end_step()
        return []

    def finish(self, waiting: list[ToolCall]) -> list[Event]:
        """The rest of the text, its sources and files, and where the `waiting` are decided."""
        events = self._end_step()
        sources = [
            f"- [{number}] {literal(source_title(self._sources[id]))}"
            for id, number in self._cited.numbers.items()
        ]
        blocks = [
            "\n".join([heading, *lines])
            for heading, lines in ((_("Sources:"), sources), (_("Files:"), self._links))
            if lines
        ]
        blocks += self._requests(waiting)
        return events + self._say(TextDelta, "\n\n".join(blocks))

    def _requests(self, waiting: list[ToolCall]) -> list[str]:
        """Only its asker can open a conversation, so an approver has another page."""
        blocks = []
        if own := _names(call for call in waiting if not call.approver):
            url = self._absolute(reverse("chat:conversation", args=[self._conversation_id]))
            words = _("Allow or deny %(tools)s at %(link)s and then write here again.")
            blocks.append(words % {"tools": own, "link": f"<{url}>"})
        if others := _names(call for call in waiting if call.approver):
            url = self._absolute(reverse("chat:approvals"))
            words = _("An approver must allow %(tools)s at %(link)s before you write here again.")
            blocks.append(words % {"tools": others, "link": f"<{url}>"})
        return blocks

    def _end_step(self) -> list[Event]:
        ended, self._cited = self._cited, CitedText(self._sources)
        self._cited.numbers = ended.numbers
        events = self._say(TextDelta, ended.finish())
        self._gaps = {kind: "\n\n" for kind, said in self._said.items() if said}
        return events

    def _say(self, kind: type[TextDelta | ReasoningDelta], text: str) -> list[Event]:
        if not text:
            return []
        self._said[kind].append(text := self._gaps.pop(kind, "") + text)
        return [kind(text)]

    def _learn(self, tool: str, result: str) -> None:
        self._sources.update((source.id, source) for source in read_sources(tool, result))

    def _link(self, name: str, path: str) -> str:
        url = self._absolute(path).replace("(", "%28").replace(")", "%29")
        return f"[{literal(name)}]({url})"


def _names(calls: Iterable[ToolCall]) -> str:
    return ", ".join(dict.fromkeys(f"`{call.name}`" for call in calls))
