"""The command's sources, its pace and its raw lines."""

import json
import zlib
from datetime import timedelta

import pytest
from django.utils import timezone

from chat.agent.events import Done, Retrying, TextDelta, ToolResult
from chat.evaluation import replay
from chat.models import Conversation, Message, ModelCall, Recording, ToolCall
from chat.providers import retries
from chat.providers.tape import pack, unpack
from tests.replay.steps import export, run_replay
from tests.runs.harness import all_rows
from tests.support.provider import Call, Reply, Response
from tests.support.runs import ask, in_database
from tests.support.site import command

pytestmark = pytest.mark.usefixtures("runs")


@pytest.fixture
async def events(provider, conversation, monkeypatch):
    """Those of a live run with a retry, a tool call and its raw lines."""
    monkeypatch.setenv("AGENT_RETRIES", "1")
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.002)
    busy = Response(503, {"error": {"message": "Busy"}})
    provider.script(busy, Reply(Call("get_weather", {"address": "杭州"})), Reply("多云"))
    return await ask(conversation, "Weather?", raw=True)


async def test_raw_lines_come_as_they_did_live(events, conversation):
    script = await in_database(replay.load, conversation)
    assert [item async for item in replay.play(script, raw=True)][1:] == events
    assert "[RAW] data: [DONE]\n[done]" in (await run_replay(conversation, "--raw")).out


@pytest.mark.parametrize("speed", [None, 1, 4])
async def test_the_pace_counts_responses_retries_and_tools(
    events, conversation, monkeypatch, speed
):
    def set_times():
        for recording in Recording.objects.all():
            tape = b"".join(pack(2000, piece) for _, piece in unpack(recording.tape()))
            Recording.objects.filter(pk=recording.pk).update(response=zlib.compress(tape))
        ModelCall.objects.filter(status=503).update(retry_in_ms=8000)
        ToolCall.objects.update(started_at=timezone.now() - timedelta(days=1), duration_ms=20_000)

    now = [0.0]

    async def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(replay, "sleep", sleep)
    monkeypatch.setattr(replay, "monotonic", lambda: now[0])
    await in_database(set_times)
    script = await in_database(replay.load, conversation)
    kinds = Retrying | Done | ToolResult | TextDelta
    times = [now[0] async for item in replay.play(script, speed=speed) if isinstance(item, kinds)]
    assert times == [seconds / speed if speed else 0 for seconds in (2, 12, 32, 34, 34)]
    await run_replay(conversation, *(["--speed", str(speed)] if speed else []))
    assert now[0] == 2 * times[-1]


async def test_a_file_plays_like_its_conversations_and_nothing_changes(
    events, conversation, provider, weather, owner, tmp_path
):
    other = await in_database(lambda: Conversation.objects.create(owner=owner))
    provider.script(Reply("Hello"))
    await ask(other, "Hi")
    path = await export(tmp_path / "chats.json", conversation, other)
    before = await in_database(all_rows), len(provider.bodies), len(weather.requests)
    stored = [(await run_replay(each, "--verify", "--raw")).out for each in (conversation, other)]
    assert (await run_replay(path, "--verify", "--raw")).out == "".join(stored)
    assert (await in_database(all_rows), len(provider.bodies), len(weather.requests)) == before


async def test_a_pruned_call_says_so_and_prints_the_stored_text(events, conversation):
    await in_database(lambda: Recording.objects.all().delete())
    printed = await run_replay(conversation)
    assert "was pruned. This is the stored text.\n多云\n" in printed.out
    printed = await run_replay(conversation, "--json")
    assert "was pruned" in printed.errors
    assert {"type": "text_delta", "text": "多云"} in map(json.loads, printed.out.splitlines())


async def test_a_difference_exits_with_1_and_stays_text(events, conversation):
    await in_database(lambda: Message.objects.filter(content="多云").update(content="\x9b2J"))
    result = command("replay", conversation.pk, "--verify", "--json")
    assert result.returncode == 1
    assert '  recorded: "多云"\n  stored:   "\\x9b2J"\n' in result.stderr
    assert json.loads(result.stdout.splitlines()[-1])["type"] == "done"


async def test_a_tape_that_is_cut_is_named(events, conversation):
    await in_database(lambda: Recording.objects.update(response=zlib.compress(b"abc")))
    assert "is damaged" in (await run_replay(conversation)).refusal


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("abc --model m", "Add --rerun"),
        ("abc --system=", "Add --rerun"),
        ("abc --live-tools", "--live-tools is for"),
        ("abc --rerun --verify", "--verify is for recordings"),
        ("abc --rerun --raw", "cannot go with --rerun"),
        ("abc --rerun --speed 1", "cannot go with --rerun"),
        ("abc --rerun", "No conversation"),
        ("a.json --rerun", "import_chats"),
        *((f"abc --speed={text}", "above 0") for text in ("0", "-1", "nan", "inf", "fast", "")),
        ("missing.json", "missing.json"),
    ],
)
async def test_what_makes_no_sense_gets_one_line(flags, problem):
    printed = await run_replay(*flags.split())
    assert problem in printed.refusal
    assert (printed.out, "\n" in printed.refusal) == ("", False)


async def test_a_bad_file_gets_one_line(events, conversation, tmp_path):
    path = await export(tmp_path / "chat.json", conversation)
    whole = path.read_bytes()
    newer = whole.replace(b'"version": ', b'"version": 9', 1)
    empty = (await export(path)).read_bytes()
    for data in (whole[: len(whole) // 2], newer, empty, b""):
        path.write_bytes(data)
        printed = await run_replay(path)
        assert (printed.out, len(printed.refusal.splitlines())) == ("", 1)
