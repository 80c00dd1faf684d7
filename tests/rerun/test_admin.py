"""Against a real server, where a rerun has to outlive the request that started it."""

from uuid import uuid4

import pytest
from django.contrib.auth.models import Permission

from chat.models import Conversation, ToolCall
from tests.admin.pages import page_of
from tests.support.provider import Call, Cut, Gate, Reply
from tests.support.site import wait_for


@pytest.fixture
def begin(original, site, stranger):
    """Starts a rerun as someone who is not the owner, and returns a reader of its comparison."""
    stranger.is_staff = True
    stranger.save()
    names = ["view_conversation", "read_others", "rerun"]
    stranger.user_permissions.set(Permission.objects.filter(codename__in=names))
    with site.client("stranger") as client:

        def post(**form):
            address = page_of(original, "rerun")
            client.get(address)
            form["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
            started = client.post(address, data=form, follow_redirects=False)
            assert started.status_code == 302
            return lambda: client.get(started.headers["location"])

        yield post


def ended(comparison):
    wait_for(lambda: "refresh" not in comparison().headers)
    return comparison().text


def test_a_rerun_shows_while_it_goes_and_runs_no_tool(begin, original, provider, weather, stranger):
    gate = Gate()
    calls = [Call("get_weather", {"address": city}) for city in ("杭州", "北京")]
    provider.script(Reply(*calls), Reply(gate, "<i>Sunny</i>"), Reply("No coat."))
    comparison = begin(model="deepseek-v4-pro", system="One.\r\nTwo.", live_tools="on")
    provider.wait_until(lambda: len(provider.requests) == 2)
    going = comparison().text
    assert all(text in going for text in ("still going", "Not asked yet", "今天多云。", "reused"))

    gate.open()
    page = ended(comparison)
    assert all(text in page for text in ("&lt;i&gt;Sunny", "Different tool calls", "Same answer"))
    copy = original.reruns.get()
    assert (copy.owner, copy.system_prompt) == (stranger, "One.\nTwo.")
    assert ToolCall.objects.latest("pk").source == ToolCall.Source.APPROXIMATE
    assert weather.requests == []

    Conversation.objects.filter(pk=original.pk).delete()
    assert Conversation.objects.get() == copy


def test_a_failed_turn_ends_it(begin, original, provider):
    provider.script(Reply("Half", Cut()))
    page = ended(begin())
    assert all(text in page for text in ("Half", ">Failed<", ">Not asked<"))
    assert len(provider.requests) == 1
    assert original.reruns.get().system_prompt == original.system_prompt


def test_a_model_that_is_not_configured_is_refused(original, client, owner):
    client.force_login(owner)
    refused = client.post(page_of(original, "rerun"), {"model": "groq:x", "system": "Kept."})
    assert refused.status_code == 400
    assert "groq is not configured" in refused.text
    assert "Kept." in refused.text
    assert not original.reruns.exists()


def test_a_form_that_is_sent_again_starts_a_rerun_only_if_it_was_changed(begin, original, provider):
    provider.respond = lambda body: Reply("Yes.")
    ticket = uuid4()
    for system in ("One.", "One.", "Two."):
        ended(begin(system=system, ticket=ticket))
    assert sorted(original.reruns.values_list("system_prompt", flat=True)) == ["One.", "Two."]
    assert len(provider.requests) == 4
