"""What the tests of compaction share."""

import pytest

from chat.agent.events import Compacted, Done
from chat.agent.messages import UserMessage
from chat.evaluation.verify import verify
from tests.context import library
from tests.context.small_model import SmallModel
from tests.runs.harness import replayed
from tests.support.provider import Call
from tests.support.runs import ask, in_database


@pytest.fixture
def small(runs, provider, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "8000")
    monkeypatch.setenv("AGENT_TOOLS", library.__name__)
    library.opened.clear()
    yield SmallModel(provider)
    assert provider.refusals == []


def read(name, characters):
    return Call("read_page", {"name": str(name), "characters": characters})


def in_turn(*replies):
    """An `answer` that gives these replies, and then a short one."""
    waiting = iter(replies)
    return lambda body: next(waiting, ["Fine."])


def compactions(events):
    return [event for event in events if isinstance(event, Compacted)]


async def answered(conversation, text, **switches):
    events = await ask(conversation, text, **switches)
    assert isinstance(events[-1], Done), events[-1]
    return events


async def talk(conversation, turns, characters=400, **switches):
    events = []
    for turn in range(turns):
        events += await answered(conversation, f"FACT-{turn} {'问' * characters}", **switches)
    return events


async def assert_replays(conversation, events):
    assert (await in_database(verify, conversation)).problems() == []
    again = await replayed(conversation)
    assert [event for event in again if not isinstance(event, UserMessage)] == events
