"""An exported file is replayed with no database, just as its import would be."""

import io

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.agent.events import ToolResult
from chat.models import Recording
from chat.runs import start
from tests.replay.steps import export, run_replay
from tests.runs.harness import errand, errands  # noqa: F401
from tests.support.provider import Call, Gate, Reply
from tests.support.runs import ask, in_database, until
from tests.transfer.files import imported

pytestmark = pytest.mark.usefixtures("runs")


async def test_replaying_a_file_asks_nothing_of_the_database(provider, conversation, tmp_path):
    provider.script(Reply(Call("get_weather", {"address": "杭州"})), Reply("多云"))
    await ask(conversation, "Weather?")
    path = await export(tmp_path / "chat.json", conversation)

    def statements():
        with CaptureQueriesContext(connection) as captured:
            call_command("replay", str(path), "--verify", stdout=(out := io.StringIO()))
        assert str(conversation.pk) in out.getvalue()
        assert "[verify] Passed" in out.getvalue()
        return list(captured)

    assert await in_database(statements) == []


@pytest.mark.parametrize("moment", ["in the answer", "in a tool", "before an approval"])
@pytest.mark.usefixtures("errands")
async def test_a_run_that_was_live_is_interrupted(
    moment, provider, conversation, monkeypatch, tmp_path
):
    if moment == "in the answer":
        provider.script(Reply("Half", Gate()))
        await start.send(conversation, "Go")
        await until(lambda: any(b"Half" in each.tape() for each in Recording.objects.all()))
    elif moment == "in a tool":
        provider.script(Reply(errand("fly", "quick"), errand("fly", "slow", 60)))
        live = await start.send(conversation, "Go")
        await until(lambda: any(isinstance(event, ToolResult) for event in live.progress.events))
    else:
        monkeypatch.setenv("AGENT_TOOLS", "tests.support.refunds")
        provider.script(Reply(Call("refund", {"order": "A-1"})))
        await ask(conversation, "Go")
    path = await export(tmp_path / "chat.json", conversation)
    [copy] = await in_database(imported, path)

    from_file, stored = await run_replay(path, "--json"), await run_replay(copy, "--json")
    assert from_file.out == stored.out.replace(str(copy.pk), str(conversation.pk))
    assert "Interrupted" in from_file.out
    assert "[verify] Passed" in (await run_replay(path, "--verify")).out
