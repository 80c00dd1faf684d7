"""The site is usable while the local model is downloaded."""

import re
import shutil
import signal
import sys

import pytest

from chat.models import Conversation, Message, ModelCall, Run
from chat.providers.local.model import DEFAULT
from tests.processes.steps import answer, send, wait_until_idle
from tests.support.provider import Reply
from tests.support.site import command, wait_for

WAITING = "Waiting for the local model"


@pytest.fixture
def start_local(start_site, hub, settings):
    local = {"AGENT_PROVIDER": "local", "AGENT_MODEL": "me/tiny"}
    local |= {"AGENT_BASE_URL": "", "DEEPSEEK_API_KEY": ""}
    hub.stalls = True
    shutil.rmtree(settings.AGENT_HOME / "models", ignore_errors=True)
    yield lambda **env: start_site(**local | env, HF_ENDPOINT=hub.url, no_proxy="127.0.0.1")
    (settings.AGENT_HOME / "providers.toml").unlink(missing_ok=True)


def shown(client, words):
    """The local model's state, once it has these words."""
    return wait_for(lambda: words in (text := client.get("/local-model").text) and text)


def test_a_failure_is_tried_again_and_a_question_waits_for_one_download(
    start_local, connect, hub, owner
):
    stopped, answered = (Conversation.objects.create(owner=owner) for _ in range(2))
    hub.failures["me/tiny"] = 503
    site = start_local()
    client = connect(site)
    assert "Try again" in shown(client, "HTTP 503")

    hub.failures.clear()
    client.post("/local-model/again")
    wait_for(lambda: hub.stalled)
    second = start_local()
    wait_for(lambda: "Waiting for another process" in second.log)
    for each in (client, connect(second)):
        page = each.get("/").text
        done, total = map(int, re.search(r'value="(\d+)" max="(\d+)"', page).groups())
        assert "Downloading tiny" in page
        assert 0 < done < total == sum(map(len, hub.repositories["me/tiny"].values()))

    send(client, stopped)
    send(client, answered)
    assert WAITING in client.get(f"/c/{answered.pk}/").text
    client.post(f"/c/{stopped.pk}/stop")
    assert answer(stopped) == ("stopped", "", "")

    hub.stalls = False
    assert "hx-get" not in shown(client, "tiny is a small model")
    call = wait_for(ModelCall.objects.first)
    assert (call.profile, call.conversation) == ("local", answered)
    assert WAITING not in client.get(f"/c/{answered.pk}/").text
    wait_for(lambda: "tiny is ready" in second.log)
    assert hub.downloads.count("model.safetensors") == 1


def test_a_provider_set_up_by_hand_ends_the_download_and_answers_the_question(
    start_local, connect, hub, provider, conversation, settings, tmp_path
):
    hub.repositories[DEFAULT.repository] = hub.repositories["me/tiny"]
    client = connect(start_local(AGENT_PROVIDER="", AGENT_MODEL="", MY_KEY=provider.key))
    wait_for(lambda: hub.stalled)
    untouched = {"message": "天气？", "model": "", "thinking": "off"}
    assert client.post(f"/c/{conversation.pk}/send", data=untouched).status_code == 302
    provider.script(Reply("晴"))

    (written := tmp_path / "new.toml").write_text(
        f'[providers.mine]\nbase_url = "{provider.url}"\nmodel = "deepseek-flash"\n'
        'profile = "deepseek"\nkey_variable = "MY_KEY"\n'
    )
    written.replace(settings.AGENT_HOME / "providers.toml")

    wait_until_idle()
    assert answer(conversation) == ("done", "", "晴")
    assert Run.objects.get().model == Message.objects.last().model == "mine:deepseek-flash"
    body = provider.requests[0]
    assert body["thinking"] == {"type": "enabled"}
    assert "fetch_url" in [tool["function"]["name"] for tool in body["tools"]]
    assert Conversation.objects.get().thinking is None
    wait_for(lambda: not hub.stalled)
    assert list(settings.AGENT_HOME.rglob("*.incomplete")) == []
    assert "hx-get" not in shown(client, 'value="mine:deepseek-flash"')
    assert command("replay", conversation.pk, "--verify").returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_download_ends_with_the_server(name, start_local, connect, hub, conversation):
    site = start_local()
    send(connect(site), conversation)
    wait_for(lambda: hub.stalled)

    site.process.send_signal(getattr(signal, name))

    site.process.wait(30)
    wait_for(lambda: not hub.stalled)
    assert "Traceback" not in site.log
    if name == "SIGINT":
        assert "stopped before the local model was ready" in Message.objects.last().notice
