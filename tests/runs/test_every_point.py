"""A run of three steps is interrupted at every point, and the conversation goes on each time."""

import asyncio
import json
import random
import threading
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from chat.agent.events import Done, Failure, ReasoningDelta, Stopped, TextDelta, ToolResult
from chat.agent.messages import UserMessage
from chat.models import Conversation, JournalEntry, Message, ModelCall, Run, ToolCall
from chat.runs import control, start
from chat.runs.progress import Progress
from chat.runs.settle import INTERRUPTED, recover
from tests.runs.harness import Writes, errand, lapse, replayed, wrapping_queries
from tests.support import provider as scripted
from tests.support.provider import Cut, Drop, Gate, Reply, Think
from tests.support.runs import ask, branch, finished, in_database

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("runs", "quick_ticks")]

SEED = 5
QUESTION = "去办三件事"
THINKING = start.Switches(thinking=True)
# Journal batches come by the clock. Counted apart, they do not shift the other writes' numbers.
KINDS = ["event", "before write", "after write", "before batch", "after batch"]
MOST_BATCHES = 3


@pytest.fixture(autouse=True)
def no_renewals(monkeypatch):
    """On a slow machine one would be among the writes, and shift their numbers."""
    monkeypatch.setattr("chat.runs.held.RENEW_SECONDS", 600)


class Crashed(BaseException):
    """What a query meets once its process is dead."""


class Trial:
    """One conversation, whose run is interrupted at one point."""

    def __init__(self, owner, provider, errands, point):
        self.provider, self.errands, self.point = provider, errands, point
        self.random = random.Random(f"{SEED} {point}")
        self.conversation = Conversation(owner=owner)
        self.names = [f"{letter}{self.conversation.pk.hex[:8]}" for letter in "abc"]
        self.events = []
        self.is_reached = self.is_dead = False
        self._seen = Counter()
        # A reply that is read between two ticks makes no batch. So the nth waits for the nth batch.
        is_at_a_batch = point[0] in ("before batch", "after batch")
        self._gates = [Gate() for _ in range(MOST_BATCHES * is_at_a_batch)]
        self._loop = asyncio.get_running_loop()

    def replies(self):
        a, b, c = self.names
        first, second = (self.random.choice([0, 0, 0.01]) for _ in range(2))
        parallel = errand("walk", a, first), errand("fly", b, second)
        gates = [self._gates[step : step + 1] for step in range(3)]
        return [
            Reply(Think("先想"), "好的", *parallel, *gates[0], pace=0.001),
            Reply(Think("再想"), errand(self.random.choice(["walk", "fly"]), c), *gates[1]),
            Reply(Think("够了"), "都", *gates[2], "办完了"),
        ]

    async def run(self, interrupt):
        """`interrupt` is called on the event loop, while the run stands at the point."""
        self._interrupt = interrupt
        await in_database(self.conversation.save)
        self.play(self.replies())
        self.bystanders = asyncio.all_tasks()
        self.interruption = None
        writes = Writes(lambda sql: self._write("before", sql), lambda s: self._write("after", s))
        publish = Progress.publish

        def publish_and_pass(progress, event):
            publish(progress, event)
            if not self.is_dead:
                self.events.append(event)
                if self._is_at("event"):
                    interrupt(self)

        async with wrapping_queries(self._unless_dead), wrapping_queries(writes):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Progress, "publish", publish_and_pass)
                await asyncio.wait([asyncio.create_task(self._ask())])
                if self.interruption:
                    await self.interruption

    def play(self, replies):
        """A request of a dead run can arrive late, and must not use up a later one's reply."""
        self.provider.respond = lambda body: (
            replies[min(json.dumps(body).count("did "), 3) * 2 // 3]
            if self.names[0] in json.dumps(body)
            else Reply("Too late")
        )

    async def _ask(self):
        with suppress(Crashed):
            await finished(await start.send(self.conversation, self.question, THINKING))

    @property
    def question(self):
        return f"{QUESTION} {self.names[0]}"

    def _is_at(self, kind):
        self._seen[kind] += 1
        is_at = (kind, self._seen[kind]) == self.point
        self.is_reached |= is_at
        return is_at

    def _write(self, when, sql):
        is_batch = JournalEntry._meta.db_table in sql
        if self._is_at(f"{when} {'batch' if is_batch else 'write'}"):
            done = threading.Event()
            self._loop.call_soon_threadsafe(self._interrupt, self)
            # One more turn of the loop lets a task that the interruption made take its first step.
            self._loop.call_soon_threadsafe(self._loop.call_soon, done.set)
            assert done.wait(30)
            if self.is_dead:
                raise Crashed
        for gate in self._gates[: self._seen["after batch"]]:
            gate.open()

    def _unless_dead(self, execute, *query):
        if self.is_dead:
            raise Crashed
        return execute(*query)

    async def check_and_go_on(self):
        messages = await branch(self.conversation)
        assert (messages[0].role, messages[0].content) == ("user", self.question)
        assert await in_database(loose_ends) == []
        calls = {call.call_id: call for message in messages for call in message.tool_calls.all()}
        for event in self.events:
            if isinstance(event, ToolResult):
                assert calls[event.id].result == event.content == f"did {event.id}"

        self.provider.respond = lambda body: Reply(Think("嗯"), "Fine")
        earlier = len(self.provider.requests)
        if messages[-1].notice and self.random.random() < 0.5:
            await finished(await start.resume(self.conversation, messages[-1].pk, THINKING))
        else:
            await ask(self.conversation, "go on", thinking=True)
        assert self.provider.refusals == self.provider.dropped == []
        after = await branch(self.conversation)
        assert after[: len(messages)] == messages
        assert (after[-1].content, after[-1].state) == ("Fine", "complete")

        # The interrupted run's request, which holds less, may be noted after the new one.
        bodies = (json.dumps(body, ensure_ascii=False) for body in self.provider.requests[earlier:])
        sent = max((body for body in bodies if self.question in body), key=len)
        for name in self.names:
            state = calls[name].state if name in calls else "not_run"
            allowed = {"done": [1], "not_run": [0], "stopped": [0, 1], "unknown": [0, 1]}
            assert self.errands.started.count(name) in allowed[state]
            assert name not in calls or calls[name].result in sent
        return calls

    async def replay(self):
        question, *events = await replayed(self.conversation)
        assert question == UserMessage(self.question)
        return events

    async def check_stored_text(self, events):
        replies = (await branch(self.conversation))[1:]
        for kind, field in (TextDelta, "content"), (ReasoningDelta, "reasoning_content"):
            streamed = "".join(event.text for event in events if isinstance(event, kind))
            assert "".join(getattr(reply, field) for reply in replies) == streamed


def loose_ends():
    return [
        *Run.objects.live(),
        *Message.objects.filter(state="streaming"),
        *ModelCall.objects.filter(state="open"),
        *ToolCall.objects.filter(state__in=["pending", "running"]),
        *JournalEntry.objects.all(),
    ]


def press_stop(trial):
    trial.interruption = asyncio.create_task(control.stop(trial.conversation))


def crash(trial):
    trial.is_dead = True
    tasks = asyncio.all_tasks() - trial.bystanders
    tasks |= {task for task in trial.bystanders if "_tick" in task.get_coro().__name__}
    for task in tasks:
        task.cancel()
    trial.interruption = asyncio.gather(*tasks, return_exceptions=True)


async def at_every_point(owner, provider, errands, interrupt, check):
    reached = Counter()
    for kind in KINDS:
        for number in range(1, MOST_BATCHES + 1) if "batch" in kind else count(1):
            trial = Trial(owner, provider, errands, (kind, number))
            try:
                await trial.run(interrupt)
                if not trial.is_reached:
                    break
                await check(trial)
            except AssertionError as error:
                error.add_note(f"Interrupted at {trial.point}, with seed {SEED}.")
                raise
            reached[kind] += 1
    assert reached["event"] >= 24
    assert reached["before write"] == reached["after write"] >= 12
    assert reached["before batch"] == reached["after batch"] == MOST_BATCHES


async def test_stop_at_every_point(owner, either_protocol, errands):
    states = set()

    async def check(trial):
        assert isinstance(trial.events[-1], Stopped) or trial.events[-1].reason == "END_TURN"
        assert await trial.replay() == trial.events
        await trial.check_stored_text(trial.events)
        calls = await trial.check_and_go_on()
        for name in set(trial.names) & set(errands.returned):
            assert calls[name].result == f"did {name}"
        states.update(call.state for call in calls.values())

    await at_every_point(owner, either_protocol, errands, press_stop, check)
    assert states == {"done", "not_run", "stopped", "unknown"}


async def test_crash_at_every_point(owner, either_protocol, errands):
    states = set()

    async def check(trial):
        if trial.point == ("before write", 1):  # the sender never heard that it was taken
            assert await branch(trial.conversation) == []
            return
        await in_database(lapse)
        await in_database(recover, Run.objects.all())
        events = await trial.replay()
        if events[-1] == Failure(INTERRUPTED.notice):
            events.pop()
        else:
            assert events[-1].reason == "END_TURN"
        # The rows may lack the last words, or hold an ending that nobody was told of any more.
        assert events[: len(trial.events)] == trial.events[: len(events)]
        lost = trial.events[len(events) :]
        assert not [event for event in lost if isinstance(event, Done | ToolResult)]
        await trial.check_stored_text(events)
        states.update(call.state for call in (await trial.check_and_go_on()).values())

    await at_every_point(owner, either_protocol, errands, crash, check)
    assert states == {"done", "not_run", "unknown"}


async def test_provider_failure_after_every_frame(owner, either_protocol, errands, monkeypatch):
    play, failures = scripted.play, 0

    def play_until_the_fault(exchange, frames, pace):
        if fault := getattr(frames.reply, "fault", None):
            number, ending = fault
            frames = [*list(frames)[:number], ending]
        play(exchange, frames, pace)

    monkeypatch.setattr(scripted, "play", play_until_the_fault)
    for step in range(3):
        for number in count(-1):
            trial = Trial(owner, either_protocol, errands, (step, number))
            replies = trial.replies()
            replies[step].fault = number, trial.random.choice([Cut(), Drop()])
            if number < 0:
                replies[step] = scripted.Response(500, {"error": {"message": "Overloaded"}})
            trial.replies = lambda replies=replies: replies
            await trial.run(interrupt=None)
            assert await trial.replay() == trial.events
            await trial.check_stored_text(trial.events)
            await trial.check_and_go_on()
            if not isinstance(trial.events[-1], Failure):
                break  # the fault came after the reply's finish
            failures += 1
    assert failures >= 25
