"""One process behind nginx, on HTTPS, under /chat/. The proxy finds its other process down."""

import re
import sqlite3
from contextlib import closing
from http.client import HTTPSConnection

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.actions import answers, box, button, open_account_menu, send, wait_until_idle
from tests.browser.conftest import browser  # noqa: F401
from tests.deploy.deployment import PASSWORD, Deployment
from tests.deploy.visitor import Visitor
from tests.processes.steps import call
from tests.processes.tool_log import ToolLog
from tests.support.migrated import migrated
from tests.support.nginx import Nginx
from tests.support.provider import Gate, Reply
from tests.support.server import LoopbackServer
from tests.support.site import command, wait_for

HEARTBEAT = 4  # a stall as long as this would look like a silent stream
MB = 1024 * 1024


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    migrated(folder / "home")
    with Deployment(folder, "/chat", HEARTBEAT, **ToolLog(folder).env) as deployed:
        deployed.start(0)
        deployed.links = deployed.add_users("admin", "ana", "bo", "cy", "di", "ed", "flo")
        yield deployed


@pytest.fixture
def page(browser, deployed):  # noqa: F811
    with browser.new_context(
        ignore_https_errors=True, reduced_motion="reduce", base_url=f"{deployed.url}/"
    ) as context:
        yield context.new_page()


@pytest.fixture
def client(deployed):
    with httpx.Client(verify=deployed.nginx.trust, trust_env=False, timeout=30) as client:
        yield client


def sign_in(page, name):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign in").click()


def test_the_page_streams_over_https_and_stays_under_its_prefix(page, deployed):
    responses, links = [], set()
    page.on("response", lambda response: responses.append((response.url, response.status)))

    def note_links():
        script = "all => all.map(e => e.getAttribute('href') ?? e.getAttribute('action'))"
        links.update(page.locator("[href], [action]").evaluate_all(script))

    page.goto(deployed.url)
    sign_in(page, "admin")
    deployed.provider.script(Reply(start := Gate(), "杭州", gate := Gate(), "多云"))
    with page.expect_request(re.compile("/stream")):
        send(page, "天气？")
    start.open()  # only now, or the word could come with the page and not by the stream
    expect(answers(page)).to_have_text(["杭州"])
    gate.open()
    wait_until_idle(page)
    expect(answers(page)).to_have_text(["杭州多云"])
    note_links()
    for path in ("admin/", "admin/chat/conversation/", "accounts/", "transfer", ""):
        page.goto(path or ".")
        note_links()
    open_account_menu(page)
    button(page, "简体中文").click()
    expect(page.locator("html")).to_have_attribute("lang", re.compile("zh"))

    assert [r for r in responses if not r[0].startswith(deployed.url) or r[1] >= 400] == []
    assert [link for link in links if link[:1] == "/" and not link.startswith("/chat/")] == []
    assert f"{deployed.url}/static/admin/css/base.css" in dict(responses)
    cookies = {each["name"]: (each["path"], each["secure"]) for each in page.context.cookies()}
    del cookies["chat_zone"]  # the browser's time zone, which any site can read anyway
    names = ["agentsite_browser", "agentsite_session", "csrftoken", "django_language"]
    assert cookies == dict.fromkeys(names, ("/chat/", True))


def test_a_stream_outlasts_the_proxys_read_timeout(deployed):
    deployed.provider.script(Reply(call("wait", "slow", 3 * HEARTBEAT)), Reply("w1"))
    with (
        Visitor(deployed, deployed.links["ana"]) as user,
        Nginx(deployed.ports, "/chat", read_timeout=2 * HEARTBEAT) as impatient,
        httpx.Client(verify=impatient.trust, trust_env=False, timeout=30) as client,
    ):
        user.send("Take your time.")
        stream = client.get(f"{impatient.origin}{user.page}stream", headers=user.client.headers)

    assert ": keep-alive" in stream.text
    assert "w1" in stream.text
    assert "event: close" in stream.text


def test_the_page_outlasts_a_restart_behind_the_proxy(page, deployed):
    page.goto(deployed.links["bo"])
    deployed.provider.script(Reply("w1 ", "w2 ", Gate()), Reply("the rest"))
    send(page, "count")
    expect(answers(page)).to_have_text(["w1 w2"])
    page.evaluate("window.wasNotReloaded = true")

    database = deployed.folder / "home/agentsite.sqlite3"
    with closing(sqlite3.connect(database)) as rows:
        journal = "SELECT data FROM chat_journalentry ORDER BY id"
        wait_for(lambda: b"w2" in b"".join(data for (data,) in rows.execute(journal)))

    try:
        with page.expect_response(lambda response: response.status == 502):
            deployed.kill(0)
        page.wait_for_event("response", lambda response: response.status == 502)
        expect(page.get_by_role("status").filter(has_text="Reconnecting")).to_be_visible()
    finally:
        deployed.start(0)

    expect(page.locator(".notice")).to_contain_text("Interrupted", timeout=60_000)
    expect(answers(page)).to_have_text(["w1 w2"])
    button(page, "Continue").click()
    expect(answers(page)).to_have_text(["w1 w2 the rest"])
    assert page.evaluate("window.wasNotReloaded")


def test_a_draft_outlasts_an_expired_sign_in(page, deployed):
    page.goto(deployed.links["cy"])
    box(page).fill("还没发出去")
    page.context.clear_cookies(name="agentsite_session")

    button(page, "Send").click()

    expect(button(page, "Sign in")).to_be_visible()
    expect(box(page)).to_have_count(0)
    sign_in(page, "cy")
    expect(box(page)).to_have_value("还没发出去")


def test_wrong_passwords_lock_out_nobody_else(client, deployed):
    url = f"{deployed.url}/accounts/login/"
    headers = {"X-CSRFToken": client.get(url).cookies["csrftoken"], "Referer": url}

    def attempt(name, password):
        form = {"username": name, "password": password}
        return client.post(url, data=form, headers=headers).status_code

    assert [attempt("di", "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert attempt("di", PASSWORD) == 429
    assert attempt("ed", PASSWORD) == 302


def test_plain_http_leads_to_https_but_a_process_can_be_checked(client, deployed):
    direct = deployed.sites[0].url
    assert client.get(f"{direct}/healthz").text == "ok\n"
    assert client.get(f"{direct}/chat/").headers["Location"] == f"{deployed.url}/"
    plain = client.get(f"http://127.0.0.1:{deployed.nginx.plain_port}/chat/")
    assert plain.headers["Location"] == "https://127.0.0.1/chat/"

    secure = client.get(f"{deployed.url}/healthz", headers={"X-Forwarded-Proto": "http"})
    assert secure.text == "ok\n"
    assert secure.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert client.get(f"{deployed.url}/", headers={"Host": "other.example"}).status_code == 400


def test_the_deployment_check_passes(deployed):
    done = command("check", "--deploy", "--fail-level=WARNING", **deployed.env)

    assert (done.returncode, done.stderr) == (0, "")


def test_uploads_meet_the_sites_limits_and_logs_hold_no_secret(deployed):
    link = deployed.links["flo"]
    with Visitor(deployed, link) as user:
        search = f"{deployed.url}/search?q=salaries"
        assert user.client.get(search, headers={"Referer": search}).status_code == 200
        file = {"file": ("chats.json", b"[" + b" " * 9 * MB + b"]")}
        upload = user.client.post(f"{deployed.url}/import", files=file)
        assert upload.headers["Location"] == "/chat/transfer"

    for route, size, setting in [("new", 209, "ATTACHMENT"), ("import", 2049, "IMPORT")]:
        announcer = HTTPSConnection(
            "127.0.0.1", deployed.nginx.port, context=deployed.nginx.trust, timeout=30
        )
        head = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": size * MB}
        announcer.request("POST", f"/chat/{route}", b"--b", head)
        with announcer.getresponse() as refusal:
            assert refusal.status == 413
            assert f"AGENT_MAX_{setting}_MB" in refusal.read().decode()
        announcer.close()

    logs = deployed.nginx.logs + deployed.sites[0].log
    assert '"GET /chat/accounts/link" 302' in logs
    assert '"GET /chat/search" 200' in logs
    assert link.partition("token=")[2] not in logs
    assert "salaries" not in logs


class Dying(LoopbackServer):
    """Takes a request and hangs up, as a process does that is killed just then."""

    def __init__(self):
        super().__init__()
        self.methods = []

    def answer(self, exchange):
        self.methods.append(exchange.command)
        exchange.close_connection = True


@pytest.mark.parametrize(("method", "deliveries"), [("GET", 2), ("POST", 1)])
def test_a_post_that_reached_one_process_is_not_given_to_the_other(method, deliveries):
    with Dying() as one, Dying() as other, Nginx([one.server_port, other.server_port]) as nginx:
        url = f"{nginx.origin}/api/create_context?token=secret"
        response = httpx.request(method, url, verify=nginx.trust, trust_env=False, timeout=30)
        wait_for(lambda: " 502 " in nginx.logs)
        assert "secret" not in nginx.logs

    assert response.status_code == 502
    assert one.methods + other.methods == [method] * deliveries
