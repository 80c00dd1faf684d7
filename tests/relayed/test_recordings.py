"""What the recording of a relayed call is good for: answers, files, replays and cases."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from chat.models import Conversation, LedgerEntry, ModelCall, Recording, RequestPart
from chat.runs import control
from chat.runs.relay.replay import NoRecording, replayed
from chat.runtime import runtime
from tests.relayed.caller import TOOLS, asked, assistant, call, reply_in, result, stored, user
from tests.replay.steps import export, run_replay
from tests.support.provider import Call, Reply, Think
from tests.support.runs import in_database
from tests.transfer.files import imported

pytestmark = pytest.mark.usefixtures("runs")


@pytest.fixture
async def history(provider, token):
    """Of a loop whose provider gives each call the same id."""
    history = [{"role": "system", "content": "Theirs."}, user("Go")]
    for n in (1, 2):
        provider.script(Reply(Think("Hm."), Call("look", {"n": n}, id="same")))
        history += [reply := await call(token, history), result(reply, f"seen {n}")]
    provider.script(Reply("Done."))
    return [*history, await call(token, history)]


def replay(user, messages, **options):
    return runtime.read(lambda: reply_in(replayed(user.pk, asked(messages, **options)).events))


async def test_an_equal_request_gets_the_latest_recording(provider, owner, token, history):
    respelled = [dict(reversed(each.items())) for each in history]
    for end in (2, 4, 6):
        assert await replay(owner, respelled[:end], stream=True) == history[end]
    assert await in_database(ModelCall.objects.count) == len(provider.bodies) == 3
    assert await in_database(LedgerEntry.objects.count) == 3
    provider.script(Reply("Later."))
    await call(token, history[:2])
    assert await replay(owner, history[:2]) == assistant("Later.")


async def test_calls_on_other_branches_leave_a_providers_id_as_it_is(provider, owner, token):
    """A program whose requests all begin with the same examples has a branch for each."""
    provider.respond = lambda body: Reply(Think("Hm."), Call("look", {"n": 1}, id="same"))
    for question in "ab":
        history = [user("Example"), assistant("So."), user(question)]
        reply = await call(token, history)
        assert reply["tool_calls"][0]["id"] == "same"
        assert await replay(owner, history) == reply
    await call(token, [*history, reply, result(reply, "seen b")])
    assert len(await stored()) == 1
    printed = await run_replay(await in_database(Conversation.objects.get))
    assert "seen b" in printed.out + printed.errors


async def test_a_miss_says_where_the_nearest_differs(owner, stranger, history):
    with pytest.raises(NoRecording, match=r"(?s)at messages\[3\]\.content.*seen 1.*other"):
        await replay(owner, [*history[:3], result(history[2], "other")])
    with pytest.raises(NoRecording, match=r"at messages\[0\]\.content"):
        await replay(owner, [{"role": "system", "content": "New."}, user("Go")])
    with pytest.raises(NoRecording, match="at temperature"):
        await replay(owner, history[:4], temperature=0)
    with pytest.raises(NoRecording, match="No finished call of yours"):
        await replay(stranger, history[:2])


async def test_an_import_verifies_and_answers(owner, history, tmp_path):
    conversation = await in_database(Conversation.objects.get)
    path = await export(tmp_path / "chat.json", conversation)
    assert not (await run_replay(path, "--verify")).refusal
    await control.delete(conversation)
    [copy] = await in_database(imported, path)
    assert (copy.kind, copy.token_name) == ("relay", conversation.token_name)
    assert len((await stored())[0]) == 4
    assert await replay(owner, history[:4]) == history[4]


async def test_the_command_plays_each_step(history):
    printed = await run_replay(await in_database(Conversation.objects.get))
    text = printed.out + printed.errors
    assert not printed.refusal
    assert text.index("seen 1") < text.index("seen 2")
    assert "Done." in text
    assert "steps" not in text


async def test_pruning_keeps_the_callers_body_of_later_calls(owner, history):
    def prune(count):
        old = [call.pk for call in ModelCall.objects.all()[:count]]
        ModelCall.objects.filter(pk__in=old).update(started_at=timezone.now() - timedelta(9))
        Recording.objects.prune(timezone.now() - timedelta(1))

    await in_database(prune, 2)
    with pytest.raises(NoRecording, match=r"at messages\[2\]"):
        await replay(owner, history[:2])
    assert await replay(owner, history[:6]) == history[6]
    await in_database(prune, 3)
    assert not await in_database(RequestPart.objects.exists)


async def test_a_case_has_the_callers_prompt_and_tools(provider, history, tmp_path):
    await export(tmp_path / "chat.json", await in_database(Conversation.objects.get))
    (tmp_path / "bare.toml").write_text('name = "bare"\ntitle = "Bare"\ninstructions = ""\n')
    suite = tmp_path / "suite.toml"
    suite.write_text('agent = "bare.toml"\nconversations = ["chat.json"]\n')
    steps = (Reply(Think("Hm."), Call("look", {"n": n})) for n in (1, 2))
    provider.script(*steps, Reply("Done."))
    await runtime.bulk_threads.run(lambda: call_command("eval", str(suite), stdout=io.StringIO()))
    sent = provider.requests[-1]
    assert [sent["messages"][n]["content"] for n in (0, 3, 5)] == ["Theirs.", "seen 1", "seen 2"]
    assert [tool["function"]["name"] for tool in sent["tools"]] == [TOOLS[0]["function"]["name"]]
