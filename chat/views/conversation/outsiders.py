"""A branch's files and citations, for a reader who may not open its conversation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from chat.agent.files import PICTURE_TYPES, Label
from chat.models import Attachment, Message, ToolCall
from chat.render.files import LinkedFile
from chat.views.conversation.linked_files import key_of
from chat.views.conversation.references import PageReferences
from chat.views.http.downloads import inert_file


@dataclass(frozen=True, slots=True)
class FileRoute:
    """It takes `key` and a digest, and its view ends in `branch_file`."""

    name: str
    key: object

    def link(self, label: Label) -> LinkedFile:
        if not (label.is_picture and label.shown):
            return LinkedFile(label.name, self._address(label))
        # A share's "a.heic" is its JPEG copy, and is saved under the name of that.
        shown = label.shown[0]
        saved = shown if shown.digest == label.digest else label
        return LinkedFile(label.name, self._address(saved), self._address(shown))

    def _address(self, label: Label) -> str:
        return reverse(self.name, args=[self.key, label.digest], query={"name": label.name})


@dataclass(frozen=True, slots=True)
class OutsideReferences(PageReferences):
    """They lead nowhere in the conversation."""

    file_route: FileRoute
    passage_address: Callable[[ToolCall, str], str]

    def file(self, name: str) -> LinkedFile | None:
        place = self.files.get(key_of(name))
        return self.file_route.link(place.label) if place else None

    def _address(self, id: str) -> str:
        return self.passage_address(self.sources[id].call, id)


def branch_file(
    request: HttpRequest, conversation_id: UUID, branch: Iterable[Message], digest: str
) -> HttpResponse:
    labels = [label for each in branch for label in each.all_labels if label.digest == digest]
    named = [label for label in labels if label.name == request.GET.get("name")]
    labels = (named or labels)[:1]
    if not (found := Attachment.objects.originals(conversation_id, labels)):
        raise Http404
    media_type = labels[0].media_type
    shown_as = media_type if media_type in PICTURE_TYPES else None
    return inert_file(found[0].name, found[0].data, shown_as)
