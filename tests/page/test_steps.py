"""An answer's one row of steps and one footer, as the server renders them."""

import re
from decimal import Decimal
from functools import partial
from html import unescape

import pytest
from django.db import transaction

from chat.models import Conversation, Message, Preferences, Run, ToolCall
from chat.views.conversation.paging import LONGEST_ANSWER
from tests.page.test_thread import holding
from tests.support.chains import add_chain

LABELLED = '''
from agentsite import tool

@tool(label="looked up an order")
def lookup_order(id: int) -> str:
    """Find an order."""
    return "shipped"
'''


@pytest.fixture
def ids(client, owner, conversation, provider):
    """A question, and the second of its answers: a reply that calls a tool, and the last one."""
    client.force_login(owner)
    question, _ = add_chain(conversation, 2)
    run = conversation.runs.create(question_id=question, state="done", thinking=True, max_steps=5)
    ids = [question]
    for text in ("Let me check.", "It has shipped."):
        values = {"content": text, "reasoning_content": "hm", "reasoning_ms": 2000, "model": "p:m"}
        reply = conversation.messages.create(parent_id=ids[-1], run=run, role="assistant", **values)
        bill = {"status": 200, "input_tokens": 10, "cost": Decimal("0.25"), "state": "finished"}
        reply.model_calls.create(conversation=conversation, run=run, options={}, **bill)
        ids.append(reply.pk)
    ToolCall.objects.create(message_id=ids[1], call_id="a", name="web_search", state="done")
    Conversation.objects.update(leaf=ids[-1])
    return ids


@pytest.fixture
def page(client, conversation, ids):
    return lambda: client.get(conversation.get_absolute_url()).text


def rows(html):
    return [unescape(row) for row in re.findall('aria-expanded="false"><bdi>(.*?)</bdi>', html)]


def streamed(client, conversation):
    return b"".join(client.get(f"{conversation.get_absolute_url()}stream")).decode()


def assert_one_answer(html, ids, copied="It has shipped."):
    assert rows(html) == ["Thought for 4.0 s · searched the web"]
    [footer] = re.findall(r'(?s)<footer[^>]*>(?:(?!</footer>).)*class="about".*?</footer>', html)
    assert f'id="m{ids[-1]}-footer"' in footer
    assert html.count('class="branches"') == 1
    for part in ("2/2", ">m</bdi>", f'data-markdown="{copied}"', "Regenerate", "Inspect"):
        assert part in footer
    assert 'title="20 in · 0 out · 0 cached">$0.50<' in footer


def test_an_answer_has_one_row_and_one_footer(page, ids):
    assert_one_answer(page(), ids)
    assert page().count("assistant folded") == 2


def test_so_has_an_answer_that_was_imported_without_a_run(page, ids):
    Message.objects.update(run=None, model="llama3:8b")
    assert rows(page()) == ["Thought for 4.0 s · searched the web"]
    assert (page().count('class="about"'), page().count(">llama3:8b</bdi>")) == (1, 1)
    assert "Inspect" not in page()


def test_an_update_never_brings_half_an_answer(client, conversation, ids):
    url = f"{conversation.get_absolute_url()}branch/{ids[1]}"
    assert_one_answer(client.post(url, headers=holding(ids[0], ids[2], ids[2])).text, ids)


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_a_stream_from_another_process_ends_with_the_runs_before_it(client, conversation, ids):
    Message.objects.filter(pk=ids[1]).update(notice="The step limit.")
    run = conversation.runs.create(question_id=ids[0], state="done", thinking=True, max_steps=5)
    Message.objects.filter(pk=ids[2]).update(run=run)
    html = streamed(client, conversation)
    assert_one_answer(html, ids)
    assert f"innerHTML:#m{ids[1]}-steps" in html


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_a_stream_ends_with_the_last_piece_of_a_very_long_answer(client, conversation, ids):
    Message.objects.filter(pk=ids[2]).update(notice="Cut.")
    add = partial(conversation.messages.create, role="assistant", reasoning_content="hm")
    with transaction.atomic():
        for _ in range(LONGEST_ANSWER):
            ids.append(add(parent_id=ids[-1], notice="Cut.").pk)
    run = conversation.runs.create(question_id=ids[0], state="done", thinking=True, max_steps=5)
    Conversation.objects.update(leaf=add(parent_id=ids[-1], run=run))
    assert f"innerHTML:#m{ids[1 + LONGEST_ANSWER]}-steps" in streamed(client, conversation)


@pytest.mark.parametrize("text", ["word " * 60, "One.\n\nTwo.", "See [it](chart.png)"])
def test_text_between_calls_stays_unless_it_is_a_mere_remark(page, ids, text):
    assert "after-remark" in page()
    Message.objects.filter(pk=ids[1]).update(content=text)
    assert "after-remark" not in page()
    assert_one_answer(page(), ids, f"{text}\n\nIt has shipped.")


def test_an_answer_that_waits_for_approval_is_not_folded(page, ids):
    ToolCall.objects.update(state="waiting")
    Run.objects.filter(replies=ids[1]).update(state="waiting")
    Conversation.objects.update(leaf=ids[1])
    assert (rows(page()), "folded" in page(), "2/2" in page()) == ([], False, True)


def test_a_compaction_by_hand_leaves_the_answer_as_it_is(conversation, page, ids):
    run = conversation.runs.create(question_id=ids[0], thinking=True, max_steps=5)
    row = conversation.messages.create(
        parent_id=ids[2], run=run, role="assistant", state="streaming"
    )
    Conversation.objects.update(leaf=row)
    assert_one_answer(page(), ids)


@pytest.mark.parametrize(
    ("calls", "row"),
    [
        ("run_python run_python", "Ran code ×2"),
        ("lookup_order github__createIssue", "Looked up an order · used “github: create issue”"),
        ("a b get_URL", "Used “a” · used “b” · used “get url”"),
        ("STEP_tool getHTTPBody", "Used “step tool” · used “get http body”"),
        ("listURLs s3Upload", "Used “list urls” · used “s3 upload”"),
        ("a b c d d", "Used “a” · used “b” · 3 more calls"),
        ("calculate:error calculate fetch_url:denied", "Did a calculation"),
        ("calculate:error", "Steps"),
        ("get_weather:relayed", "Asked for “get weather”"),
        ("x" * 500, f"Used “{'x' * 39}…”"),
    ],
    ids=lambda value: value[:20],
)
def test_the_row_says_what_the_calls_did(page, ids, calls, row, tmp_path, monkeypatch):
    (tools := tmp_path / "labelled.py").write_text(LABELLED, "utf-8")
    monkeypatch.setenv("AGENT_TOOLS", str(tools))
    Message.objects.update(reasoning_content="")
    ToolCall.objects.all().delete()
    for name, _, state in (call.partition(":") for call in calls.split()):
        ToolCall.objects.create(message_id=ids[1], name=name, state=state or "done")
    assert rows(page()) == [row]


def test_steps_stay_open_for_the_user_who_said_so(client, page, owner, stranger):
    for data, is_open in (({"open": "on"}, True), ({}, False)):
        assert client.post("/steps-open", data).status_code == 204
        assert ("data-open defer" in page()) == is_open
        assert not Preferences.objects.of(stranger.pk).steps_open
