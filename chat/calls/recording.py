"""Reads recordings back: what a model call sent, and what came in reply."""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from uuid import UUID

from chat.agent.messages import ToolSchema
from chat.models import ModelCall, Recording, RequestPart
from chat.providers.tape import Piece, unpack

RequestInputs = tuple[str, list[ToolSchema]]


class Unreadable(Exception):
    """A call's recording cannot be used. The message says which, and why."""

    def __init__(self, call: ModelCall, message: str) -> None:
        super().__init__(message)
        self.call = call


class Pruned(Unreadable):
    def __init__(self, call: ModelCall) -> None:
        super().__init__(call, f"{call} has no recording")


class Damaged(Unreadable):
    def __init__(self, call: ModelCall) -> None:
        super().__init__(call, f"The recording of {call} is damaged. The admin has its text.")


class Recordings:
    """Some recordings of one conversation, from the database or from an exported file.

    They share their request parts, which are fetched once, and only if a request is asked for.
    A request and its response can each be damaged without the other.
    """

    def __init__(self, recordings: Iterable[Recording], parts: Iterable[RequestPart]) -> None:
        self._recordings = {recording.pk: recording for recording in recordings}
        self._part_rows = parts
        self._inputs: dict[int, RequestInputs] = {}

    @classmethod
    def of_conversation(cls, id: UUID) -> "Recordings":
        recordings = Recording.objects.filter(call__conversation=id)
        return cls(recordings, RequestPart.objects.filter(conversation=id))

    @classmethod
    def of_calls(cls, *calls: ModelCall) -> "Recordings":
        parts = RequestPart.objects.filter(conversation=calls[0].conversation_id)
        return cls(Recording.objects.filter(call__in=calls), parts)

    @classmethod
    def for_inputs(cls, conversation_id: UUID) -> "Recordings":
        """Fetches only what `inputs` needs."""
        recordings = Recording.objects.filter(call__conversation=conversation_id)
        parts = RequestPart.objects.filter(
            conversation=conversation_id, number__in=recordings.values("inputs_part")
        )
        return cls(recordings.only("inputs_part"), parts)

    def __contains__(self, call: ModelCall) -> bool:
        return call.pk in self._recordings

    def request(self, call: ModelCall) -> list[bytes]:
        """Joined, these are the body that was sent, byte for byte."""
        with reading(call):
            return [self._parts[number] for number in self._of(call).part_numbers()]

    def caller_body(self, call: ModelCall) -> bytes:
        """What was asked of `/v1/`. Empty for any other call."""
        with reading(call):
            return b"".join(self._parts[number] for number in self._of(call).caller_numbers())

    def inputs(self, call: ModelCall) -> RequestInputs:
        """The system prompt and the tools as they were at the time."""
        if (number := self._of(call).inputs_part) not in self._inputs:
            with reading(call):
                fields = json.loads(self._parts[number])
                tools = [ToolSchema(**tool) for tool in fields["tools"]]
                self._inputs[number] = fields["system"], tools
        return self._inputs[number]

    def response(self, call: ModelCall) -> list[tuple[int, Piece]]:
        """Each piece so far, after the milliseconds at which it arrived."""
        with reading(call):
            return list(unpack(self._of(call).tape()))

    def _of(self, call: ModelCall) -> Recording:
        if call not in self:
            raise Pruned(call)
        return self._recordings[call.pk]

    @cached_property
    def _parts(self) -> dict[int, bytes]:
        return {part.number: bytes(part.data) for part in self._part_rows}


@contextmanager
def reading(call: ModelCall) -> Iterator[None]:
    """For a block that decodes recorded data. If that is malformed, it raises `Damaged`."""
    try:
        yield
    except (KeyError, RecursionError, TypeError, ValueError, struct.error, zlib.error):
        raise Damaged(call) from None
