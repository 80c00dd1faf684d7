"""The response to one model call as it is read, from the connection or from its recording."""

from collections.abc import Collection
from dataclasses import replace

from chat.agent.accumulator import Accumulator
from chat.agent.events import Done, Event, Output, ReasoningDelta
from chat.agent.notices import Notice
from chat.agent.raw import RawLines
from chat.agent.repetition import LoopWatch
from chat.conf import limits
from chat.models import ModelCall
from chat.models.message import ids_among, path_to
from chat.providers.catalog import Price
from chat.providers.profile import Profile
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.reader import Reader
from chat.providers.tape import Piece, pack, unpack

TIMED = Output | Done  # making a union is slow, and this is asked of every token


class Response:
    def __init__(
        self, row: ModelCall, taken_ids: Collection[str], price: Price | None = None
    ) -> None:
        self.row = row
        self.price = price  # the user's own, if there is one
        reads_whole = bool(row.options.get("reads_whole"))
        sizes, output_tool = limits.provider_sizes(), row.options.get("output_tool", "")
        self.reader = Reader(
            _profile_of(row), taken_ids, sizes, reads_whole, output_tool, row.is_relayed
        )
        self.reply = Accumulator(row.model)
        self.tape = bytearray()
        self.journalled = 0  # how much of the tape needs no more journalling
        self.has_journal = row.pk is not None  # whether any may be stored
        self.first_token_ms: int | None = None
        self.reasoning_ms = 0
        self.duration_ms = 0
        self._was_reasoning = False
        self._last_output_ms = 0
        self._loop_watch = LoopWatch()

    @classmethod
    def of(cls, row: ModelCall) -> "Response":
        """An empty one, which gives the stored call's tool calls the ids they had at the time."""
        if row.is_relayed and row.leaf:
            return cls(row, ids_among(path_to(row.leaf)))
        before = row.message_id
        return cls(row, row.conversation.call_ids(before) if before else ())

    def to_journal(self) -> bytes:
        """The part of the tape that the journal lacks."""
        data = bytes(self.tape[self.journalled :])
        self.has_journal |= bool(data)
        return data

    def feed(self, milliseconds: int, piece: Piece, raw: RawLines | None = None) -> list[Event]:
        if raw:
            return self._feed_raw(milliseconds, piece, raw)
        self.tape += pack(milliseconds, piece)
        self.duration_ms = milliseconds
        events = self.reader.feed(piece)
        for event in events:
            self.reply.add(event)
            if self.first_token_ms is None and isinstance(event, Output):
                self.first_token_ms = milliseconds
            if isinstance(event, TIMED):
                self._time_reasoning(milliseconds, isinstance(event, ReasoningDelta))
            if isinstance(event, ReasoningDelta) and self._loop_watch.add(event.text):
                self.reader.excess = Notice("reasoning_repeats")
        return events

    def _feed_raw(self, milliseconds: int, piece: Piece, lines: RawLines) -> list[Event]:
        """The same, with each line just ahead of its events, however many came at once."""
        if not isinstance(piece, bytes):
            return [*lines.flush(), *self.feed(milliseconds, piece)]
        events: list[Event] = []
        for part in piece.splitlines(keepends=True):
            events += [*lines.feed(part), *self.feed(milliseconds, part)]
        return events

    def _time_reasoning(self, milliseconds: int, is_reasoning: bool) -> None:
        """The waits on both sides count, as some providers send reasoning in one late frame."""
        if is_reasoning or self._was_reasoning:
            self.reasoning_ms += milliseconds - self._last_output_ms
        self._was_reasoning, self._last_output_ms = is_reasoning, milliseconds

    def feed_tape(self, tape: bytes) -> list[Event]:
        return [event for timed_piece in unpack(tape) for event in self.feed(*timed_piece)]


def _profile_of(call: ModelCall) -> Profile:
    """From the row alone, so that a replay words its errors as the run did."""
    profile, name = RECORDED_PROFILES[call.profile], call.model.partition(":")[0]
    if name != profile.name:
        profile = replace(profile, label=name, key_name="the variable that its key_variable names")
    return replace(profile, key_name=call.options.get("key_variable") or profile.key_name)
