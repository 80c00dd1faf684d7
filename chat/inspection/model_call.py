"""The page of a model call. Only the tab that is open is worked out."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpResponse, QueryDict
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chat.calls.recording import Pruned, Recordings, Unreadable, reading
from chat.calls.response import Response
from chat.inspection import curl, stream
from chat.inspection.cards import Card
from chat.inspection.changes import PartChange, changes
from chat.inspection.parts import BodyParts, first_difference, read_parts
from chat.inspection.text import as_json, clip, highlighted
from chat.models import ModelCall
from chat.providers.profiles import RECORDED_PROFILES

CARDS_PER_PAGE = 50
ROWS_PER_PAGE = 200
MAX_SHOWN = 200_000  # of a whole body. A larger one is for downloading.
TABS = {
    "request": gettext_lazy("Request"),
    "changes": gettext_lazy("Changes"),
    "stream": gettext_lazy("Stream"),
    "json": gettext_lazy("Raw JSON"),
    "curl": "curl",
}
RELAYED_TABS = TABS | {"caller": gettext_lazy("Caller's request")}


class CallPage:
    def __init__(self, call: ModelCall, query: QueryDict) -> None:
        self.call = call
        self.tabs = RELAYED_TABS if call.is_relayed else TABS
        self.tab = tab if (tab := query.get("tab", "")) in self.tabs else "request"
        self.template = f"chat/inspect/{self.tab}.html"
        self._page_number = query.get("page")

    @cached_property
    def content(self) -> dict[str, Any]:
        try:
            content: dict[str, Any] = getattr(self, f"_{self.tab}")()
        except Unreadable as error:
            return {"problem": _explain(error)}
        return content

    def _request(self) -> dict[str, Any]:
        parts = _parts(self.call, Recordings.of_calls(self.call))
        # The newest messages are those that the model is answering.
        page = self._page([Card(part) for part in parts.messages], CARDS_PER_PAGE, default=-1)
        return {"head": [Card(part) for part in parts.head if part], "page": page}

    def _caller(self) -> dict[str, Any]:
        recordings = Recordings.of_calls(self.call)
        sent, body = _parts(self.call, recordings), recordings.caller_body(self.call)
        with reading(self.call):
            asked = read_parts(body, "compatible")
        text = clip(as_json(json.loads(body)), MAX_SHOWN)
        return {"page": self._page(changes(asked, sent), CARDS_PER_PAGE), "json": highlighted(text)}

    def _changes(self) -> dict[str, Any]:
        previous = previous_call(self.call)
        recordings = Recordings.of_calls(self.call, previous or self.call)
        after = _parts(self.call, recordings)
        if previous is None:
            return {"problem": _("This is the conversation's first request of its kind.")}
        before = _parts(previous, recordings)
        first = first_difference(before, after)
        page = self._page(changes(before, after), CARDS_PER_PAGE)
        return {"previous": previous, "first": first and PartChange(first), "page": page}

    def _stream(self) -> dict[str, Any]:
        lines = stream.split_lines(Recordings.of_calls(self.call).response(self.call))
        page = self._page(lines, ROWS_PER_PAGE)
        reader = Response.of(self.call).reader if self.call.profile in RECORDED_PROFILES else None
        rows = stream.rows(lines, reader, max(page.start_index() - 1, 0), page.end_index())
        return {"rows": list(rows), "page": page, "has_reader": reader is not None}

    def _json(self) -> dict[str, Any]:
        body = b"".join(self._checked_request())
        text = clip(as_json(json.loads(body)), MAX_SHOWN)
        return {"json": highlighted(text), "size": len(body)}

    def _curl(self) -> dict[str, Any]:
        call, parts = self.call, self._checked_request()
        if call.profile not in RECORDED_PROFILES:
            return {"problem": _("This call's provider is not known here, so there is no command.")}
        file = _request_file(call) if sum(map(len, parts)) > MAX_SHOWN else ""
        with reading(call):
            command = curl.with_file(call, file) if file else curl.with_body(call, parts)
        return {"command": command, "file": file, "variables": curl.variables(call)}

    def _checked_request(self) -> list[bytes]:
        """Its bytes, once they are known to be a request."""
        _parts(self.call, recordings := Recordings.of_calls(self.call))
        return recordings.request(self.call)

    def _page(self, items: Sequence[Any], size: int, default: int = 1) -> "Page[Any]":
        return Paginator(items, size, orphans=size // 2).get_page(self._page_number or default)


def previous_call(call: ModelCall) -> ModelCall | None:
    """The one before it with the same purpose: an answer has little in common with a title."""
    calls = ModelCall.objects.filter(conversation=call.conversation_id)
    return calls.filter(purpose=call.purpose, pk__lt=call.pk).last()


def download(call: ModelCall, which: str) -> HttpResponse:
    """The body of the request or of the response, byte for byte, or the one of a caller."""
    recordings = Recordings.of_calls(call)
    try:
        if which == "request":
            name, pieces = _request_file(call), recordings.request(call)
        elif which == "caller" and call.is_relayed:
            name, pieces = f"caller-{call.pk}.json", [recordings.caller_body(call)]
        elif which == "response":
            name = f"response-{call.pk}.txt"
            pieces = [piece for _at, piece in recordings.response(call) if isinstance(piece, bytes)]
        else:
            raise Http404
    except Unreadable as error:
        return HttpResponse(_explain(error), "text/plain; charset=utf-8", status=404)
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(b"".join(pieces), "application/octet-stream", headers=headers)


def _parts(call: ModelCall, recordings: Recordings) -> BodyParts:
    with reading(call):
        return read_parts(b"".join(recordings.request(call)), call.profile)


def _explain(error: Unreadable) -> str:
    if isinstance(error, Pruned):
        text = _("There is no recording of %s: it was pruned. The run still has its messages.")
    else:
        text = _("This part of the recording of %s is damaged. The run still has its messages.")
    return text % (_("model call %(id)s") % {"id": error.call.pk})


def _request_file(call: ModelCall) -> str:
    return f"request-{call.pk}.json"
