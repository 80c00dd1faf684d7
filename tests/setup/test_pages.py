"""A superuser sets up providers and MCP servers in the page."""

import json
import sys
from decimal import Decimal

import pytest
from django.template.loader import render_to_string
from django.test import Client
from django.views.debug import ExceptionReporter

from chat import conf
from chat.agent.notices import Notice, quoting
from chat.conf import edit_providers
from chat.runtime import runtime
from tests.accounts.routes import routes
from tests.support.home import own_home  # noqa: F401
from tests.support.ports import Port
from tests.support.provider import Reply, ScriptedProvider

KEY = ScriptedProvider.key
WORK = "/setup/provider/work/"


@pytest.fixture
def home(own_home):  # noqa: F811
    yield own_home
    runtime.mcp.close()


@pytest.fixture
def page(client, owner, home):
    client.force_login(owner)
    return client


@pytest.fixture
def server():
    with ScriptedProvider() as scripted:
        yield scripted


@pytest.fixture
def work(page, server):
    assert add(page, server.url, profile="deepseek").status_code == 302
    return server


def add(page, address, **fields):
    usual = {"profile": "compatible", "name": "work", "address": address, "key": KEY}
    return page.post("/setup/add", usual | fields)


def files(home):
    return {path.name: path.read_bytes() for path in home.iterdir() if path.suffix != ".lock"}


def test_a_pasted_key_replaces_the_local_model_and_leads_back(page):
    form = {"provider": "moonshot", "key": f" {KEY} "}
    response = page.post("/setup/key", form, headers={"Referer": "http://testserver/a/x/"})
    assert response["Location"] == "http://testserver/a/x/"
    assert [(each.name, each.api_key) for each in conf.providers()] == [("moonshot", KEY)]
    response = page.post("/setup/key", form, headers={"Referer": "http://example.com/"})
    assert response["Location"] == "/"
    for address in ("/setup/", "/setup/provider/moonshot/"):
        assert KEY[-8:] not in page.get(address).text


@pytest.mark.parametrize(
    ("address", "form"),
    [
        ("key", {"key": KEY}),
        ("key", {"provider": "deepseek", "key": f"{KEY}\nAGENT_TOOLS=x"}),
        ("key", {"provider": "deepseek", "key": "${HOME}" + KEY}),
        ("add", {"profile": "ollama", "address": f"http://me:{KEY}@127.0.0.1/v1"}),
        ("add", {"profile": "ollama", "address": f"http://127.0.0.1/v1?key={KEY}"}),
        ("add", {"profile": "ollama", "address": "http://[", "key": KEY}),
        ("servers/add", {"name": "a b", "transport": "http", "url": f"http://127.0.0.1/{KEY}"}),
        ("servers/add", {"name": "a", "transport": "http", "url": "ftp://a", "key": KEY}),
    ],
)
def test_a_refusal_shows_no_key_and_writes_nothing(page, home, caplog, address, form):
    response = page.post(f"/setup/{address}", form)
    assert response.status_code == 400
    assert 'class="errorlist"' in response.text
    assert KEY not in response.text + caplog.text
    assert files(home) == {}


def test_an_error_report_holds_no_key(page, monkeypatch):
    monkeypatch.setattr(edit_providers, "changing", None)
    page.raise_request_exception = False
    response = page.post("/setup/key", {"provider": "deepseek", "key": KEY})
    report = ExceptionReporter(response.wsgi_request, *response.exc_info).get_traceback_html()
    assert "save_provider" in report
    assert KEY not in report


def test_a_server_without_a_model_gets_one_from_its_list(page, server):
    assert "HTTP 401" in add(page, server.url, key="wrong").text
    assert add(page, server.url)["Location"] == f"{WORK}?saved"
    assert f'value="{conf.providers()[0].model}"' in page.get(f"{WORK}models").text
    assert "This name is taken" in add(page, server.url).text


def test_a_double_click_on_test_asks_once_and_a_new_key_asks_again(page, work, monkeypatch):
    monkeypatch.setattr("chat.views.setup.asking.DOUBLE_CLICK_SECONDS", 3600)
    work.script(Reply("OK"))
    first, second = (page.post(f"{WORK}test").text for _ in range(2))
    assert first == second
    assert "deepseek-flash answers" in first
    assert len(work.requests) == 1
    page.post(f"{WORK}save/connection", {"shown": work.url, "address": work.url, "key": "sk-wrong"})
    assert "refused the API key" in page.post(f"{WORK}test").text


def test_a_new_address_needs_the_key_and_a_stale_tab_is_told(page, work):
    moved = {"shown": work.url, "address": f"{work.url}/new"}
    assert "enter the key again" in page.post(f"{WORK}save/connection", moved).text
    assert page.post(f"{WORK}save/connection", moved | {"key": "sk-new"}).status_code == 302
    stale = {"shown": work.url, "address": work.url, "key": "sk-other"}
    assert "changed after you opened" in page.post(f"{WORK}save/connection", stale).text
    [provider] = conf.providers()
    assert (provider.base_url, provider.api_key) == (moved["address"], "sk-new")


def test_two_tabs_both_change_what_is_offered(page, work):
    def offer(**form):
        page.post(f"{WORK}save/offered", {"reach": "listed", "shown_reach": "listed"} | form)
        return conf.providers()[0].offered

    assert offer(shown_reach="every", ticked=["a", "b"]) == ("deepseek-flash", "a", "b")
    offer(were_ticked=["a", "b"], ticked=["b"], model="模型")
    both = offer(were_ticked=["a", "b"], ticked=["a", "b", "c"])
    assert both == ("deepseek-flash", "b", "模型", "c")
    assert offer(reach="every") is None


def test_default_price_and_removal(page, work):
    page.post("/setup/key", {"provider": "groq", "key": "gsk-1"})
    page.post("/setup/provider/groq/save/default", {"model": "a/b.1"})
    assert conf.providers()[0].model_name == "groq:a/b.1"
    page.post(f"{WORK}save/price", {"model": "m", "input": "0.2", "output": "3"})
    assert conf.providers()[1].prices["m"].output == Decimal(3)
    assert "$0.2 in" in page.get(WORK).text
    page.post(f"{WORK}save/no-price", {"model": "m"})
    assert conf.providers()[1].prices == {}
    assert page.post(f"{WORK}save/remove")["Location"] == "/setup/?saved"
    assert [each.name for each in conf.providers()] == ["groq"]


def test_what_the_environment_sets_is_fixed(page, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    shown = page.get("/setup/provider/deepseek/").text
    assert "The environment sets DEEPSEEK_API_KEY." in shown
    assert 'name="key"' not in shown
    assert page.post("/setup/key", {"provider": "deepseek", "key": "sk-2"}).status_code == 400


def test_mcp_servers(page, home):
    url, path = f"http://127.0.0.1:{(port := Port()).number}/mcp", home / "mcp.json"
    page.post("/setup/servers/add", {"name": "文档", "url": url, "transport": "http", "key": KEY})
    entry = {"url": url, "headers": {"Authorization": f"Bearer {KEY}"}}
    assert json.loads(path.read_bytes()) == {"mcpServers": {"文档": entry}}
    moved = {"shown": f"http {url}", "url": f"{url}/v2", "transport": "http"}
    refused = page.post("/setup/servers/save/文档", moved)
    assert refused.status_code == 400
    assert f"{url}/v2" in refused.text
    assert page.post("/setup/servers/save/文档", moved | {"no_headers": "on"}).status_code == 302
    assert "changed after you opened" in page.post("/setup/servers/save/文档", moved).text
    runtime.mcp.configured().check(30).result()
    assert "Fails" in page.get("/setup/servers/", headers={"HX-Request": "true"}).text
    page.post("/setup/servers/remove/文档")
    assert json.loads(path.read_bytes()) == {"mcpServers": {}}

    command = {"command": sys.executable, "args": [KEY], "disabled": True}
    path.write_text(json.dumps({"mcpServers": {"own": command}}))
    shown = page.get("/setup/servers/").text
    assert "started by a command" in shown
    assert KEY not in shown
    assert page.post("/setup/servers/remove/own").status_code == 404
    path.write_text("{")
    assert "not valid JSON" in page.get("/setup/servers/").text
    del port


def test_a_notice_about_a_key_leads_here():
    def link(notice):
        return render_to_string("chat/setup/link.html", {"notice": notice})

    refused = Notice("key_refused", provider="DeepSeek", status="", setting="DEEPSEEK_API_KEY")
    assert 'href="/setup/"' in link(quoting(refused, "No."))
    assert link(Notice("no_cases")) == link("key_refused") == ""


def statuses(client, method, *kinds):
    values = {"provider": "work", "part": "remove", "server": "a"}
    return {client.generic(method, r.address(values)).status_code for r in routes(*kinds)}


def test_only_superusers(page, work, stranger, home):
    before, client = files(home), Client()
    stranger.is_staff = True
    stranger.save()
    for status in (302, 403):
        assert statuses(client, "GET", "setup read") == {status}
        assert statuses(client, "POST", "setup write", "setup test") == {status}
        client.force_login(stranger)
    assert 'id="setup-entry"' in page.get("/").text
    assert 'id="setup-entry"' not in client.get("/").text
    assert statuses(page, "GET", "setup write", "setup test") == {405}
    (forged := Client(enforce_csrf_checks=True)).cookies = page.cookies
    assert statuses(forged, "POST", "setup write", "setup test") == {403}
    assert files(home) == before
    assert work.requests == []


def test_a_host_project_is_read_only(page, work, settings, home):
    before = files(home)
    settings.WORK_API_KEY = KEY
    del settings.AGENT_ENV_FILES
    for address in ("/setup/", WORK, "/setup/servers/"):
        shown = page.get(address).text
        assert "keeps its own settings" in shown
        assert 'method="post"' not in shown
    assert statuses(page, "POST", "setup write") == {403}
    assert files(home) == before


@pytest.mark.parametrize("env", ["", "AGENT_PROTOCOL=openai\n"])
def test_the_protocol_is_chosen_and_an_older_tab_leaves_it(page, home, server, env):
    def save(**form):
        page.post(f"{WORK}save/connection", {"shown": server.url, "address": server.url} | form)
        return conf.providers()[0].profile.protocol

    add(page, server.url)
    (home / ".env").write_text((home / ".env").read_text() + env)
    assert save(protocol="responses") == "responses"
    assert '<option value="responses" selected>' in page.get(WORK).text
    assert save(key="sk-new") == "responses"
    assert save(protocol="", shown_protocol="responses") == "openai"
    assert not any(b"protocol" in text.lower() for text in files(home).values())


def test_the_picker_names_the_local_model_in_the_user_s_language(page):
    chinese = page.get("/", headers={"Accept-Language": "zh-CN"}).text
    assert ">本地模型</option>" in chinese
