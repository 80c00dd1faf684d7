"""Stores each step of a live run, and passes the rows as they now are to those who watch."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import asdict
from typing import Concatenate, ParamSpec

from chat.agent.context import Request
from chat.agent.events import Compacted, Done, Event, Failure
from chat.agent.raw import RawLines
from chat.agent.summary import Excerpt
from chat.agent.window import request_tokens
from chat.calls.call import Call
from chat.calls.response import Response
from chat.models import Message, ModelCall, Run, ToolCall
from chat.providers.catalog import Provider
from chat.runs import writes
from chat.runs.progress import Progress, Stored
from chat.runtime import Worker

P = ParamSpec("P")


class Recorder:
    def __init__(
        self, worker: Worker, run: Run, stored: Stored, taken_ids: set[str], raw: bool
    ) -> None:
        self.worker, self.run = worker, run
        self.progress = Progress(stored)
        # The call in flight, which is only in memory. If a write fails, the run's ending stores it.
        self.response: Response | None = None
        self._taken_ids = taken_ids
        self._raw = RawLines() if raw else None

    @property
    def reply(self) -> Message:
        """The run's newest message."""
        return self.progress.stored.replies[-1]

    def new_call(
        self, provider: Provider, request: Request, excerpt: Excerpt | None = None
    ) -> Call:
        return Call(
            provider,
            request,
            self._taken_ids,
            conversation=self.run.conversation,
            run=self.run,
            purpose=ModelCall.Purpose.SUMMARY if excerpt else ModelCall.Purpose.ANSWER,
            excerpt=excerpt and asdict(excerpt),
            estimated_tokens=request_tokens(request),
        )

    def open_now(self, call: Call) -> None:
        """Store the request in the caller's transaction, which saves one before it leaves."""
        self._show([writes.add_call(self.run, self.reply, call)])
        self._begin(call)

    def send(self, call: Call) -> AsyncGenerator[Event, None]:
        return call.send(self.worker.clients.client_for, self, raw=self._raw)

    async def before_try(self, call: Call) -> None:
        if self.response is not call.response:
            await self._write(writes.open_call, self.reply, call)
            self._begin(call)

    async def before_retry(self, call: Call) -> None:
        await self._write(writes.close_for_retry, self.reply, call.response)
        self.response = None

    async def close(self, call: Call) -> Done | Failure:
        """Store the call that has ended, and return how it did."""
        await self._write(writes.close_call, self.reply, call.response)
        self.response = None
        self._taken_ids.update(each.call_id for each in self.reply.tool_call_list)
        assert call.response.reply.ending is not None
        return call.response.reply.ending

    async def change_model(self, model: str, thinking: bool) -> None:
        await self._write(writes.change_model, self.reply, model, thinking)

    async def end_summary(self, compacted: Compacted, is_last: bool) -> None:
        await self._write(writes.end_summary, self.reply, compacted, is_last)

    def show_tool_call(self, changed: ToolCall) -> None:
        calls = [changed if each == changed else each for each in self.reply.tool_call_list]
        self._show([self.reply.changed(tool_call_list=calls)])

    def _begin(self, call: Call) -> None:
        self.response = call.response
        self.progress.begin_reply(self.reply.pk, call.response)

    async def _write(
        self,
        write: Callable[Concatenate[Run, P], Sequence[Message]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        self._show(await self.worker.database.write(write, self.run, *args, **kwargs))

    def _show(self, changed: Sequence[Message]) -> None:
        self.progress.show(self.progress.stored.after(changed, self.run.is_running))
