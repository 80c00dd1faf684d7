"""Reads a conversation's rows and recordings, and names a recording that is damaged."""

import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Prefetch

from chat.agent.context import Options
from chat.agent.messages import ToolSchema
from chat.agent.summary import Excerpt
from chat.calls.response import Response
from chat.evaluation.rebuild import History, SentRequest
from chat.models import Conversation, Message, ModelCall
from chat.providers.profiles import PROFILES
from chat.providers.tape import Piece, unpack


class Unplayable(Exception):
    """A recording cannot be read. The message says which, and why."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One model call. With no recording, it has no `pieces`."""

    call: ModelCall
    pieces: list[tuple[int, Piece]] | None

    def read(self, taken_ids: Collection[str] = ()) -> Response:
        response = Response(self.call, taken_ids)
        for timed_piece in self.pieces or ():
            response.feed(*timed_piece)
        return response

    def text(self) -> str:
        """What a summary call wrote."""
        return self.read().reply.message().content.strip()


def messages_of(conversation: Conversation) -> list[Message]:
    """Without the call for a title, which is no step of the loop."""
    rows = conversation.messages.select_related("run")
    calls = Prefetch("model_calls", ModelCall.objects.exclude(purpose=ModelCall.Purpose.TITLE))
    return list(rows.prefetch_related("tool_calls", calls, "model_calls__recording"))


def history_of(messages: list[Message]) -> History:
    return History({message.pk: (message.parent_id, message.value()) for message in messages})


def attempt_of(call: ModelCall) -> Attempt:
    if not hasattr(call, "recording"):
        return Attempt(call, None)
    with _reading(call):
        return Attempt(call, list(unpack(call.recording.tape())))


class Requests:
    """A conversation's requests. They share their parts, which are therefore fetched once."""

    def __init__(self, conversation: Conversation) -> None:
        parts = conversation.request_parts.values_list("number", "data")
        self._parts = {number: bytes(data) for number, data in parts}
        self._inputs: dict[int, tuple[str, list[ToolSchema]]] = {}

    def of(self, call: ModelCall) -> SentRequest:
        recording = call.recording
        with _reading(call):
            if recording.inputs_part not in self._inputs:
                self._inputs[recording.inputs_part] = recording.inputs()
            system, tools = self._inputs[recording.inputs_part]
            parts = [self._parts[number] for number in recording.part_numbers()]
            options = Options(**call.options)
            excerpt = Excerpt(**call.excerpt) if call.excerpt else None
        assert call.leaf_id is not None  # it was found by its reply
        so_far = _summary_before(call) if excerpt and excerpt.number else ""
        return SentRequest(
            call.profile, options, system, tools, call.leaf_id, parts, excerpt, so_far
        )


def _summary_before(call: ModelCall) -> str:
    assert call.message is not None
    earlier = (each for each in reversed(call.message.model_calls.all()) if each.pk < call.pk)
    finished = next((each for each in earlier if each.state == ModelCall.State.FINISHED), None)
    return attempt_of(finished).text() if finished else ""


@contextmanager
def _reading(call: ModelCall) -> Iterator[None]:
    if call.profile not in PROFILES:
        raise Unplayable(f"This version cannot read {call}: {call.profile!r} is no provider here.")
    try:
        yield
    except (zlib.error, struct.error, KeyError, TypeError, ValueError, ObjectDoesNotExist):
        raise Unplayable(f"The recording of {call} is damaged. The admin has its text.") from None
