"""Titles that the model writes after the first answer."""

import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from chat.agent.title import read_title
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.verify import verify
from chat.models import Conversation, ModelCall, Run
from chat.runs import control, titles
from chat.runs.window import calibration_of
from chat.runtime import runtime
from tests.support.replies import Gate, Reply
from tests.support.runs import ask, branch, in_database, until
from tests.support.server import Response
from tests.support.site import command

TITLE_CALLS = ModelCall.objects.filter(purpose="title")


@pytest.fixture(autouse=True)
def titles_on(monkeypatch):
    monkeypatch.setenv("AGENT_TITLES", "")


async def titles_ended():
    asking = runtime.worker().part(titles.Titles).asking
    await until(lambda: not asking)


async def title():
    await titles_ended()
    return await in_database(lambda: Conversation.objects.get().title)


async def held_title(conversation, provider):
    provider.script(Reply("Dear."), Reply(gate := Gate(), '<think>hm</think>"Tea prices"'))
    await ask(conversation, "What does tea cost?")
    assert await asyncio.to_thread(gate.reached.wait, 30)
    return gate


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('hm</think>\n\n"Tea prices."', "Tea prices"),
        ("**Title:** Tea prices\nI hope that helps", "Tea prices"),
        ("标题：《杭州天气》。", "杭州天气"),
        ('"Tea" or "cha"', '"Tea" or "cha"'),
        ("What's new in C#", "What's new in C#"),
        ("Title: **Tea** and *cha* in [Django](https://d.test)", "Tea and cha in Django"),
        ("**Title: Using `git rebase`**", "Using git rebase"),
        ("用`**kwargs`传**“参数”**", "用**kwargs传“参数”"),
        ("__init__ with *args, **kwargs or a*b*c", "__init__ with *args, **kwargs or a*b*c"),
        ("<think>never ends", ""),
    ],
)
def test_only_the_title_is_read(reply, expected):
    assert read_title(reply) == expected


async def test_the_title_comes_once_and_holds_nothing_up(runs, conversation, provider):
    gate = await held_title(conversation, provider)
    provider.script(Reply("Also dear."), Reply("Yes."))
    await ask(conversation, "And coffee?")
    gate.open()
    assert await title() == "Tea prices"
    await ask(conversation, "Really?")
    await title()

    assert len(provider.requests) == 4
    assert "tools" not in provider.requests[1]
    assert provider.requests[1]["thinking"] == {"type": "disabled"}


async def test_a_rename_meanwhile_stays(runs, conversation, provider):
    gate = await held_title(conversation, provider)
    await in_database(Conversation.objects.update, title="Mine", is_renamed=True)
    gate.open()
    assert await title() == "Mine"


async def test_a_conversation_may_be_deleted_meanwhile(runs, conversation, provider, caplog):
    gate = await held_title(conversation, provider)
    await control.delete(conversation)
    gate.open()
    await titles_ended()
    assert not await in_database(ModelCall.objects.exists)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize("reply", [Response(500), Reply(" "), Reply("Well", finish="length")])
async def test_a_failure_keeps_the_first_words(runs, conversation, provider, reply):
    provider.script(Reply("Dear."), reply)
    await ask(conversation, "What does tea cost?")
    await until(TITLE_CALLS.exists)
    assert await title() == "What does tea cost?"
    assert not await in_database(titles.is_coming, conversation)


async def test_on_the_local_model_a_title_gives_way(runs, conversation, provider, monkeypatch):
    monkeypatch.setattr(titles, "is_local", lambda provider: True)
    await held_title(conversation, provider)
    provider.script(Reply("Also dear."), Reply("Drinks"))
    await ask(conversation, "And coffee?")
    await until(lambda: TITLE_CALLS.count() == 2)
    assert await title() == "Drinks"
    assert await in_database(lambda: TITLE_CALLS.first().state) == "stopped"


async def test_the_call_is_on_record_and_disturbs_nothing(
    runs, conversation, provider, client, owner, tmp_path
):
    provider.script(Reply("Dear.", usage=(300, 5, 0)), Reply("Tea prices", usage=(70, 3, 0)))
    await ask(conversation, "What does tea cost?" + " Tell me." * 500)
    call = await until(TITLE_CALLS.first)
    path = await branch(conversation)

    def check():
        assert (call.state, call.input_tokens) == ("finished", 70)
        assert b"".join(call.recording.request_parts()) == provider.bodies[1]
        assert len(provider.bodies[1]) < 1500
        assert calibration_of(path).reported == path[-1].usage.input == 300
        assert verify(conversation).problems() == []
        assert [len(step.attempts) for step in Snapshot.of(conversation).steps()] == [1]
        client.force_login(owner)
        for page in (f"inspect/call/{call.pk}", f"inspect/run/{call.run_id}"):
            assert client.get(conversation.get_absolute_url() + page).status_code == 200
        assert command("export_chats", "-o", tmp_path / "a.json").returncode == 0
        Conversation.objects.all().delete()
        id = command("import_chats", tmp_path / "a.json").stdout.strip()
        assert TITLE_CALLS.count() == 1
        replayed = command("replay", id, "--json").stdout
        assert "Dear." in replayed
        assert "Tea prices" not in replayed

    await in_database(check)


async def test_off_makes_no_call(runs, conversation, provider, monkeypatch):
    monkeypatch.setenv("AGENT_TITLES", "off")
    provider.script(Reply("Dear."))
    await ask(conversation, "Tea?")
    assert await title() == "Tea?"
    assert len(provider.requests) == 1


def test_the_terminal_does_not_wait_for_a_title(owner, provider):
    provider.script(Reply("Dear."), Reply(Gate()))
    result = command("chat", "-p", "Tea?")
    assert (result.returncode, len(provider.requests), TITLE_CALLS.count()) == (0, 1, 0)


def test_the_page_stops_asking_for_a_title_that_never_comes(client, conversation, owner):
    question = conversation.messages.create(role="user", content="Tea?")
    conversation.runs.create(
        question=question, state="done", thinking=False, max_steps=1, ended_at=timezone.now()
    )
    client.force_login(owner)
    url = f"{conversation.get_absolute_url()}title"
    assert "hx-get" in client.get(url).text
    Run.objects.update(ended_at=timezone.now() - timedelta(minutes=1))
    assert "hx-get" not in client.get(url).text
