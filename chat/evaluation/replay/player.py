"""The model and the toolbox of a replayed run: the counterpart of `chat.runs.recorder`."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from chat.agent.events import (
    Compacted,
    Done,
    Event,
    Failure,
    Notice,
    RawLine,
    Retrying,
    StopReason,
    ToolResult,
    ToolUseStart,
)
from chat.agent.loop import run_agent
from chat.agent.messages import Node, ToolUse, UserMessage
from chat.agent.raw import RawLines
from chat.calls.response import Response
from chat.evaluation.replay.pace import Pace
from chat.evaluation.replay.rows import events_from_row, results_as_they_came, waiting_ids
from chat.evaluation.replay.script import Script, Step
from chat.evaluation.replay.stored import Attempt
from chat.models import Message

NO_RECORDING = "[no recording] The recording of {call} was pruned. This is the stored text."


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


class Player:
    """It adds its calls' ids to `taken_ids`."""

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
        calls = list(step.message.tool_calls.all())
        self._taken_ids.update(call.call_id for call in calls)
        results = results_as_they_came([call for call in calls if call.call_id in asked])
        self._results = [(seconds, result, asyncio.Event()) for seconds, result in results]
        self._waiting_ids = waiting_ids(calls)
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
        async for event in self._unheard(filter(None, (*step.retried, step.last))):
            yield event
        compacted = step.message.value()
        assert isinstance(compacted, Compacted)
        if not compacted.problem:
            yield replace(compacted, summary=(step.last and step.last.text()) or compacted.summary)
        elif not is_last:  # or else the problem is the run's ending
            yield compacted

    async def _unheard(self, attempts: Iterable[Attempt]) -> AsyncGenerator[Event, None]:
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
        async for event in self._unheard(step.retried):
            yield event
        if step.last:
            async for event in self._response(step.last):
                yield event
        if step.last is None or step.last.pieces is None:
            for event in events_from_row(step):
                yield event

    async def _response(self, attempt: Attempt) -> AsyncGenerator[Event, None]:
        """As in a live run, the ending waits for the last of the bytes."""
        self._pace.restart()
        if attempt.pieces is None:
            self._say(NO_RECORDING.format(call=attempt.call))
            await self._pace.reach((attempt.call.duration_ms or 0) / 1000)
            return
        response, lines = Response(attempt.call, self._taken_ids), RawLines()
        for milliseconds, piece in attempt.pieces:
            await self._pace.reach(milliseconds / 1000)
            for event in response.feed(milliseconds, piece, lines if self._raw else None):
                if event is not response.reply.ending:
                    yield event
        for line in lines.flush():  # a call that was cut short can end within a line
            yield line
        if attempt.call.warning:
            yield Notice(attempt.call.warning)
        if response.reply.ending:
            yield response.reply.ending


def _ends_a_run(event: Event | None) -> bool:
    if isinstance(event, Done):
        return event.reason is not StopReason.TOOL_USE
    return isinstance(event, Failure)
