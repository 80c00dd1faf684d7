"""The files that an answer may name: of each name, the last that its branch had before it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize
from uuid import UUID

from django.urls import reverse

from chat.agent.files import PICTURE_TYPES, Label
from chat.models import Message, ToolCall
from chat.render.files import LinkedFile


class Place(NamedTuple):
    """Where a file is kept. An address is made only for one that is shown."""

    holder: Message | ToolCall
    position: int

    @property
    def label(self) -> Label:
        return Label.from_json(self.holder.files[self.position])

    def link(self, conversation_id: UUID) -> LinkedFile:
        route = "chat:file" if isinstance(self.holder, Message) else "chat:tool_file"
        address = reverse(route, args=[conversation_id, self.holder.pk, self.position])
        label = self.label
        if label.media_type in PICTURE_TYPES:
            return LinkedFile(label.name, address, address)
        has_copy = label.is_picture and label.shown
        return LinkedFile(label.name, address, f"{address}?preview" if has_copy else "")


Files = Mapping[str, Place]


def key_of(name: str) -> str:
    """macOS spells "é" as two characters, and a model as one."""
    return normalize("NFC", name)


def files_in(messages: Iterable[Message]) -> Files:
    holders: list[Message | ToolCall] = []
    for message in messages:
        holders += [message, *message.tool_call_list]
    return _by_name(holders)


def load_files_in(conversation_id: UUID, path: Sequence[int]) -> Files:
    """The same for the messages with these ids."""
    questions = Message.objects.filter(conversation=conversation_id).exclude(files=[])
    calls = ToolCall.objects.filter(message__conversation=conversation_id).exclude(files=[])
    holders: dict[int, list[Message | ToolCall]] = {
        each.pk: [each] for each in questions.only("files")
    }
    for call in calls.only("files", "message"):
        holders.setdefault(call.message_id, []).append(call)
    return _by_name(holder for id in path for holder in holders.get(id, ()))


def files_along(messages: Iterable[Message], earlier: Files) -> Mapping[int, Files]:
    """What each message on a stretch of a branch may name, by its id."""
    files, by_id = earlier, {}
    for message in messages:
        by_id[message.pk] = files
        if own := files_in([message]):
            files = {**files, **own}
    return by_id


def _by_name(holders: Iterable[Message | ToolCall]) -> Files:
    return {
        key_of(label["name"]): Place(holder, position)
        for holder in holders
        for position, label in enumerate(holder.files)
    }
