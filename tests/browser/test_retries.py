from playwright.sync_api import expect

from tests.browser.actions import answers, send, wait_until_idle
from tests.support.provider import Gate, Reply, Response


def test_the_page_says_why_it_waits_until_words_come(window, start_site, provider):
    page = window.new_page()
    page.goto(start_site(AGENT_RETRIES=1).link)
    busy = Response(503, {"error": {"message": "Server <b>busy</b>"}})
    provider.script(busy, Reply(before := Gate(), "here", after := Gate()))
    send(page, "hi")

    waiting = page.get_by_text("Trying again after")
    expect(waiting).to_contain_text("Server <b>busy</b>")
    page.reload()
    expect(waiting).to_be_visible()
    before.open()
    expect(answers(page)).to_have_text("here")
    expect(waiting).to_have_count(0)
    after.open()
    wait_until_idle(page)
    expect(page.locator(".cost")).to_contain_text("$0.0")
    expect(waiting).to_have_count(0)
