"""An asker's open tab, and an approver's list in another browser."""

import pytest
from playwright.sync_api import expect

from tests.agents import desk
from tests.browser.actions import (
    answers,
    button,
    follow,
    open_tools,
    send,
)
from tests.support.ledger import Ledger, refund
from tests.support.provider import Call, Reply
from tests.support.site import command


@pytest.fixture
def ledger(tmp_path):
    (ledger := Ledger(tmp_path)).env["AGENT_TOOLS"] = desk.__file__
    return ledger


@pytest.fixture
def site(start_site, ledger):
    return start_site(**ledger.env)


def test_the_askers_tab_goes_on_by_itself(page, browser, site, provider, stranger, ledger):
    note = Call("note", {"text": "x"})
    provider.script(Reply(refund("a"), refund("b")), Reply(note), Reply("All done."))
    with browser.new_context(
        viewport={"width": 390, "height": 760}, reduced_motion="reduce"
    ) as phone:
        asker = phone.new_page()
        asker.goto(site.url + "/" + command("login", "stranger").stdout.strip().split("/", 3)[3])
        send(asker, "Refund both.")
        expect(asker.locator(".awaited")).to_have_count(2)
        expect(button(asker, "Allow")).to_have_count(0)

        page.reload()
        follow(page.get_by_role("link", name="Approvals 2"))
        button(page, "Allow").first.dblclick()
        expect(page.get_by_text("1 call waits for you.")).to_be_visible()
        expect(asker.get_by_text("Allowed by owner")).to_be_visible()
        button(page, "Deny").click()

        button(asker, "Always allow in this conversation").click()
        expect(answers(asker).last).to_have_text("All done.")
        expect(asker.get_by_text("Denied by owner")).to_be_visible()
        assert ledger.orders == ["a:stranger"]
        open_tools(asker)
        button(asker, "Take back").click()
        expect(button(asker, "Take back")).to_have_count(0)
