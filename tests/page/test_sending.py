"""The page's form and stream over real HTTP."""

import pytest

from chat.conf import limits
from chat.models import Message, ModelCall, Run
from tests.support.provider import Gate, Reply
from tests.support.site import wait_for


def test_a_run_outlives_its_stream_and_its_history_outlives_the_server(
    start_site, conversation, provider
):
    provider.script(Reply("first ", gate := Gate(), "last"))
    url = conversation.get_absolute_url()
    with start_site() as site, site.client() as client:
        assert client.post(f"{url}send", data={"message": "a\r\nb"}).status_code == 302
        with client.stream("GET", f"{url}stream") as stream:
            assert stream.headers["X-Accel-Buffering"] == "no"
            assert any("first" in line for line in stream.iter_lines())
        gate.open()
        wait_for(Run.objects.filter(state="done").exists)

    with start_site().client() as client:
        assert "first last" in client.get(url).text
        assert client.get(f"{url}stream").text.endswith("event: close\ndata: \n\n")
    assert Message.objects.first().content == "a\nb"


@pytest.mark.parametrize("profile", ["deepseek", "one that this version cannot read"])
def test_a_crash_does_not_leave_the_conversation_blocked(
    start_site, conversation, provider, profile
):
    provider.script(Reply("half", Gate()), Reply("whole"))
    send = f"{conversation.get_absolute_url()}send"
    with start_site() as site, site.client() as client:
        client.post(send, data={"message": "one"})
        provider.wait_until(lambda: provider.open_streams)
    Run.objects.update(lease_expires_at="2000-01-01T00:00Z")
    ModelCall.objects.update(profile=profile)

    with start_site().client() as client:
        assert client.post(send, data={"message": "two"}).status_code == 302
        wait_for(Message.objects.filter(content="whole").exists)
    assert Run.objects.first().state == "interrupted"


def test_an_empty_or_huge_message_is_refused_and_nothing_is_stored(site, conversation):
    send = f"{conversation.get_absolute_url()}send"
    with site.client() as client:
        empty = client.post(send, data={"message": " \n"})
        huge = client.post(send, data={"message": "字" * (limits.message_length() + 1)})
        first = client.post("/new", data={"message": ""}, headers={"HX-Request": "true"})

    assert (empty.status_code, huge.status_code, first.status_code) == (400, 413, 400)
    assert "The message is empty" in empty.text
    assert "the limit is 500,000" in huge.text
    assert "字" * limits.message_length() in huge.text
    assert not Message.objects.exists()
