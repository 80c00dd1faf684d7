"""The installed wheel inside a host project, under each server."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.actions import answers, box, send, wait_until_idle
from tests.support.replies import Call, Gate, Reply
from tests.support.site import wait_for

LOOKUP = Call("order_status", {"number": 1})
HEADER_STYLE = """() => [...document.querySelectorAll("#shop, #shop *")].map((element) => {
    const { font, color, display, padding, border, boxSizing } = getComputedStyle(element);
    return [font, color, display, padding, border, boxSizing];
})"""


def sign_in(page, url, name):
    """Returns how the host's header looks on the host's own page."""
    page.context.clear_cookies()
    page.goto(f"{url}/assistant/")
    style = page.evaluate(HEADER_STYLE)
    page.get_by_label("Email").fill(f"{name}@example.com")
    page.get_by_label("Password").fill("tea")
    page.get_by_role("button", name="Enter").click()
    expect(box(page)).to_be_visible()
    return style


def post(page, url, **fields):
    token = next(each["value"] for each in page.context.cookies() if each["name"] == "csrftoken")
    return page.request.post(url, form=fields | {"csrfmiddlewaretoken": token})


@pytest.mark.parametrize("server", ["daphne", "uvicorn"])
def test_a_customer_asks_about_their_order_and_another_cannot(server, host, provider, window):
    page = window.new_page()
    with host.serving(server) as (url, process):
        provider.script(Reply(LOOKUP), Reply("It is on its way", gate := Gate(), " to 杭州."))
        style = sign_in(page, url, "customer")
        send(page, "Where is order 1?")
        expect(answers(page).last).to_have_text("It is on its way")
        gate.open()
        expect(answers(page).last).to_have_text("It is on its way to 杭州.")
        expect(page.locator(".tool .result")).to_have_text("shipped to 杭州")
        wait_until_idle(page)
        expect(page.locator("#shop")).to_have_text("Tea shop customer@example.com")
        assert page.evaluate(HEADER_STYLE) == style
        expect(page.locator("link[rel=manifest]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        conversation = page.url
        assert conversation.startswith(f"{url}/assistant/c/")

        # The host's own views: a sync one under ATOMIC_REQUESTS, and an async one.
        provider.script(Reply(LOOKUP), Reply("Shipped."), Reply("Once upon a time."))
        assert (
            post(page, f"{url}/orders/summary", question="Order 1?").json()["answer"] == "Shipped."
        )
        assert post(page, f"{url}/orders/story").text() == "Once upon a time."

        provider.script(Reply(LOOKUP), Reply("I cannot find it."))
        sign_in(page, url, "other")
        send(page, "Where is order 1?")
        expect(page.locator(".tool .result")).to_have_text("The customer has no such order.")
        expect(answers(page).last).to_have_text("I cannot find it.")
        wait_until_idle(page)
        for part in ("", "stream", "export?format=json"):
            assert page.request.get(conversation + part).status == 404
        assert page.request.post(f"{url}/assistant/api/create_context").status == 401
        assert "Traceback" not in host.log

        provider.script(Reply("Half an answer", Gate()))
        send(page, "And order 2?")
        expect(answers(page).last).to_have_text("Half an answer")
        wait_for(lambda: host.rows("SELECT 1 FROM chat_journalentry WHERE instr(data, 'Half')"))
        path = page.url.removeprefix(url)
        page.goto("about:blank")
        process.terminate()
        process.wait(60)

    host.rows("UPDATE chat_run SET lease_expires_at = '2000-01-01' WHERE state = 'running'")
    with host.serving("runserver" if server == "daphne" else server) as (url, _):
        page.goto(url + path)
        expect(page.locator("article .notice")).to_contain_text("Interrupted")
        expect(answers(page).last).to_have_text("Half an answer")


def test_wsgi_is_told_what_to_do(host):
    with (
        host.serving("wsgi") as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
    ):
        form = {"username": "customer@example.com", "password": "tea"}
        token = client.get("/enter/").cookies["csrftoken"]
        client.post("/enter/", data=form | {"csrfmiddlewaretoken": token})
        responses = [client.get("/assistant/"), client.post("/assistant/api/chat")]

    for response in responses:
        assert response.status_code == 501
        assert "daphne or uvicorn" in response.text


def test_the_script_and_the_terminal_client(host, provider):
    provider.script(Reply(LOOKUP), Reply("Shipped."), Reply(LOOKUP), Reply("Still shipped."))

    assert host.run("report.py") == '[order_status {"number": 1}]\nShipped.'
    said = host.run("manage.py", "chat", "-p", "Order 1?", AGENT_OWNER="customer@example.com")

    assert "shipped to 杭州" in said
    assert "Still shipped." in said


def test_the_hosts_own_tests(prepared):
    pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "inside.py"]

    assert "Ran 1 test" in prepared.run("manage.py", "test", "shop")
    assert "1 passed" in prepared.run(*pytest, "--ds", "mysite.settings", "-k", "pages")
    assert "8 passed" in prepared.run(*pytest, "--ds", "with_admin")
