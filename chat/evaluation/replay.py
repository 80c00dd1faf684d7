"""Plays a conversation back through the real reader and the real loop.

`load` gathers what happened, and `play` does no I/O at all: the recordings stand in for the
provider, and the stored results for the tools.
"""

import asyncio
from asyncio import sleep
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from time import monotonic

from chat.agent.events import (
    Compacted,
    Done,
    Event,
    Failure,
    RawLine,
    ReasoningDelta,
    Retrying,
    Stopped,
    StopReason,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Warned,
)
from chat.agent.loop import run_agent
from chat.agent.messages import Node, ToolUse, UserMessage
from chat.agent.raw import RawLines
from chat.evaluation.snapshot import Attempt, Snapshot, Step
from chat.models import Conversation, Message, Run, ToolCall
from chat.runs.settle import INTERRUPTED

NO_RECORDING = "[no recording] The recording of {call} was pruned. This is the stored text."
ANSWERED = (ToolCall.State.DONE, ToolCall.State.ERROR, ToolCall.State.DENIED)


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """`ending` is how the run was cut short, which no tape shows if it came from outside."""

    steps: Sequence[Step]
    max_steps: int
    ending: Failure | Stopped | None


Script = list[UserMessage | RecordedRun]


def load(conversation: Conversation | Snapshot) -> Script:
    """The questions and the runs of every branch, in the order in which they happened."""
    snapshot = Snapshot.of(conversation)
    script: Script = []
    previous = None
    # A message that belongs to no run is a group of its own.
    for _, group in groupby(snapshot.messages, lambda each: snapshot.runs.get(each.run_id, each)):
        members = list(group)
        first = members[0]
        parent = snapshot.tree.messages.get(first.parent_id)
        if first.role == Message.Role.USER:
            script.append(UserMessage(first.content))
        else:
            if parent and parent is not previous and parent.role == Message.Role.USER:
                script.append(UserMessage(parent.content))  # a retry asks it again
            script.append(_recorded_run(snapshot, members))
        previous = members[-1]
    return script


def _recorded_run(snapshot: Snapshot, replies: Sequence[Message]) -> RecordedRun:
    last, run = replies[-1], snapshot.runs.get(replies[-1].run_id)
    state, notice = (run or last).state, last.notice
    if (
        run and run in snapshot.lapsed_runs
    ):  # what recovery will store, once some process gets to it
        state = Run.State.STOPPED if run.stop_requested else Run.State.INTERRUPTED
        notice = INTERRUPTED.notice
    endings: dict[str, Failure | Stopped] = {
        Run.State.STOPPED: Stopped(),
        Run.State.FAILED: Failure(notice),
        Run.State.INTERRUPTED: Failure(notice),
    }
    # The caller of a relayed call has a loop of its own, which our limit did not end.
    is_relayed = any(call.is_relayed for call in last.model_call_list)
    max_steps = run.max_steps if run and not is_relayed else len(replies) + 1
    return RecordedRun([snapshot.step(reply) for reply in replies], max_steps, endings.get(state))


async def play(
    script: Script,
    *,
    speed: float | None = None,
    raw: bool = False,
    say: Callable[[str], None] = lambda text: None,
) -> AsyncGenerator[UserMessage | Event, None]:
    """Yield each question, and each run's events as those who watched it live saw them.

    `say` hears of each call whose recording is gone, just before its events.
    """
    taken_ids: set[str] = set()
    for item in script:
        if isinstance(item, UserMessage):
            yield item
            continue
        player, last = Player(item.steps, taken_ids, Pace(speed), raw, say), None
        with suppress(RecordingEnds):
            # The replies are fixed, so no history is needed to ask for them.
            async with aclosing(run_agent((), player, player, item.max_steps)) as events:
                async for last in events:
                    yield last
        if item.ending and not _ends_a_run(last):
            yield item.ending


class RecordingEnds(Exception):
    """The loop asked for a reply or a result that the run never got."""


class Pace:
    """Makes a replay wait as the run did, `speed` times as fast. With no speed it never waits."""

    def __init__(self, speed: float | None) -> None:
        self._speed = speed
        self.restart()

    def restart(self) -> None:
        self._start = monotonic()

    async def reach(self, seconds: float) -> None:
        """Wait until this long after the restart, so that the time spent printing is not added."""
        if self._speed and (left := self._start + seconds / self._speed - monotonic()) > 0:
            await sleep(left)


class Player:
    """The model and the tools of one replayed run. It adds its calls' ids to `taken_ids`."""

    def __init__(
        self,
        steps: Sequence[Step],
        taken_ids: set[str],
        pace: Pace,
        raw: bool,
        say: Callable[[str], None],
    ) -> None:
        self.name = steps[0].message.model
        self._steps = iter(steps)
        self._taken_ids = taken_ids
        self._pace, self._raw, self._say = pace, raw, say
        self._results: list[tuple[float, ToolResult, asyncio.Event]] = []
        self._waiting_ids: set[str] = set()

    async def stream(self, history: Sequence[Node]) -> AsyncGenerator[Event, None]:
        step = next(self._steps, None)
        while step and step.message.role == Message.Role.SUMMARY:
            following = next(self._steps, None)
            async for event in self._summary(step, is_last=following is None):
                yield event
            step = following
        if step is None:
            raise RecordingEnds
        asked = set()
        async for event in self._reply(step):
            if isinstance(event, ToolUseStart):
                asked.add(event.id)
            yield event
        calls = step.message.tool_call_list
        self._taken_ids.update(call.call_id for call in calls)
        results = _results_as_they_came(step, [call for call in calls if call.call_id in asked])
        self._results = [(seconds, result, asyncio.Event()) for seconds, result in results]
        self._waiting_ids = _waiting_ids(calls)
        self._pace.restart()

    def needs_approval(self, call: ToolUse) -> bool:
        return call.id in self._waiting_ids

    async def run(self, call: ToolUse) -> ToolResult:
        for seconds, result, returned in self._results:
            if result.id == call.id:
                await self._pace.reach(seconds)
                returned.set()
                return result
            await returned.wait()  # this one finished earlier, so let it go first
        raise RecordingEnds

    async def _summary(self, step: Step, is_last: bool) -> AsyncGenerator[Event, None]:
        async for event in self._silent_calls(step.attempts):
            yield event
        compacted = step.message.value()
        assert isinstance(compacted, Compacted)
        if not compacted.problem:
            yield replace(compacted, summary=(step.last and step.last.text()) or compacted.summary)
        elif not is_last:  # or else the problem is the run's ending
            yield compacted

    async def _silent_calls(self, attempts: Iterable[Attempt]) -> AsyncGenerator[Event, None]:
        """Calls whose words were no part of an answer."""
        for attempt in attempts:
            async for event in self._response(attempt):
                if isinstance(event, RawLine):
                    yield event
            if seconds := (attempt.call.retry_in_ms or 0) / 1000:
                yield Retrying(attempt.call.error, seconds)
                self._pace.restart()
                await self._pace.reach(seconds)

    async def _reply(self, step: Step) -> AsyncGenerator[Event, None]:
        async for event in self._silent_calls(step.earlier):
            yield event
        if step.last:
            async for event in self._response(step.last):
                yield event
        if step.last is None or step.last.pieces is None:
            for event in _events_from_row(step):
                yield event

    async def _response(self, attempt: Attempt) -> AsyncGenerator[Event, None]:
        """As in a live run, the ending waits for the last of the bytes."""
        self._pace.restart()
        if attempt.pieces is None:
            self._say(NO_RECORDING.format(call=attempt.call))
            await self._pace.reach((attempt.call.duration_ms or 0) / 1000)
            return
        response, lines = attempt.unread(self._taken_ids), RawLines()
        for milliseconds, piece in attempt.pieces:
            await self._pace.reach(milliseconds / 1000)
            for event in response.feed(milliseconds, piece, lines if self._raw else None):
                if event is not response.reply.ending:
                    yield event
        for line in lines.flush():  # a call that was cut short can end within a line
            yield line
        if attempt.call.warning:
            yield Warned(attempt.call.warning)
        if response.reply.ending:
            yield response.reply.ending


def _ends_a_run(event: Event | None) -> bool:
    if isinstance(event, Done):
        return event.reason is not StopReason.TOOL_USE
    return isinstance(event, Failure)


def _events_from_row(step: Step) -> Iterator[Event]:
    """For a reply that has no recording."""
    message, calls = step.message, step.message.tool_call_list
    if message.reasoning_content:
        yield ReasoningDelta(message.reasoning_content)
    if message.content:
        yield TextDelta(message.content)
    for call in calls:
        yield ToolUseStart(call.call_id, call.name)
        if call.arguments:
            yield ToolUseArgsDelta(call.call_id, call.arguments)
    if message.state == Message.State.COMPLETE:
        yield Done(StopReason.TOOL_USE if calls else StopReason.END_TURN, message.usage)
    elif message.state == Message.State.INCOMPLETE:
        reason = StopReason((step.last and step.last.call.stop_reason) or StopReason.OTHER)
        yield Done(reason, message.usage, message.notice)
    elif message.state == Message.State.FAILED:
        yield Failure(message.notice, message.usage)


def _results_as_they_came(step: Step, calls: Sequence[ToolCall]) -> list[tuple[float, ToolResult]]:
    """What the tools returned, and how many seconds after the first of them started.

    The notes that stand in for a missing result are left out.
    """
    ran = [call for call in calls if call.state in ANSWERED]
    if not ran:
        return []
    start = min(map(_started_at, ran))
    return [
        ((_finished_at(call) - start).total_seconds(), step.results[call.call_id])
        for call in sorted(ran, key=_finished_at)
    ]


def _waiting_ids(calls: Sequence[ToolCall]) -> set[str]:
    """The calls that the run is waiting on now. An allowed one waits for the rest of its batch."""
    if all(call.state != ToolCall.State.WAITING for call in calls):
        return set()
    return {call.call_id for call in calls if not call.has_result}


def _started_at(call: ToolCall) -> datetime:
    return call.started_at or call.decided_at or call.message.created_at


def _finished_at(call: ToolCall) -> datetime:
    return _started_at(call) + timedelta(milliseconds=call.duration_ms or 0)
