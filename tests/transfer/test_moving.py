"""What an installation knows of a conversation's past moves with it, and authorises nothing."""

from datetime import UTC, datetime

import pytest
from django.core.management import call_command

from chat.models import Conversation, ToolCall
from tests.support.provider import Reply
from tests.support.runs import ask, in_database
from tests.transfer.exports import CHATGPT
from tests.transfer.files import content, exported, imported, saved

DECIDED_AT = datetime(2026, 3, 4, 5, 6, 7, 8, tzinfo=UTC)


def moved(folder):
    """Export everything, and import it where there is nothing."""
    path = saved(exported(*Conversation.objects.order_by("-created_at")), folder)
    Conversation.objects.all().delete()
    copies = imported(path)
    assert imported(path) == []
    return copies


def test_another_products_file_adds_nothing_after_two_moves(owner, tmp_path):
    imported(saved([CHATGPT], tmp_path))
    for _ in range(2):
        [copy] = moved(tmp_path)
        assert imported(saved([CHATGPT], tmp_path)) == []
        assert list(Conversation.objects.all()) == [copy]


def test_an_older_export_adds_nothing_after_a_move(conversation, tmp_path):
    first = exported(conversation)
    moved(tmp_path)
    moved(tmp_path)
    assert imported(saved(first, tmp_path)) == []


@pytest.mark.parametrize("was_continued", [False, True])
async def test_when_the_other_products_file_came_first(runs, provider, tmp_path, was_continued):
    [chat] = await in_database(imported, saved([CHATGPT], tmp_path))
    if was_continued:
        provider.script(Reply("Green."))
        await ask(chat, "Which?")

    def arrivals():
        document, whole = exported(chat), content(chat)
        chat.delete()
        imported(saved([CHATGPT], tmp_path))
        assert [*map(content, imported(saved(document, tmp_path)))] == [whole] * was_continued
        assert imported(saved(document, tmp_path)) == []

    await in_database(arrivals)


@pytest.mark.parametrize("order", [1, -1])
def test_an_original_and_its_copy_both_move(answered, tmp_path, order):
    [copy] = imported(saved(exported(answered), tmp_path))
    Conversation.objects.filter(pk=copy.pk).update(title="Copy")
    both = [answered, copy][::order]
    path, expected = saved(exported(*both), tmp_path), [*map(content, both)]
    Conversation.objects.all().delete()
    assert [*map(content, imported(path))] == expected
    assert imported(path) == []


@pytest.mark.parametrize(
    ("decision", "shown"),
    [("allowed", "Allowed"), ("always", "Always allowed"), ("denied", "Denied")],
)
def test_a_decision_keeps_its_time_and_names_nobody(answered, client, tmp_path, decision, shown):
    ToolCall.objects.update(decision=decision, decided_at=DECIDED_AT, decided_by=answered.owner)
    Conversation.objects.update(always_allowed=["a digest"])
    [copy] = moved(tmp_path)
    call = ToolCall.objects.get()
    assert (call.decision, call.decided_at, call.decided_by) == (decision, DECIDED_AT, None)
    assert copy.always_allowed == []
    client.force_login(copy.owner)
    page = client.get(copy.get_absolute_url()).text
    assert f'<p class="decision">{shown} · <time datetime="2026-03-04T' in page
    call_command("replay", str(copy.pk), "--verify")


def test_a_call_that_was_allowed_and_had_not_run_never_does(answered, client, tmp_path):
    document = exported(answered)
    document["conversations"][0]["runs"][0] |= {"state": "waiting", "ended_at": None}
    document["conversations"][0]["tool_calls"][0] |= {"state": "pending", "decision": "always"}
    [copy] = imported(saved(document, tmp_path))
    call = ToolCall.objects.get(message__conversation=copy)
    client.force_login(copy.owner)
    client.post(f"/c/{copy.pk}/tool/{call.pk}/decide", {"decision": "always"})
    call.refresh_from_db()
    copy.refresh_from_db()
    assert (call.state, copy.live_run(), copy.always_allowed) == ("not_run", None, [])
