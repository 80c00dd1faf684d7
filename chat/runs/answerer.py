"""The model of a live run: it keeps each request inside the window, and has it recorded."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from chat.agent.compaction import Summarise, plan
from chat.agent.context import Request, derive_request
from chat.agent.events import (
    Compacted,
    Done,
    Event,
    Failure,
    FailureKind,
    Notice,
    RawLine,
    Retrying,
)
from chat.agent.messages import Node
from chat.agent.summary import OVERHEAD_TOKENS, Excerpt, cut_excerpts, fault_of, summary_request
from chat.agent.view import View
from chat.agent.window import Calibration, request_tokens
from chat.runs import writes
from chat.runs.recorder import Recorder
from chat.runs.window import dropped_history, learned_window

# After an overflow the window is taken to be smaller, this many times in one step.
MAX_OVERFLOWS = 3
NOTHING_TO_COMPACT = "There is nothing to compact yet."


class Answerer:
    """It reads the conversation's calls, so it is made where the database may be used."""

    def __init__(self, recorder: Recorder, calibration: Calibration) -> None:
        self._recorder = recorder
        self._calibration = calibration
        self._window = learned_window(recorder.row, recorder.provider)
        self._overflows = 0
        self._summary_failed = False

    @property
    def name(self) -> str:
        return self._recorder.provider.model_name

    async def stream(self, history: Sequence[Node]) -> AsyncGenerator[Event, None]:
        recorder, nodes = self._recorder, list(history)
        await recorder.connect()
        self._overflows, force = 0, False
        while True:
            if compacted := await self._make_room(nodes, force):
                await recorder.end_summary(compacted, is_last=False)
                nodes.append(compacted)
                yield compacted
            request = self._derive(nodes)
            async with aclosing(recorder.call(request)) as events:
                async for event in events:
                    yield event
            size = self._calibration.size(request_tokens(request))
            if not (force := self._shrink_after_overflow(size + self._window.answer)):
                break
            await recorder.close(writes.close_for_retry, 0)
            self._summary_failed = False

        warning = self._measure()
        # Nobody hears of the ending, and no tool runs, until the reply is stored.
        ending = await recorder.close(writes.close_call)
        if warning:
            yield Notice(warning)
        yield ending

    async def compact(self, history: Sequence[Node]) -> AsyncGenerator[Event, None]:
        """A run that summarises now, and asks nothing."""
        await self._recorder.connect()
        compacted = await self._make_room(history, force=True)
        compacted = compacted or Compacted(problem=NOTHING_TO_COMPACT)
        await self._recorder.end_summary(compacted, is_last=True)
        yield Failure(compacted.problem) if compacted.problem else compacted

    def _derive(self, history: Sequence[Node]) -> Request:
        recorder, run = self._recorder, self._recorder.row
        options = self._window.limit(recorder.provider.options(run.thinking, run.effort))
        system = run.conversation.system_prompt
        return derive_request(history, system, recorder.tools.schemas, options)

    async def _make_room(self, history: Sequence[Node], force: bool) -> Compacted | None:
        if self._summary_failed:
            return None  # it would most likely fail again, at every step
        step = plan(history, self._derive, self._window, self._calibration, force)
        if isinstance(step, Summarise):
            step = await self._summarise(history, step.before)
        if step:
            self._summary_failed = bool(step.problem)
            self._calibration = replace(
                self._calibration, is_current=self._calibration.is_current and bool(step.problem)
            )
        return step

    async def _summarise(self, history: Sequence[Node], before: int) -> Compacted:
        recorder, window, view = self._recorder, self._window, View.of(history)
        options = replace(recorder.provider.options(False, ""), max_tokens=window.summary)
        # Beside an excerpt there must be room for the summary so far, and for the next one.
        room = window.size * 0.9 - 2 * window.summary - OVERHEAD_TOKENS
        tokens, summary = int(room / self._calibration.scale), view.summary
        for number, transcript in enumerate(cut_excerpts(history, before, tokens)):
            request = summary_request(summary, transcript, options)
            async with aclosing(recorder.call(request, Excerpt(before, tokens, number))) as events:
                async for event in events:
                    if isinstance(event, Retrying | RawLine):
                        recorder.progress.publish(event)
            assert recorder.draft is not None
            summary = recorder.draft.reply.message().content.strip()
            overflowed = self._shrink_after_overflow(request_tokens(request) + window.summary)
            ending = await recorder.close(writes.close_call)
            if overflowed:
                return await self._summarise(history, before)
            if fault := fault_of(summary, ending):
                return Compacted(problem=f"The conversation was not compacted. {fault}")
        return Compacted(summary, before, view.clipped)

    def _shrink_after_overflow(self, needed: int) -> bool:
        """Whether the call that just ended is worth another try, with less in it."""
        draft = self._recorder.draft
        assert draft is not None
        ending = draft.reply.ending
        if not (isinstance(ending, Failure) and ending.kind is FailureKind.OVERFLOW):
            return False
        if draft.first_token_ms is not None or self._overflows == MAX_OVERFLOWS:
            return False
        self._overflows += 1
        self._window = self._window.after_overflow(needed, ending.message)
        return True

    def _measure(self) -> str:
        """Take the provider's count for the call that just ended. Returns a warning, if any."""
        draft = self._recorder.draft
        assert draft is not None
        ending = draft.reply.ending
        if isinstance(ending, Done) and ending.usage and ending.usage.input:
            calibration = Calibration(ending.usage.input, draft.call.estimated_tokens, is_current=True)
            draft.call.warning = dropped_history(self._recorder.provider, self._calibration, calibration)
            self._calibration = calibration
        return draft.call.warning
