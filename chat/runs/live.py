"""A run that this process holds: a task that drives the loop and always stores how it ended."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial

from django.db import DatabaseError, InterfaceError

from chat.agent.events import Event, Failure, Retrying, Stopped, ToolResult, Waiting
from chat.agent.loop import run_agent
from chat.agent.messages import Node
from chat.agent.notices import Notice
from chat.agent.tree import Tree
from chat.calls.call import Call
from chat.calls.storage import store_cost_only
from chat.models import Message, Run, disk
from chat.providers.catalog import Provider
from chat.providers.local import LocalModelError
from chat.providers.tape import Opened
from chat.runs import telemetry, writes
from chat.runs.answerer import Answerer
from chat.runs.progress import Stored
from chat.runs.recorder import Recorder
from chat.runs.settle import INTERRUPTED, STOPPED, Ending, settle
from chat.runs.tools.runner import ToolRunner
from chat.runs.waiting import pause
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line

logger = logging.getLogger(__name__)

SETTLE_ATTEMPTS = 20
SETTLE_PAUSE_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Plan:
    """What the loop is given. The last two are for a run that goes on after approval."""

    recorder: Recorder
    model: Answerer
    runner: ToolRunner
    tree: Tree[Message]
    history: Sequence[Node]
    only_compacts: bool = False
    steps_taken: int = 0
    denials: Sequence[ToolResult] = ()


@dataclass(frozen=True, slots=True)
class OneCall:
    """The plan of a run that sends a call which is stored already, and runs no tool."""

    recorder: Recorder
    call: Call
    tree: Tree[Message]

    async def events(self) -> AsyncGenerator[Event, None]:
        async with aclosing(self.recorder.send(self.call)) as events:
            async for event in events:
                yield event
        yield await self.recorder.close(self.call)


class LiveRun:
    def __init__(self, plan: Plan | OneCall) -> None:
        self.recorder = plan.recorder
        self.run = plan.recorder.run
        self.progress = plan.recorder.progress
        self.tree = plan.tree  # the conversation as the run began
        self._plan, self._worker = plan, plan.recorder.worker
        self._runner = plan.runner if isinstance(plan, Plan) else None
        self._waiting: Waiting | None = None
        self._early: Ending | None = None
        self._span = telemetry.begin_run(self.run)
        self._loop = self._worker.spawn(self._drive(plan))
        self.task = self._worker.spawn(self._finish(), must_finish=True)

    @property
    def provider(self) -> Provider:
        plan = self._plan
        return plan.model.provider if isinstance(plan, Plan) else plan.call.provider

    @property
    def opened(self) -> Opened | None:
        """Of a run of one call: the status and the headers of its latest try."""
        return self._plan.call.response.reader.opened if isinstance(self._plan, OneCall) else None

    def tree_now(self) -> Tree[Message]:
        return Tree([*self.tree.messages.values(), *self.progress.stored.replies])

    def end_early(self, ending: Ending) -> None:
        """Close the provider's connection and cancel the tools. The first reason given stays."""
        if self._early is None:
            self._early = ending
            self._loop.cancel()

    async def wait(self) -> None:
        """Wait until the run has ended and is stored. Giving up does not affect the run."""
        await asyncio.shield(self.task)

    def _events(self, plan: Plan) -> AsyncGenerator[Event, None]:
        for denial in plan.denials:
            self.progress.publish(denial)
        if plan.only_compacts:
            return plan.model.compact(plan.history)
        steps = self.run.max_steps, plan.steps_taken
        return run_agent(plan.history, plan.model, plan.runner, *steps)

    async def _drive(self, plan: Plan | OneCall) -> None:
        events = self._events(plan) if isinstance(plan, Plan) else plan.events()
        with telemetry.within(self._span):
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Waiting):
                        self._waiting = event  # nobody hears of it until it can be decided
                    else:
                        self.progress.publish(event)

    async def _finish(self) -> None:
        try:
            await asyncio.wait([self._loop])
            early = self._why_it_ended()
            has_ended_itself = early is None and not self.run.is_running
            if not has_ended_itself and await self._settle(early):
                self._catch_up()
            self._announce(early)
        finally:
            self.progress.end()
            telemetry.end_run(self._span, self.run)

    def _why_it_ended(self) -> Ending | None:
        if self._loop.cancelled():
            return self._early or INTERRUPTED
        match error := self._loop.exception():
            case None if self._waiting:
                return STOPPED  # unless it can pause
            case None:
                last = self.progress.events[-1]
                return Ending(Run.State.FAILED, last.message) if isinstance(last, Failure) else None
            case writes.LeaseLost():
                return INTERRUPTED
            case LocalModelError():
                return Ending(Run.State.FAILED, str(error))
            case DatabaseError() | InterfaceError():
                return storage_failure(error)
        logger.error("Run %s crashed.", self.run.pk, exc_info=error)
        return Ending(Run.State.FAILED, Notice("run_crashed", kind=type(error).__name__))

    async def _settle(self, early: Ending | None) -> bool:
        """Whether it was stored. If the database stays away, recovery stores this ending later."""
        for _ in range(SETTLE_ATTEMPTS):
            try:
                stored = await self._worker.database.write(self._store_ending, early)
            except writes.LeaseLost:
                with suppress(*DATABASE_ERRORS):
                    self.progress.show(await self._worker.database.write(self._give_up))
                return False
            except DATABASE_ERRORS as error:
                logger.warning("Run %s cannot be stored: %s", self.run.pk, first_line(error))
                self.progress.trouble = storage_failure(error).notice
                self.progress.notify()
                await asyncio.sleep(SETTLE_PAUSE_SECONDS)
            else:
                self.progress.trouble = ""
                self.progress.show(stored)
                return True
        runtime.unstored[self.run.holder, self.run.pk] = partial(self._end, early=early)
        return False

    def _store_ending(self, early: Ending | None) -> Stored:
        if self.run.is_running:  # its last answer may have been stored just as it was stopped
            with writes.holding(self.run):
                self._end(self.run, early)
        return Stored.load(self.run.pk)

    def _end(self, locked: Run, early: Ending | None) -> None:
        if self._runner is None:
            settle(locked, early, self.recorder.response)
            return
        for unsaved in list(self._runner.unsaved_results):
            writes.store_result(*unsaved)
        tools = self._runner.tools
        if not (self._waiting and not self._early and pause(locked, self._waiting.ids, tools)):
            cancellable = [tool.name for tool in tools if tool.is_async]
            settle(locked, early, self.recorder.response, cancellable)

    def _give_up(self) -> Stored:
        """Its conversation may have been deleted, and the call in flight is paid for even so."""
        if response := self.recorder.response:
            store_cost_only(response, cut_short=STOPPED.state)
        return Stored.load(self.run.pk)

    def _catch_up(self) -> None:
        """Publish what was stored just as the run ended, too late for the loop to report it."""
        reported = {event.id for event in self.progress.events if isinstance(event, ToolResult)}
        for result in self._runner.results if self._runner else ():
            if result.id not in reported:
                self.progress.publish(result)
        response = self.recorder.response
        if response and (ending := response.reply.ending) and not response.row.excerpt:
            if response.row.retry_in_ms:
                self.progress.publish(Retrying(response.row.error, response.row.retry_in_ms / 1000))
            elif response.row.retry_in_ms is None:
                self.progress.publish(ending)

    def _announce(self, early: Ending | None) -> None:
        """Tell those who follow the events about an ending that the loop did not report."""
        last = self.progress.events[-1] if self.progress.events else None
        if self.run.state in (Run.State.DONE, Run.State.INCOMPLETE) or isinstance(last, Failure):
            return
        if self._waiting and self.run.state == Run.State.WAITING:
            self.progress.publish(self._waiting)
        elif early is STOPPED:
            self.progress.publish(Stopped())
        elif early:
            self.progress.publish(Failure(early.notice))


def storage_failure(error: Exception) -> Ending:
    if disk.is_to_blame(error):
        return Ending(Run.State.FAILED, Notice("run_disk_full"))
    return Ending(Run.State.FAILED, Notice("run_not_stored", cause=error))
