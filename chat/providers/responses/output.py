"""Follows the items of one reply, and reports each of their words once.

The same text can come as deltas, then whole with its part, its item and the response, and servers
leave out any of these. So whole text adds only what the deltas lacked. Where the two disagree, the
deltas stand, since they have been shown.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any

from chat.agent.text import repair_text
from chat.providers.emitter import REFUSED, Emitter
from chat.providers.frames import BadStream, field, objects

Json = dict[str, Any]
Part = tuple[str, int]  # its kind, and its index in the item

PASSBACK = "responses_items"
MESSAGE, REASONING, CALL = KINDS = ("message", "reasoning", "function_call")
ARGUMENTS: Part = ("arguments", 0)


@dataclass(slots=True, eq=False)
class Item:
    kind: str
    order: tuple[int, int]
    fields: Json = default(default_factory=dict)  # as the provider last gave them
    parts: dict[Part, list[str]] = default(default_factory=dict)  # what has been reported
    call_id: str = ""  # ours, once the call has started
    has_deltas: bool = False
    is_done: bool = False

    @property
    def text(self) -> str:
        return "".join(fragment for part in self.parts.values() for fragment in part)


class Output:
    def __init__(self, emit: Emitter) -> None:
        self._emit = emit
        self._items: list[Item] = []
        self._has_reasoning = False

    def add(self, kind: str, order: tuple[int, int] | None = None) -> Item:
        self._items.append(item := Item(kind, order or (len(self._items), 0)))
        return item

    def report(self, item: Item, part: Part, fragment: str) -> None:
        if not fragment or (item.kind == CALL and not item.call_id):
            return  # the arguments come again with the call's name
        if item.kind == CALL:
            self._emit.arguments(item.call_id, fragment)
        elif item.kind == REASONING:
            if part not in item.parts and self._has_reasoning:
                self._emit.reasoning("\n\n")
            self._has_reasoning = True
            self._emit.reasoning(fragment)
        elif part[0] == "refusal":
            self._emit.text(fragment, is_refusal=True)
            self._emit.notice = REFUSED
        else:
            self._emit.text(fragment)
        item.parts.setdefault(part, []).append(fragment)

    def end_part(self, item: Item, part: Part, whole: str) -> None:
        if part not in item.parts and (item.has_deltas or item.is_done):
            return  # it may have come under another index, which the whole item will show
        if whole.startswith(known := "".join(item.parts.get(part, ()))):
            self.report(item, part, whole[len(known) :])

    def describe(self, item: Item, fields: Json) -> None:
        item.fields |= {key: value for key, value in fields.items() if value}
        if item.kind == CALL and not item.call_id and (name := field(item.fields, "name", str)):
            item.call_id = self._emit.start_call(field(item.fields, "call_id", str), name)

    def end_item(self, item: Item, fields: Json) -> None:
        # Each event encrypts the reasoning anew. The one to return is that of `output_item.done`.
        is_sealed = item.is_done and item.fields.get("encrypted_content")
        if not is_sealed:
            self.describe(item, fields)
        item.is_done = True
        known = item.text
        for parts in _versions(item.kind, item.fields):
            if (whole := "".join(text for _, text in parts)) and whole.startswith(known):
                skipped = len(known)
                for part, text in parts:
                    self.report(item, part, text[skipped:])
                    skipped = max(skipped - len(text), 0)
                return

    def end(self, listed: list[Json]) -> None:
        """Takes the last event's items. Neither their ids nor their places need be the stream's."""
        listed = [fields for fields in listed if fields.get("type") in KINDS]
        order = (-1, 0)
        for fields, found in zip(listed, self._match(listed), strict=True):
            item = found or self.add(fields["type"], (order[0], order[1] + 1))
            self.end_item(item, fields)
            order = item.order
        for item in self._items:
            if not item.is_done:
                self.end_item(item, {})

    def check_calls(self) -> None:
        for item in self._items:
            if item.kind == CALL and not item.call_id:
                raise BadStream("a tool call without a name")
            if item.kind == CALL and (
                not item.is_done or item.fields.get("status") == "incomplete"
            ):
                raise BadStream("a tool call that never ended")

    def pass_back(self) -> None:
        """A stored message has one text and a list of calls, so this keeps their order."""
        items = sorted(self._items, key=lambda item: item.order)
        layout = [entry for item in items if (entry := _entry(item))]
        if any(entry["type"] == REASONING or entry.get("phase") for entry in layout):
            self._emit.passback(PASSBACK, {"items": layout})

    def _match(self, listed: list[Json]) -> list[Item | None]:
        """By what they hold, and the rest by their order among those of their kind."""
        same: dict[tuple[str, str], deque[Item]] = defaultdict(deque)
        for item in self._items:
            mark = field(item.fields, "call_id", str) if item.kind == CALL else item.text
            same[item.kind, mark].append(item)
        found = [_take(same[fields["type"], _mark(fields)]) for fields in listed]
        taken = set(found)
        rest = {
            kind: deque(item for item in self._items if item.kind == kind and item not in taken)
            for kind in KINDS
        }
        return [
            item or _take(rest[fields["type"]]) for item, fields in zip(found, listed, strict=True)
        ]


def read_part(part: Json) -> tuple[str, str]:
    """Its kind and its words."""
    kind = field(part, "type", str)
    return kind, field(part, "refusal" if kind == "refusal" else "text", str)


def _take(items: deque[Item]) -> Item | None:
    return items.popleft() if items else None


def _mark(fields: Json) -> str:
    if fields["type"] == CALL:
        return str(field(fields, "call_id", str))
    texts = ("".join(text for _, text in parts) for parts in _versions(fields["type"], fields))
    return next(filter(None, texts), "")


def _versions(kind: str, fields: Json) -> Iterator[list[tuple[Part, str]]]:
    """An item's text in parts. Reasoning can have two versions: a summary, and the raw one."""
    if kind == CALL:
        yield [(ARGUMENTS, field(fields, "arguments", str))]
        return
    for key in ("summary", "content") if kind == REASONING else ("content",):
        yield [((name, index), text) for index, (name, text) in enumerate(_parts(fields, key))]


def _parts(fields: Json, key: str) -> list[tuple[str, str]]:
    if isinstance(text := fields.get(key), str):
        return [("text", text)]
    return [read_part(part) for part in objects(fields, key)]


def _entry(item: Item) -> Json | None:
    fields = item.fields
    if item.kind == CALL:
        return {"type": CALL}
    if item.kind == MESSAGE:
        characters = len(repair_text(item.text))
        return {"type": MESSAGE, "characters": characters, "phase": field(fields, "phase", str)}
    if not item.is_done:
        return None
    entry = {"type": REASONING, "summary": [text for _, text in _parts(fields, "summary")]}
    if encrypted := field(fields, "encrypted_content", str):
        # A repaired one would be refused for ever.
        is_storable = repair_text(encrypted) == encrypted
        return entry | {"encrypted_content": encrypted} if is_storable else None
    if content := [text for _, text in _parts(fields, "content") if text]:
        keys = ("id", "signature", "format")  # the last two are OpenRouter's
        return entry | {"content": content} | {key: field(fields, key, str) for key in keys}
    return None  # a summary alone refers to something stored, and nothing is
