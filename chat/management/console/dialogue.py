"""Does one run after another for the terminal, and sees that each is stored however it ends."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from chat.agent.events import Done, Event, Failure, Stopped, Usage
from chat.agent.files import ReadFile
from chat.files.local import LocalUpload
from chat.management.console.paused_run import PausedRun
from chat.models import Conversation, Run, ToolCall
from chat.models.sources import document_calls
from chat.runs import approval, control, start
from chat.runs.approvers import asker_may_decide
from chat.runs.live import LiveRun
from chat.runs.refusals import Refused, TooLong, not_stored
from chat.runs.settle import INTERRUPTED, STOPPED
from chat.runs.uploads import read_uploads
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.runtime.threads import Threads
from chat.terminal import signals
from chat.terminal.answers import Choice, TypedChoice
from chat.terminal.printer import Printer

T = TypeVar("T")

FLUSH_SECONDS = 1
QUIET_SECONDS = 15.0  # between two looks at a run that has no news
NOBODY_TO_ASK = "It needs approval, and there is no terminal in which to ask for it."
DECISIONS = {
    Choice.ALLOW: ToolCall.Decision.ALLOWED,
    Choice.ALWAYS: ToolCall.Decision.ALWAYS,
    Choice.DENY: ToolCall.Decision.DENIED,
}


class StopFollowing(Exception):
    """The terminal stops following a run that it does not hold."""


class Dialogue:
    """Its event loop runs only during its methods, so that its caller may block in between."""

    def __init__(
        self,
        conversation: Conversation,
        switches: start.Switches,
        printer: Printer,
        can_ask: bool = False,
    ) -> None:
        self.usage = Usage()
        self.has_failed = False
        self.files: tuple[ReadFile, ...] = ()  # for the next question that is taken
        self._conversation = conversation
        self._switches = switches
        self._printer = printer
        self._can_ask = can_ask
        self._runner = asyncio.Runner()
        # A write blocks while a pager waits, and on the event loop that would cost the lease.
        self._writer = Threads("output", 1)
        self._signals: list[int] = []
        self._new_signals: asyncio.Queue[int] = asyncio.Queue()
        self._runner.get_loop().call_soon(_forgo_titles)

    def attach(self, paths: Sequence[str]) -> None:
        """Read these for the next question, and store nothing yet. Raises `Refused`."""
        uploads = [LocalUpload(path) for path in paths]
        self.files = self._runner.run(read_uploads(uploads, self._conversation, self._switches))

    def ask(self, text: str) -> None:
        """Print one run. Ctrl-C and fatal signals are raised only once it is stored."""
        self._run(partial(self._send, text))

    def compact(self) -> None:
        """Summarise the older turns now, and print the summary."""
        self._run(self._compact)

    def resume_waiting(self) -> None:
        """Ask about the calls that waited before this program began, and print their run."""
        if self._conversation._state.adding or not (pause := PausedRun.find(self._conversation)):
            return
        if self._can_ask:
            self._print(pause.waiting_events())
            self._run(partial(self._ask_for_decisions, pause))
        else:
            self._printer.note("[needs approval] A new message denies the calls that wait.")

    def close(self) -> None:
        with signals.put_off(), self._runner:
            runtime.mcp.close()

    def _run(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._signals, self._new_signals = [], asyncio.Queue()
        self._runner.get_loop()  # made now, so that no signal handler has to
        try:
            with signals.handling([signal.SIGINT, *signals.FATAL], self._catch):
                self._runner.run(work())
        except Refused as error:
            self._fail(str(error))
        except DATABASE_ERRORS as error:
            self._fail(not_stored(error))
        finally:
            if fatal := set(self._signals) - {signal.SIGINT}:
                signals.terminate(fatal.pop())
        if self._signals:
            raise KeyboardInterrupt

    def _catch(self, number: int) -> None:
        self._signals.append(number)
        self._runner.get_loop().call_soon_threadsafe(self._new_signals.put_nowait, number)

    async def _send(self, text: str) -> None:
        is_new = self._conversation._state.adding
        switches = replace(self._switches, files=self._switches.files + self.files)
        live = await start.send(self._conversation, text, switches)
        self.files = ()
        await self._ask_for_decisions(await self._print_to_the_end(live, is_new))

    async def _compact(self) -> None:
        await self._print_to_the_end(await start.compact(self._conversation, self._switches))

    async def _ask_for_decisions(self, pause: PausedRun | None) -> None:
        """Have each waiting call decided until the run ends. A fatal signal leaves it waiting."""
        try:
            while pause:
                if (call := await runtime.read(pause.next_call)) is None:
                    pause = await self._follow_elsewhere(pause)
                elif live := await self._decide(call):
                    pause = await self._print_to_the_end(live)
        except StopFollowing:
            self.has_failed = True
            if set(self._signals) == {signal.SIGINT}:
                await control.stop(self._conversation)
                self._printer.event(Stopped())

    async def _decide(self, call: ToolCall) -> LiveRun | None:
        if not (verdict := await self._unless_signalled(partial(self._verdict, call))):
            who = await runtime.read(PausedRun.who_decided, call)
            self._printer.note(f"[decided elsewhere] {call.name}{who}")
            return None
        try:
            return await approval.decide(self._conversation, verdict, self._switches.raw)
        except (approval.AlreadyDecided, approval.NotApprover, TooLong) as error:
            self._printer.note(f"[not taken] {error}")
            return None

    async def _verdict(self, call: ToolCall) -> approval.Verdict | None:
        """None if the call is decided elsewhere first."""
        if call.approver and not (self._can_ask and await runtime.read(asker_may_decide, call)):
            await self._wait_for_approver(call)
            return None
        if not self._can_ask:
            return approval.Verdict(call.call_id, ToolCall.Decision.DENIED, None, NOBODY_TO_ASK)
        from chat.terminal.question import ask_about

        self._printer.end()
        question = ask_about(call.name, call.arguments, bool(call.approver))
        answer = await _first(question, PausedRun.decided(call))
        if not isinstance(answer, TypedChoice):
            return None
        if answer.choice in DECISIONS:
            owner = await runtime.read(lambda: self._conversation.owner)
            return approval.Verdict(call.call_id, DECISIONS[answer.choice], owner, answer.reason)
        if answer.choice is Choice.STOP:
            self._signals.append(signal.SIGINT)  # at a prompt, Ctrl-C is only a key
        else:
            self._printer.note("[still waiting] Decide in the page, or with --conversation.")
        raise StopFollowing

    async def _wait_for_approver(self, call: ToolCall) -> None:
        """A script must not hang, so it leaves the call waiting."""
        needs = f"{call.name} waits for someone with the permission {call.approver}."
        if not self._can_ask:
            self._printer.note(f"[still waiting] {needs}")
            raise StopFollowing
        self._printer.note(f"[waiting] {needs} Ctrl-C stops the run.")
        await PausedRun.decided(call)

    async def _follow_elsewhere(self, pause: PausedRun) -> PausedRun | None:
        """The last decision was another process's, so the run is too. Print what it stores."""
        await self._unless_signalled(pause.until_not_running)
        events, next_pause = await runtime.read(pause.events_since)
        await self._writer.run(partial(self._print, events))
        self.has_failed |= any(isinstance(event, Failure | Stopped) for event in events)
        return next_pause

    async def _unless_signalled(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async def leave() -> T:
            await self._new_signals.get()
            raise StopFollowing

        if self._signals:
            raise StopFollowing
        return await _first(work(), leave())

    async def _print_to_the_end(self, live: LiveRun, is_new: bool = False) -> PausedRun | None:
        shown = asyncio.create_task(self._show(live, is_new))
        listener = asyncio.create_task(_end_on_signal(self._new_signals, live, shown))
        await asyncio.wait([shown, listener], return_when=asyncio.FIRST_COMPLETED)
        listener.cancel()
        live.end_early(STOPPED)  # if it is still going, its output has failed
        await live.wait()
        if shown.done():
            shown.result()
        if live.run.state == Run.State.WAITING:
            return PausedRun.after(live)
        self.has_failed |= live.run.state not in (Run.State.DONE, Run.State.INCOMPLETE)
        return None

    async def _show(self, live: LiveRun, is_new: bool) -> None:
        if is_new:  # only now is there something to continue
            names = str(self._conversation.pk), self._conversation.agent_name
            await self._writer.run(partial(self._printer.begin, *names))
        branch = live.tree_now().path(live.progress.stored.replies[-1].pk)
        self._printer.recall(call.value() for call in document_calls(branch))
        told_ms = 0
        async for events in live.progress.follow(QUIET_SECONDS):
            if events:
                told_ms = 0
                await self._writer.run(partial(self._print, events))
            elif (silent_ms := live.progress.silent_ms) and silent_ms >= 2 * told_ms:
                told_ms = silent_ms
                await self._writer.run(partial(self._printer.silence, silent_ms // 1000))
        if live.progress.trouble:
            self._fail(live.progress.trouble)

    def _print(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Done | Failure) and event.usage:
                self.usage += event.usage
            self._printer.event(event)

    def _fail(self, message: str) -> None:
        self.has_failed = True
        self._printer.event(Failure(message))


def _forgo_titles() -> None:
    runtime.worker().outlasts_runs = False


async def _end_on_signal(
    caught: asyncio.Queue[int], live: LiveRun, shown: asyncio.Task[None]
) -> None:
    """End the run at any signal. After a fatal one, give up on output that nobody reads."""
    while await caught.get() == signal.SIGINT:
        live.end_early(STOPPED)
    live.end_early(INTERRUPTED)
    await live.wait()
    await asyncio.wait([shown], timeout=FLUSH_SECONDS)


async def _first(*rivals: Coroutine[Any, Any, T]) -> T:
    """The outcome of the one that ends first, once the others have tidied up."""
    tasks = [asyncio.create_task(rival) for rival in rivals]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(task for task in tasks if task in done).result()
