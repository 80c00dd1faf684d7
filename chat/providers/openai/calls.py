"""Sorts the fragments of tool calls into calls. Servers misuse both the index and the id."""

import dataclasses
import json
from typing import Any

from chat.providers.emitter import Emitter
from chat.providers.frames import BadStream, field, storable


@dataclasses.dataclass(slots=True)
class _Call:
    sent_id: str = ""
    name: str = ""
    id: str = ""  # set once the call has a name and has been reported
    arguments: list[str] = dataclasses.field(default_factory=list)
    size: int = 0  # of the arguments
    came_whole: bool = False
    extra_content: Any = None

    def is_followed_by(self, sent_id: str, name: str, arguments: str) -> bool:
        """Whether a fragment at this call's index opens another call."""
        if not self.name:
            return False
        if sent_id and self.sent_id and sent_id != self.sent_id:
            # An id with nothing but arguments is from a server that makes one for each fragment.
            return bool(name) or not arguments
        if not (name and self.arguments):
            return False
        return name != self.name or (self.came_whole and arguments.lstrip().startswith("{"))

    def is_repeated_by(self, sent_id: str, name: str, arguments: str) -> bool:
        """Whether a fragment is this whole call again, which must not run twice."""
        return (
            bool(sent_id)
            and (sent_id, name) == (self.sent_id, self.name)
            and len(arguments) == self.size
            and _is_object(arguments)
            and arguments == "".join(self.arguments)
        )


class ToolCallSorter:
    def __init__(self, emit: Emitter) -> None:
        self._emit = emit
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._by_id: dict[tuple[int, str], _Call] = {}
        self._index = 0  # a fragment without one has that of the last
        self._stray_extra_content: Any = None

    def __bool__(self) -> bool:
        return any(call.id for call in self._calls)

    def read(self, fragment: dict[str, Any]) -> None:
        if fragment.get("index") is not None:
            self._index = field(fragment, "index", int)
        function = field(fragment, "function", dict)
        sent_id, name = str(fragment.get("id") or ""), field(function, "name", str)
        arguments = _as_text(function.get("arguments"))
        call = self._by_id.get((self._index, sent_id)) or self._by_index.get(self._index)
        if call and call.is_repeated_by(sent_id, name, arguments):
            arguments = ""
        elif not call or call.is_followed_by(sent_id, name, arguments):
            call = _Call()
            self._calls.append(call)
        self._by_index[self._index] = call
        if sent_id and not call.sent_id:
            call.sent_id = sent_id
            self._by_id[self._index, sent_id] = call
        self._extend(call, name, arguments)
        self._keep_extra_content(call, fragment.get("extra_content"))

    def keep_stray(self, extra_content: Any) -> None:
        """Take a Gemini signature that came apart from any call. It belongs on the first."""
        if "thought_signature" in str(extra_content):
            self._stray_extra_content = self._stray_extra_content or extra_content

    def finish(self) -> None:
        if any(call.arguments and not call.id for call in self._calls):
            raise BadStream("a fragment of a tool call that never started")
        if first := next((call for call in self._calls if call.id), None):
            self._keep_extra_content(first, self._stray_extra_content)

    def are_whole(self) -> bool:
        texts = ("".join(call.arguments).strip() for call in self._calls)
        return all(not text or _is_object(text) for text in texts)

    def _extend(self, call: _Call, name: str, arguments: str) -> None:
        if arguments:
            call.came_whole = not call.arguments and _is_object(arguments)
            call.arguments.append(arguments)
            call.size += len(arguments)
        if call.id:
            self._emit.arguments(call.id, arguments)
        elif name:
            call.name, call.id = name, self._emit.start_call(call.sent_id, name)
            self._emit.arguments(call.id, "".join(call.arguments))

    def _keep_extra_content(self, call: _Call, value: Any) -> None:
        if value and not call.id:
            self.keep_stray(value)
        elif value and not call.extra_content:
            # Reported at once: a call that is stored when its stream fails needs it too.
            call.extra_content = value
            self._emit.passback("extra_content", {"id": call.id, "value": value})


def _as_text(arguments: Any) -> str:
    """Some servers send the arguments as the JSON value itself."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(storable(arguments), ensure_ascii=False)


def _is_object(text: str) -> bool:
    try:
        return text.rstrip().endswith("}") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
