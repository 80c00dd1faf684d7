"""Two answers side by side, by keyboard, through an approval, a reload and a killed server."""

from pathlib import Path

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from chat.models import Conversation, JournalEntry, Run
from tests.browser.actions import answers, button, follow, send, wait_until_idle
from tests.support.provider import Call, Gate, Reply
from tests.support.site import wait_for

SETTINGS = {"AGENT_TOOLS": Path(__file__).with_name("tools.py")}


@pytest.fixture
def site(start_site):
    return start_site(**SETTINGS)


def note(text):
    return Call("note", {"text": text})


def compare(page):
    button(page, "Compare").first.press("Enter")
    expect(page.get_by_role("combobox", name="Search models")).to_be_focused()
    page.keyboard.type("pro")
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_second_streams_beside_the_first_and_is_chosen(page, provider, tmp_path):
    provider.script(Reply(note("a")), Reply("First."), Reply("Later."))
    send(page, "take notes")
    button(page, "Allow").click()
    expect(answers(page).last).to_have_text("First.")
    wait_until_idle(page)
    send(page, "more")
    expect(button(page, "Compare")).to_have_count(2)

    provider.script(Reply(note("a"), note("b")), Reply("Sec", gate := Gate(), "ond."))
    compare(page)
    expect(page.locator(".second")).to_contain_text("Needs approval")
    expect(page.locator("#messages > article .tool").first).to_contain_text("Reused")
    button(page, "Allow").click()
    expect(answers(page).last).to_have_text("Sec")
    page.reload()
    expect(answers(page).last).to_have_text("Sec")
    gate.open()
    expect(page.locator(".second")).to_contain_text("$")
    left, right = (page.get_by_text(text).first.bounding_box() for text in ("First.", "Second."))
    assert left["x"] + left["width"] < right["x"]
    assert left["y"] == right["y"]

    follow(button(page, "Use this answer"))
    expect(answers(page).last).to_have_text("Second.")
    expect(page.locator("#model-name")).to_have_text("deepseek-v4-pro")
    button(page, "Previous version").click()
    expect(answers(page).last).to_have_text("Later.")
    assert (tmp_path / "notes.txt").read_text().split() == ["a", "b"]


def test_another_process_follows_it_and_recovers_it(page, provider, site, start_site):
    provider.script(Reply("First."), Reply("Half", Gate()))
    send(page, "hi")
    compare(page)
    wait_for(JournalEntry.objects.exists)
    leaf = Conversation.objects.get().leaf
    page.goto(start_site(**SETTINGS).url + leaf.conversation.get_absolute_url())
    expect(answers(page)).to_have_text(["First."])
    follow(page.get_by_role("link", name="Show the comparison"))
    expect(answers(page)).to_have_text(["First.", "Half"])

    site.kill()
    Run.objects.live().update(lease_expires_at=timezone.now())
    expect(button(page, "Use this answer")).to_be_visible()
    expect(answers(page)).to_have_text(["First.", "Half"])
    assert (Run.objects.last().state, Conversation.objects.get().leaf) == ("interrupted", leaf)
