"""Where reruns and evaluations show, under what name, and with what labels."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from chat.evaluation.compare import Comparison, asked_again
from chat.models import Conversation, ToolCall
from tests.rerun.test_command import BEIJING, HANGZHOU, rerun
from tests.support.provider import Call, Cut, Reply
from tests.transfer.files import exported, imported, saved


@pytest.fixture
def copy(original, provider, client, owner):
    client.force_login(owner)
    provider.script(Reply(BEIJING), Reply("Drizzle."), Reply("Take one."))
    assert rerun(original, model="deepseek-v4-pro", system="Be brief.")[0]
    return original.reruns.get()


def replay(*arguments):
    call_command("replay", *map(str, arguments), stdout=(out := io.StringIO()))
    return out.getvalue()


def test_a_rerun_is_named_by_what_it_changed(original, copy):
    assert copy.title == f"Rerun with deepseek-v4-pro, prompt “Be brief.”: {original}"


def test_the_label_shows_on_the_card_in_inspect_and_in_the_terminal(client, copy):
    call = ToolCall.objects.get(message__conversation=copy)
    assert "Done · Approximate" in client.get(copy.get_absolute_url()).text
    inspect = reverse("chat:inspect", args=[copy.pk, call.message_id])
    assert "<small>approximate</small>" in client.get(inspect, follow=True).text
    assert "[result] get_weather (approximate): " in replay(copy.pk, "--verify")
    assert '"source": "approximate"' in replay(copy.pk, "--json")


@pytest.mark.parametrize("kind", ["rerun", "evaluation"])
def test_only_a_pin_puts_it_in_the_sidebar_and_its_search(client, original, copy, kind):
    def shown():
        pages = [client.get(reverse("chat:home"))]
        pages += (client.get(reverse("chat:search"), {"q": q}) for q in ("Drizzle", "brief"))
        return [str(copy.pk) in page.text for page in pages]

    Conversation.objects.filter(pk=copy.pk).update(kind=kind)
    assert shown() == [False] * 3
    client.post(reverse("chat:pin", args=[copy.pk]), {"pinned": "true"})
    assert shown() == [True] * 3


def test_an_evaluations_conversation_can_only_be_read(client, copy, provider):
    Conversation.objects.filter(pk=copy.pk).update(kind="evaluation")
    before, last = len(provider.requests), copy.messages.last().pk
    page = client.get(copy.get_absolute_url()).text
    assert 'class="app read-only"' in page
    assert "Drizzle." in page
    for url in (reverse("chat:send", args=[copy.pk]), reverse("chat:retry", args=[copy.pk, last])):
        response = client.post(url, {"message": "More"}, headers={"HX-Request": "true"})
        assert response.status_code >= 400
        assert "can only be read" in response.text
    assert (len(provider.requests), copy.messages.last().pk) == (before, last)


def test_an_export_of_everything_keeps_them(original, copy, tmp_path):
    call_command("export_chats", "-o", path := tmp_path / "all.json", stderr=io.StringIO())
    assert [each.kind for each in imported(path)] == ["chat", "rerun"]
    assert list(ToolCall.objects.values_list("source", flat=True)) == ["", "approximate"] * 2


@pytest.mark.parametrize(("written", "kind"), [(None, "rerun"), ("evaluation", "chat")])
def test_an_import_leaves_nothing_out_of_reach(original, copy, tmp_path, written, kind):
    document = exported(copy, original)
    fields = document["conversations"][0]
    fields = fields.get("conversation", fields)
    del fields["kind"]
    fields |= {"kind": written} if written else {}
    assert imported(saved(document, tmp_path))[0].kind == kind


def test_a_rerun_of_the_first_release_gets_true_labels(original, provider):
    calls = HANGZHOU, BEIJING, Call("absent", {}), Call("get_weather", "{"), Call("calculate", {})
    provider.script(Reply(*calls), Reply("Sunny."), Reply("Yes."))
    assert rerun(original, live_tools=True)[0]
    copy = original.reruns.get()
    rows = ToolCall.objects.filter(message__conversation=copy)
    stored = [call.source for call in rows]
    assert stored == ["reused", "live", "not run", "not run", "not run"]
    rows.update(source="")
    rows.filter(name="calculate").update(
        result="This call was not run: it needs approval, and a rerun asks for none."
    )
    first = Comparison(asked_again(original, copy), copy).pairs[0]
    assert [call.source for call in first.rerun.tool_calls] == stored


def test_several_are_rerun_and_one_that_fails_does_not_end_the_rest(original, copy, provider):
    provider.script(Reply("Half", Cut()), Reply("One."), Reply("Two."))
    out, ids = io.StringIO(), [str(original.pk), str(copy.pk)]
    with pytest.raises(CommandError, match="A rerun did not finish"):
        call_command("replay", *ids, ids[0][:8], "--rerun", "--json", stdout=out)
    lines = [json.loads(line) for line in out.getvalue().splitlines()]
    totals = [(line["rerun_of"], line["turns"]) for line in lines if line["type"] == "total"]
    assert totals == [(ids[0], 1), (ids[1], 2)]
    begun = [line["id"] for line in lines if line["type"] == "conversation"]
    assert begun == [str(each.reruns.latest("created_at").pk) for each in (original, copy)]


def test_a_bad_id_among_several_is_found_before_a_model_is_asked(original, provider, owner):
    empty = Conversation.objects.create(owner=owner)
    with pytest.raises(CommandError, match="No conversation"):
        replay(original.pk, "nonsense", "--rerun")
    with pytest.raises(CommandError, match=f"{empty}: .* no message"):
        replay(original.pk, empty.pk, "--rerun")
    with pytest.raises(CommandError, match="Only --rerun takes several"):
        replay(original.pk, empty.pk)
    assert provider.requests == []
