"""Asking a second model from the page, and choosing."""

import asyncio
import re
from uuid import uuid4

import pytest

from chat.evaluation.verify import verify
from chat.files.file import file_of
from chat.files.pictures import read_picture
from chat.models import Conversation, Message, Run
from chat.runs.held import held_runs
from tests.attachments.samples import picture
from tests.comparison.steps import OTHER, stored
from tests.context.small_model import SmallModel
from tests.page.test_branch_of_a_tab import HTMX, current, shown
from tests.support import refunds
from tests.support.chains import add_chain
from tests.support.provider import Call, Gate, Reply
from tests.support.runs import ask, branch, finished, in_database


@pytest.fixture
def ids(conversation):
    return add_chain(conversation, 6)


@pytest.fixture
async def visit(runs, async_client, conversation, provider):
    """Posts if there is a form."""
    await async_client.aforce_login(conversation.owner)
    provider.respond = lambda body: Reply("Second.", usage=(1000, 1000, 0))

    async def visit(path, headers=None, waits=True, **form):
        url = path if path.startswith("/") else conversation.get_absolute_url() + path
        send = async_client.post if form else async_client.get
        response = await send(url, form, headers=headers)
        for live in list(held_runs().runs.values()) if waits else ():
            await finished(live)
        return response

    return visit


async def begin(visit, id, **options):
    return (await visit(f"compare/{id}/ask", model=OTHER, **options))["Location"]


async def test_from_the_middle_nothing_moves_until_a_choice(conversation, ids, visit, provider):
    before = await stored(conversation)
    url = await begin(visit, ids[3])
    second = await in_database(lambda: Message.objects.last().pk)
    (request,) = provider.requests
    assert (request["model"], request["messages"][-1]["content"]) == ("deepseek-v4-pro", "turn 1?")
    page = await visit(url)
    assert shown(page) == [ids[2], ids[3], second]
    assert re.search(r">deepseek-v4-pro</bdi></h2>\s*<p>[\d.]+ m?s · ", page.text)
    assert (shown(await visit("")), await stored(conversation)) == (ids, before)
    for id in (ids[3], second):
        assert url in (await visit(f"compare/{id}")).text
    assert url not in (await visit(f"compare/{ids[1]}")).text

    await visit(url + "choose", side="first")
    assert await stored(conversation) == before
    for _click in range(2):
        await visit(url + "choose", side="second")
        assert await in_database(current) == [*ids[:3], second]
        assert (await stored(conversation))["model"] == OTHER
    await visit(url + "choose", side="first")
    assert await in_database(current) == ids


async def test_choosing_the_first_again_brings_its_model_back(conversation, visit):
    await ask(conversation, "hi", model="deepseek:deepseek-flash")
    url = await begin(visit, (await branch(conversation))[-1].pk)
    for side, model in (("second", OTHER), ("first", "deepseek:deepseek-flash")):
        await visit(url + "choose", side=side)
        assert (await stored(conversation))["model"] == model


async def test_an_imported_answer_has_no_time_and_keeps_no_model(conversation, visit):
    def add():
        question = conversation.messages.create(role="user", content="hi")
        return conversation.messages.create(role="assistant", parent=question, model="gpt-4o")

    url = await begin(visit, (await in_database(add)).pk)
    assert "Time and cost unknown" in (await visit(url)).text
    await visit(url + "choose", side="first")
    assert (await stored(conversation))["model"] == ""


async def test_while_the_second_streams(conversation, ids, visit, provider):
    before, ticket = await stored(conversation), uuid4()
    provider.script(Reply("So far", gate := Gate()))
    clicks = (begin(visit, ids[1], ticket=ticket, waits=False) for _ in range(2))
    (url,) = set(await asyncio.gather(*clicks))
    await asyncio.to_thread(gate.reached.wait, 30)
    assert "sse-connect" in (await visit(url, waits=False)).text
    other_tab = await visit("", waits=False)
    assert (shown(other_tab), "sse-connect" in other_tab.text) == (ids, False)
    assert url in other_tab.text
    assert (await visit(url + "choose", side="second", waits=False)).status_code == 409
    assert (await visit("send", message="hi", waits=False)).status_code == 409
    await visit(url + "choose", side="first")
    assert await in_database(lambda: Run.objects.last().state) == "stopped"
    assert (await stored(conversation), len(provider.requests)) == (before, 1)


async def test_it_does_not_end_a_wait_for_approval(conversation, ids, visit, provider, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", refunds.__name__)
    provider.script(Reply(Call("refund", {"order": "A"})))
    await ask(conversation, "Refund A")
    assert (await visit(f"compare/{ids[1]}/ask", model=OTHER)).status_code == 409
    assert await in_database(lambda: Run.objects.last().state) == "waiting"


async def test_a_summary_for_a_smaller_window_stays_off_the_branch(conversation, visit, provider):
    ids = await in_database(add_chain, conversation, 20, word="long " * 500)
    model = SmallModel(provider, window=8000)
    url = await begin(visit, ids[-1])
    assert model.summaries
    assert "Fine." in (await visit(url)).text
    assert await in_database(current) == ids
    assert (await in_database(verify, conversation)).difference == ""


async def test_what_the_second_lacks_and_what_a_time_leaves_out(conversation, visit, provider):
    provider.script(Reply(Call("current_time")), Reply("A cat."))
    cat = file_of("cat.png", data := picture(), read_picture(data))
    await ask(conversation, "What is it?", files=(cat,))
    url = await begin(visit, (await branch(conversation))[-1].pk)
    first, second = (await visit(url)).text.split('class="side second"')
    for text, sides in (("not counting tools", [1, 0]), ("was not shown the pictures", [0, 1])):
        assert [first.count(text), second.count(text)] == sides
    assert (await in_database(verify, conversation)).problems() == []


async def test_what_is_refused_stores_nothing(conversation, ids, visit, monkeypatch):
    async def status(id, model=OTHER):
        return (await visit(f"compare/{id}/ask", HTMX, model=model)).status_code

    assert [await status(ids[0]), await status(10**9), await status(ids[1], "no:x")] == [400] * 3
    run = await in_database(Run.objects.first)
    assert (await visit(f"comparison/{run.pk}/")).status_code == 404
    await in_database(Conversation.objects.update, kind="relay")
    assert await status(ids[1]) == 400
    await in_database(Conversation.objects.update, kind="chat")
    monkeypatch.setenv("AGENT_MAX_RUNS_PER_MINUTE", "1")
    assert [await status(ids[1]), await status(ids[1])] == [200, 429]
    assert await in_database(Run.objects.count) == 4
