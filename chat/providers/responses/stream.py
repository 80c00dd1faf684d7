"""Reads the frames of a Responses stream."""

from collections.abc import Iterator

from chat.agent.events import StopReason, Usage
from chat.agent.notices import Notice
from chat.providers.emitter import FILTERED, Emitter
from chat.providers.errors import ProviderError
from chat.providers.frames import Frame, count, field, objects
from chat.providers.responses.output import (
    CALL,
    KINDS,
    MESSAGE,
    REASONING,
    Item,
    Json,
    Output,
    read_part,
)

# For each subject of events: the kinds of its item and its part, and the keys of the part's index
# and of its whole text.
SUBJECTS = {
    "output_text": (MESSAGE, "output_text", "content_index", "text"),
    "refusal": (MESSAGE, "refusal", "content_index", "refusal"),
    "reasoning_summary_text": (REASONING, "summary_text", "summary_index", "text"),
    "reasoning_text": (REASONING, "reasoning_text", "content_index", "text"),
    "reasoning": (REASONING, "reasoning_text", "content_index", "text"),  # Open Responses' name
    "function_call_arguments": (CALL, "arguments", "content_index", "arguments"),
}
DELTAS = {f"response.{subject}.delta": about for subject, about in SUBJECTS.items()}
WHOLES = {f"response.{subject}.done": about for subject, about in SUBJECTS.items()}
PARTS = {about[1]: about for about in SUBJECTS.values()}
ENDINGS = {
    f"response.{status}": status for status in ("completed", "incomplete", "failed", "cancelled")
} | {"response.done": "completed"}


class Decoder:
    def __init__(self, emit: Emitter) -> None:
        self._emit = emit
        self._output = Output(emit)
        self._items: dict[tuple[str, int | str], Item] = {}
        self._latest: dict[str, Item] = {}  # of each kind
        self._calls: dict[str, Item] = {}

    def read(self, frame: Frame) -> bool:
        if (data := frame.data) is None:
            return True
        event = field(data, "type", str) or frame.event
        if about := DELTAS.get(event):
            kind, part, index, _ = about
            item = self._item(kind, data)
            if fragment := field(data, "delta", str):
                item.has_deltas = True
                self._output.report(item, (part, count(data, index)), fragment)
        elif event in ("error", "response.error") or data.get("error"):
            raise ProviderError(data)
        elif event in ENDINGS:
            self._end(ENDINGS[event], field(data, "response", dict))
            return True
        elif about := WHOLES.get(event):
            self._end_part(about, data, field(data, about[3], str))
        elif event in ("response.content_part.done", "response.reasoning_summary_part.done"):
            part, text = read_part(field(data, "part", dict))
            if about := PARTS.get(part):
                self._end_part(about, data, text)
        elif event in ("response.output_item.added", "response.output_item.done"):
            self._read_item(data, is_done=event.endswith("done"))
        return False

    def finish(self) -> None:
        if not (self._emit.notice or self._emit.reason is StopReason.MAX_TOKENS):
            self._output.check_calls()
        self._output.pass_back()

    def _item(
        self, kind: str, data: Json, fields: Json | None = None, is_new: bool = False
    ) -> Item:
        """Copilot changes an item's id in every event, so its index comes first."""
        place = data.get("output_index")
        if isinstance(place, int):
            item = self._items.get((kind, place))
        else:
            place = field(fields, "id", str) if fields else field(data, "item_id", str)
            item = self._items.get((kind, place)) or self._latest.get(kind)
        if item is None or (fields and _is_another(item, fields, is_new)):
            item = self._latest[kind] = self._output.add(kind)
        self._items[kind, place] = item
        return item

    def _end_part(self, about: tuple[str, str, str, str], data: Json, whole: str) -> None:
        kind, part, index, _ = about
        # Some servers end raw reasoning with an `output_text` part, which is not the answer.
        place = count(data, "output_index")
        is_thought = (REASONING, place) in self._items and (kind, place) not in self._items
        if kind == MESSAGE and is_thought and self._items[REASONING, place].text == whole:
            return
        self._output.end_part(self._item(kind, data), (part, count(data, index)), whole)

    def _read_item(self, data: Json, is_done: bool) -> None:
        fields = field(data, "item", dict)
        if (kind := fields.get("type")) not in KINDS:
            return  # a hosted tool's, which the provider runs
        call_id = field(fields, "call_id", str)
        item = self._calls.get(call_id) if is_done else None
        if item is None or item.is_done:
            item = self._item(kind, data, fields, is_new=not is_done)
        if is_done:
            self._output.end_item(item, fields)
        else:
            # The reasoning that an item begins with is not yet whole.
            self._output.describe(item, fields | {"encrypted_content": None})
        if call_id:
            self._calls[call_id] = item

    def _end(self, status: str, response: Json) -> None:
        if isinstance(usage := response.get("usage"), dict) and usage:
            self._emit.usage = _usage(usage)
        if response.get("status") in ("incomplete", "failed", "cancelled"):
            status = response["status"]
        if status == "failed" or response.get("error"):
            raise ProviderError({"error": response.get("error") or {"code": status}})
        self._output.end(objects(response, "output"))
        reason = field(field(response, "incomplete_details", dict), "reason", str) or status
        if reason in ("max_output_tokens", "max_tokens", "length"):
            self._emit.reason = StopReason.MAX_TOKENS
        elif reason == "content_filter":
            self._emit.notice = FILTERED
        elif status != "completed":
            self._emit.notice = Notice("ended_early", reason=reason[:100])


def as_frames(reply: Json) -> Iterator[Frame]:
    if isinstance(reply.get("output"), list):
        is_over = reply.get("status") not in ("queued", "in_progress")
        yield Frame("response.completed" if is_over else "response.incomplete", {"response": reply})


def _is_another(item: Item, fields: Json, is_new: bool) -> bool:
    """Some servers give every item the same index, or none."""
    if is_new:
        return item.is_done or bool(
            item.call_id and item.fields.get("call_id") != fields.get("call_id")
        )
    key = "call_id" if item.kind == CALL else "id"
    return item.is_done and item.fields.get(key) != fields.get(key)


def _usage(usage: Json) -> Usage:
    return Usage(
        input=count(usage, "input_tokens"),
        output=count(usage, "output_tokens"),
        cached=count(usage, "input_tokens_details", "cached_tokens"),
        reasoning=count(usage, "output_tokens_details", "reasoning_tokens"),
        cache_written=count(usage, "input_tokens_details", "cache_write_tokens"),
    )
