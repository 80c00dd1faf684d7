"""Makes a live run's model calls, and writes down all that is sent and all that comes back."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from itertools import count
from typing import Concatenate, ParamSpec, TypeVar

from chat import conf
from chat.agent.context import Request
from chat.agent.events import Compacted, Done, Event, Failure, FailureKind, Retrying
from chat.agent.raw import RawLines
from chat.agent.summary import Excerpt
from chat.models import Message, ModelCall, Run
from chat.providers.catalog import Provider
from chat.providers.protocols import body_parts
from chat.providers.retries import pause_before
from chat.providers.transport import exchange
from chat.runs import telemetry, writes
from chat.runtime.database import in_database
from chat.calls.response import Response
from chat.runs.progress import Progress
from chat.calls.providers import connect
from chat.tools.toolbox import Tools

P = ParamSpec("P")
T = TypeVar("T")


class Recorder:
    def __init__(
        self,
        run: Run,
        reply: Message,
        provider: Provider,
        tools: Tools,
        taken_ids: set[str],
        raw: bool,
    ) -> None:
        self.progress = Progress()
        self.row = run
        self.reply = reply  # the run's newest message
        self.tools = tools
        # What is only in memory so far. If a write fails, the run's ending stores it.
        self.draft: Response | None = None
        self.provider = self._configured = provider
        self._taken_ids = taken_ids
        self._raw = RawLines() if raw else None

    async def connect(self) -> None:
        self.provider = await connect(self._configured)

    async def call(
        self, request: Request, excerpt: Excerpt | None = None
    ) -> AsyncGenerator[Event, None]:
        """Yield a call's events, but for its ending. That waits in `draft`, for `close`."""
        provider = self.provider
        parts = body_parts(provider.profile, request)
        for attempt in count(1):
            call = await self.write(writes.open_call, self.reply, provider, request, parts, excerpt)
            self.reply = call.message
            self.draft = draft = Response(call, self._taken_ids)
            draft.price = provider.price
            self.progress.begin_draft(self.reply.pk)
            with telemetry.model_call(draft):
                async with aclosing(self._read(provider, b"".join(parts), draft)) as events:
                    async for event in events:
                        yield event
            if (seconds := _pause_after(draft, attempt)) is None:
                return
            await self.close(writes.close_for_retry, seconds)
            yield Retrying(call.error, seconds)
            await asyncio.sleep(seconds)

    async def close(
        self,
        write: Callable[Concatenate[Run, Response, P], None],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Done | Failure:
        """Store the call that has ended, and return how it did."""
        draft = self.draft
        assert draft is not None
        assert draft.reply.ending is not None
        await self.write(write, draft, *args, **kwargs)
        self.draft = None
        if draft.call.purpose == ModelCall.Purpose.ANSWER:
            self._taken_ids.update(call.id for call in draft.reply.message().tool_calls)
        return draft.reply.ending

    async def end_summary(self, compacted: Compacted, is_last: bool) -> None:
        self.reply = await self.write(writes.end_summary, self.reply, compacted, is_last)

    async def _read(
        self, provider: Provider, body: bytes, draft: Response
    ) -> AsyncGenerator[Event, None]:
        """Send the request, and yield all the events of its response but the ending."""
        started = time.monotonic()
        pieces = exchange(provider, body, draft.reader, conf.idle_timeout())
        async with aclosing(pieces):
            async for piece in pieces:
                now, raw = milliseconds_since(started), self._raw
                events = draft.feed_raw(now, piece, raw) if raw else draft.feed(now, piece)
                self.progress.reasoning_ms = draft.reasoning_ms
                for event in events:
                    if event is not draft.reply.ending:
                        yield event
        draft.journalled = len(draft.tape)

    async def write(
        self, write: Callable[Concatenate[Run, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        result = await in_database(write, self.row, *args, **kwargs)
        self.progress.rows_changed()
        return result


def _pause_after(draft: Response, attempt: int) -> float | None:
    """None unless the call is to be tried again. After any output that would repeat words."""
    ending, opened = draft.reply.ending, draft.reader.opened
    is_transient = isinstance(ending, Failure) and ending.kind is FailureKind.TRANSIENT
    if not is_transient or draft.first_token_ms is not None or attempt > conf.retries():
        return None
    return pause_before(attempt, opened.retry_after if opened else "")


def milliseconds_since(moment: float) -> int:
    return int((time.monotonic() - moment) * 1000)
