"""`replay --verify` passes on whatever really happened, and on nothing else."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F, TextField, Value
from django.db.models.functions import Concat
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agentsite.testing import assert_replays
from chat.agent.events import TextDelta
from chat.calls.recording import Recordings
from chat.evaluation.verify import verify
from chat.models import Conversation, Message, ModelCall, Recording, RequestPart, Run, ToolCall
from chat.providers import body, retries
from chat.runs import control, start
from tests.providers.test_recordings import STREAMS
from tests.providers.test_recordings import Recording as Stream
from tests.replay.steps import export, run_replay
from tests.support.provider import Call, Drop, Gate, Reply, Response, Think
from tests.support.runs import ask, branch, finished, in_database, until
from tests.support.server import LoopbackServer
from tests.transfer.files import imported, saved

pytestmark = pytest.mark.usefixtures("runs")

WEATHER = Call("get_weather", {"address": "杭州"})
GOOD_STREAMS = {"openai": "deepseek-reasoning-text.sse", "anthropic": "anthropic-cache-read.sse"}


@pytest.fixture
async def answered(either_protocol, conversation):
    for answer in ("多云", "晴"):
        either_protocol.script(Reply(Think("Look."), WEATHER), Reply(Think("Say."), answer))
        await ask(conversation, "Weather?", thinking=True)
    return conversation


def recorded_bodies(conversation):
    """Today's code derives the same bytes, if the conversation verifies."""
    recordings = Recordings.of_conversation(conversation.pk)
    assert not verify(conversation).problems()
    return [b"".join(recordings.request(call)) for call in ModelCall.objects.all()]


def append(row, field):
    longer = Concat(F(field), Value(" edited"), output_field=TextField())
    type(row).objects.filter(pk=row.pk).update(**{field: longer})


async def test_the_rebuilt_request_is_what_the_server_received(answered, either_protocol):
    assert await in_database(recorded_bodies, answered) == either_protocol.bodies
    printed = await run_replay(answered, "--verify")
    assert not printed.refusal
    assert printed.out.endswith("the same messages in 4 model calls.\n")


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize(
    ("rows", "field"),
    [
        (lambda: Message.objects.filter(role="user"), "content"),
        (lambda: Message.objects.filter(role="assistant"), "content"),
        (lambda: Message.objects.filter(role="assistant"), "reasoning_content"),
        (ToolCall.objects.all, "arguments"),
        (ToolCall.objects.all, "result"),
    ],
    ids=["question", "answer", "reasoning", "arguments", "result"],
)
async def test_an_edit_is_caught_and_shown(answered, rows, field, end):
    await in_database(lambda: append(getattr(rows(), end)(), field))
    printed = await run_replay(answered, "--verify")
    assert printed.refusal == "A difference was found."
    heading, recorded, changed = printed.out.splitlines()[-3:]
    assert heading.startswith("[verify] The ")
    assert ("edited" in recorded, "edited" in changed) == (False, True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda: ToolCall.objects.last().delete(),
        lambda: append(ToolCall.objects.last(), "call_id"),
        lambda: append(ToolCall.objects.last(), "name"),
        lambda: Message.objects.filter(content="晴").update(state="stopped"),
        lambda: Message.objects.filter(content="晴").update(role="user"),
        lambda: Message.objects.filter(content="晴").update(parent=None),
        lambda: Message.objects.filter(role="user").update(parent=F("pk")),
    ],
)
async def test_an_edit_of_the_structure_is_caught(answered, edit):
    await in_database(edit)
    assert (await run_replay(answered, "--verify")).refusal == "A difference was found."


async def test_code_that_writes_other_bytes_is_a_difference(answered, monkeypatch):
    encode = body._encode
    monkeypatch.setattr(body, "_encode", lambda value: " " + encode(value))
    assert "differs in its bytes" in (await run_replay(answered, "--verify")).out


async def test_later_settings_are_no_difference(answered, either_protocol, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", "tests.runs.errands")
    await in_database(lambda: Conversation.objects.update(system_prompt="Be brief."))
    either_protocol.script(Reply("Yes."))
    await ask(answered, "Sure?", thinking=False)
    for name in ("AGENT_SYSTEM_PROMPT", "AGENT_MODEL", "AGENT_PROVIDER", "AGENT_TOOLS"):
        monkeypatch.setenv(name, "changed")
    assert not (await run_replay(answered, "--verify")).refusal


async def test_a_pruned_call_is_no_pass_and_hides_no_difference(answered):
    await in_database(lambda: Recording.objects.order_by("pk").first().delete())
    printed = await run_replay(answered, "--verify")
    assert printed.refusal == "It is not verifiable."
    assert "has no recording" in printed.out
    assert "Passed" not in printed.out
    await in_database(lambda: append(Message.objects.last(), "content"))
    assert (await run_replay(answered, "--verify")).refusal == "A difference was found."


async def test_what_no_call_wrote_is_no_pass(provider, conversation):
    assert "has no model call" in (await run_replay(conversation, "--verify")).out
    provider.script(Reply("Hi"))
    await ask(conversation, "Hi")
    forged = {"role": "assistant", "content": "Forged"}
    await in_database(lambda: conversation.messages.create(**forged, run=Run.objects.get()))
    printed = await run_replay(conversation, "--verify")
    assert printed.refusal == "It is not verifiable."
    assert "no recorded model call wrote assistant message" in printed.out


async def test_an_import_passes_once_it_is_continued(provider, owner, tmp_path):
    call = {"id": "c", "type": "function", "function": {"name": "theirs", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Tea?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Green"},
        {"role": "assistant", "content": "Green tea."},
    ]
    [conversation] = await in_database(imported, saved({"messages": messages}, tmp_path))
    assert "has no model call" in (await run_replay(conversation, "--verify")).out
    provider.script(Reply("Here."))
    await ask(conversation, "A cup, please.")
    printed = await run_replay(conversation, "--verify")
    assert not printed.refusal
    assert printed.out.count("[verify] Not checked, since no run wrote it: assistant message") == 2
    assert_replays(await export(tmp_path / "continued.json", conversation))
    await in_database(lambda: append(Message.objects.get(content="Green tea."), "content"))
    assert (await run_replay(conversation, "--verify")).refusal == "A difference was found."


async def test_a_result_that_was_never_sent_is_named(provider, conversation, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_STEPS", "1")
    provider.script(Reply(WEATHER))
    await ask(conversation, "Weather?")
    assert "[verify] Not checked" in (await run_replay(conversation, "--verify")).out


async def test_every_kind_of_ending_passes(either_protocol, conversation, monkeypatch, tmp_path):
    async def halfway():
        either_protocol.script(Reply("Half", Gate(), " never sent"))
        live = await start.send(conversation, "Go")
        await until(lambda: TextDelta("Half") in live.progress.events)

    monkeypatch.setenv("AGENT_RETRIES", "1")
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.002)
    either_protocol.script(Response(503), Reply("Cut", Drop()))
    await ask(conversation, "Fail")
    await halfway()
    assert "has not ended" in (await run_replay(conversation, "--verify")).out
    await control.stop(conversation)
    half = (await branch(conversation))[-1]
    either_protocol.script(Reply(" and the rest"), Reply("Anew"))
    await finished(await start.resume(conversation, half.pk))
    await finished(await start.retry(conversation, half.pk))
    await halfway()
    await until(lambda: b"Half" in Recording.objects.latest("pk").tape())
    past = timezone.now() - timedelta(minutes=1)
    await in_database(lambda: Run.objects.live().update(holder="gone", lease_expires_at=past))
    either_protocol.script(Reply("Back"))
    await ask(conversation, "Recover")

    stored = await run_replay(conversation, "--verify")
    assert stored.out.endswith("the same messages in 7 model calls.\n")
    assert "[failure] Interrupted" in stored.out
    assert await run_replay(await export(tmp_path / "a.json", conversation), "--verify") == stored


async def test_the_queries_do_not_grow_with_the_conversation(provider, conversation):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert not verify(conversation).problems()
        return len(captured)

    counts = []
    for turns in (1, 8):
        for _ in range(turns):
            provider.script(Reply(WEATHER), Reply("多云"))
            await ask(conversation, "Weather?")
        counts.append(await in_database(queries))
    assert counts[0] == counts[1]


async def test_a_missing_part_is_named(answered):
    await in_database(lambda: RequestPart.objects.latest("pk").delete())
    assert "is damaged" in (await run_replay(answered, "--verify")).refusal


class Streams(LoopbackServer):
    """Serves one stream and then another for ever. It accepts any vendor's dialect."""

    def __init__(self, first, later):
        super().__init__()
        self.first, self.later, self.bodies = first, later, []

    def answer(self, exchange):
        stream = self.later if self.bodies else self.first
        self.bodies.append(exchange.body)
        headers = {"content-type": "text/event-stream"}
        exchange.send(Response(stream.about["status"], stream.body, headers))


@pytest.mark.parametrize("path", sorted(STREAMS.glob("*.sse")), ids=lambda path: path.stem)
async def test_a_real_stream_verifies(path, conversation, monkeypatch, tmp_path):
    stream = Stream(path)
    protocol = stream.about["protocol"]
    with Streams(stream, Stream(STREAMS / GOOD_STREAMS[protocol])) as server:
        settings = {
            "DEEPSEEK_API_KEY": "",
            "AGENT_PROVIDER": "anthropic" if protocol == "anthropic" else stream.profile,
            "AGENT_BASE_URL": server.url,
            "AGENT_API_KEY": "a-key-for-the-test",
            "AGENT_MODEL": stream.about["model"] or "some-model",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        await ask(conversation, "杭州？", thinking=True)
        await ask(conversation, "And then?", thinking=True)
    assert len(server.bodies) >= 2
    assert await in_database(recorded_bodies, conversation) == server.bodies
    for target in (conversation, await export(tmp_path / "chat.json", conversation)):
        printed = await run_replay(target, "--verify")
        assert printed.out.endswith(f"in {len(server.bodies)} model calls.\n")
    await in_database(lambda: append(Message.objects.filter(role="assistant").first(), "content"))
    assert (await run_replay(conversation, "--verify")).refusal == "A difference was found."
