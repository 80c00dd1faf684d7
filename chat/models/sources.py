"""The passages that an answer may cite: those that the document tools returned before it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from chat.agent.sources import DOCUMENT_TOOLS, Source, read_sources
from chat.agent.tree import Tree
from chat.models.message import Message, ToolCall
from chat.render.citations import number_citations


class Returned(NamedTuple):
    source: Source
    call: ToolCall


class Sources:
    """A result is parsed only once an id in it is asked for."""

    def __init__(self, calls: Sequence[ToolCall] = ()) -> None:
        self._calls = calls
        self._found: dict[str, Returned | None] = {}

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._find(id) is not None

    def __getitem__(self, id: str) -> Returned:
        if (found := self._find(id)) is None:
            raise KeyError(id)
        return found

    def numbered(self, text: str) -> tuple[str, list[Source]]:
        """An answer's Markdown with `[1]` for a citation, and the passages in that order."""
        text, ids = number_citations(text, self, f"[{_('unsupported citation')}]")
        return text, [self[id].source for id in ids]

    def _find(self, id: str) -> Returned | None:
        if id not in self._found:
            likely = (call for call in self._calls if f'"{id}"' in call.result)
            returned = (Returned(each, call) for call in likely for each in sources_of(call))
            self._found[id] = next((each for each in returned if each.source.id == id), None)
        return self._found[id]


def sources_of(call: ToolCall) -> list[Source]:
    return read_sources(call.name, call.result) if call.state == ToolCall.State.DONE else []


def document_calls(messages: Iterable[Message]) -> list[ToolCall]:
    return [
        call for each in messages for call in each.tool_call_list if call.name in DOCUMENT_TOOLS
    ]


def load_document_calls(conversation_id: UUID, path: Sequence[int]) -> list[ToolCall]:
    """Those of the messages with these ids, in their order."""
    places = {id: place for place, id in enumerate(path)}
    on_path = (call for call in _stored_calls(conversation_id) if call.message_id in places)
    return sorted(on_path, key=lambda call: places[call.message_id])


def ids_before(message: Message) -> list[int]:
    rows = Message.objects.filter(conversation=message.conversation_id)
    links: Iterable[Any] = rows.values_list("pk", "parent_id", named=True)
    return Tree(links).ids(message.parent_id)


def sources_along(
    messages: Iterable[Message], earlier: Sequence[ToolCall] = ()
) -> Mapping[int, Sources]:
    """What each message on a stretch of a branch may cite. `earlier` are the calls before it."""
    calls, sources, by_id = list(earlier), Sources(earlier), {}
    for message in messages:
        by_id[message.pk] = sources
        if own := document_calls([message]):
            sources = Sources(calls := calls + own)
    return by_id


def _stored_calls(conversation_id: UUID) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(message__conversation=conversation_id, name__in=DOCUMENT_TOOLS)
