"""The empty page begins with the model that its user last chose."""

import pytest
from django.test import Client
from lxml import html

from chat import conf
from chat.models import Conversation, Preferences
from chat.runs.agents import new_conversation
from chat.runtime import runtime
from tests.agents.conftest import make_agent
from tests.agents.test_page import switches
from tests.support.vendors import ModelList, write_providers

DEFAULT = {"model": "deepseek:deepseek-flash", "thinking": "on", "effort": ""}
CHOSEN = {"model": "deepseek:deepseek-v4-pro", "thinking": "off", "effort": "max"}


def shown(user, url="/"):
    """On another device."""
    (device := Client()).force_login(user)
    found = switches(device.get(url).text)
    return {name: found[name] for name in DEFAULT}


@pytest.fixture
def choose(client, owner, provider):
    client.force_login(owner)
    yield lambda **posted: client.post("/models/remember", posted)
    conf.providers_file().unlink(missing_ok=True)


def test_only_that_users_empty_page_has_the_choice(choose, owner, stranger, conversation):
    assert choose(**CHOSEN).status_code == 204
    assert shown(owner) == CHOSEN
    assert shown(stranger) == shown(owner, conversation.get_absolute_url()) == DEFAULT
    elsewhere = new_conversation(owner, None)  # as the API, the terminal and Python make it
    assert (elsewhere.model, elsewhere.thinking, elsewhere.effort) == ("", None, "")


def test_a_switch_that_a_model_lacks_and_other_preferences_are_kept(choose, owner):
    Preferences.objects.remember(owner.pk, steps_open=True)
    choose(**CHOSEN)
    choose(model=DEFAULT["model"])
    assert shown(owner) == CHOSEN | {"model": DEFAULT["model"]}
    assert Preferences.objects.of(owner.pk).steps_open


def test_what_an_agent_sets_comes_first(choose, owner):
    choose(**CHOSEN)
    make_agent(owner, "own", model=DEFAULT["model"])
    make_agent(owner, "open", effort="low")
    assert shown(owner, "/a/own/") == DEFAULT
    assert shown(owner, "/a/open/") == CHOSEN | {"effort": "low"}


def test_switching_the_thinking_of_an_agents_model_does_not_choose_it(choose, client, owner):
    make_agent(owner, model=CHOSEN["model"])
    assert (
        choose(**switches(client.get("/a/support/").text) | {"thinking": "off"}).status_code == 204
    )
    assert shown(owner) == DEFAULT


@pytest.mark.parametrize("change", ["removed", "not offered", "not listed"])
def test_a_model_that_is_no_longer_offered_gives_way_to_the_default(choose, client, owner, change):
    with ModelList("plain") as server:
        work = f'[providers.work]\nbase_url = "{server.url}"\nmodel = "plain"\n'
        write_providers(conf.home(), work)
        runtime.model_lists.clear()
        choose(**CHOSEN | {"model": "work:old"})
        assert shown(owner)["model"] == "work:old"
        if change == "not listed":
            while 'name="provider"' in client.get("/models?provider=work").text:
                pass
        else:
            write_providers(
                conf.home(), "" if change == "removed" else work + 'offered = ["plain"]'
            )
        assert shown(owner) == DEFAULT


def test_a_model_of_no_provider_is_refused(choose):
    response = choose(model="nobody:model")
    assert (response.status_code, "not configured" in response.text) == (400, True)
    assert not Preferences.objects.exists()


def test_a_prompt_that_is_not_the_sites_is_marked(choose, client, conversation):
    def is_marked(response):
        return "hidden" not in html.fromstring(response.text).get_element_by_id("own-prompt").attrib

    url = conversation.get_absolute_url()
    assert not is_marked(client.get(url))
    assert is_marked(client.post(f"{url}prompt/save", {"system_prompt": "Be brief."}))
    assert is_marked(client.get(url))
    default = Conversation().system_prompt
    assert not is_marked(client.post(f"{url}prompt/save", {"system_prompt": default}))


def test_the_local_model_is_named_in_the_readers_language(choose, client, monkeypatch):
    monkeypatch.setenv("AGENT_PROVIDER", "local")
    for url in ("/", "/local-model"):
        assert "The local model" not in client.get(url, headers={"Accept-Language": "zh-CN"}).text
    page = html.fromstring(client.get("/", headers={"Accept-Language": "zh-CN"}).text)
    assert page.get_element_by_id("models-local").get("label") == "本地模型"
