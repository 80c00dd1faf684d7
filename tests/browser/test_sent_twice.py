"""Each form of the page is double-clicked, and its request reaches the server twice."""

import json

import pytest
from playwright.sync_api import expect

from chat.models import Conversation, Import, Message, Run
from tests.browser.actions import answers, box, button, open_account_menu, wait_until_idle
from tests.browser.test_tools import SETTINGS, asks
from tests.support.chains import add_chain
from tests.support.provider import Reply
from tests.support.site import wait_for


@pytest.fixture
def site(start_site):
    return start_site(**SETTINGS)


@pytest.fixture
def twice(page):
    """The first copy's answer is lost, and the second goes when what that began has ended."""

    def resend(route):
        route.fetch(max_redirects=0)
        wait_for(lambda: not Run.objects.filter(state="running").exists())
        route.continue_()

    def twice(control, action):
        page.route(f"**/{action}", resend, times=1)
        with page.expect_response(f"**/{action}") as answer:
            control.dblclick()
        return answer.value.status

    return twice


def test_each_form_that_starts_a_run_starts_one(page, site, conversation, provider, twice):
    old = add_chain(conversation, 6, word="word " * 300)
    Message.objects.filter(pk=old[-1]).update(notice="Stopped.", state="stopped")
    page.goto(site.url + conversation.get_absolute_url())

    def once(name, action, reply=None):
        before = len(provider.requests)
        provider.script(reply or Reply(text := f"Answer {before}."))
        assert twice(button(page, name).last, action) == 200
        if not reply:
            expect(page.locator("article", has_text=text)).to_have_count(1)
        assert len(provider.requests) == before + 1
        expect(page.get_by_role("alert")).to_have_count(0)

    once("Continue", "continue/*")
    once("Regenerate", "retry/*")
    assert twice(button(page, "Previous version").last, "branch/*") == 200
    expect(answers(page).last).to_contain_text("Answer 0.")
    once("Regenerate", "retry/*")  # the same button again is no copy
    button(page, "Edit").last.click()
    once("Ask again", "edit/*")
    box(page).fill("Take a note.")
    once("Send", "send", asks("a"))
    once("Allow", "decide")
    wait_until_idle(page)
    once("Compact now", "compact")


def test_the_menu_and_the_import(page, site, conversation, twice):
    page.goto(site.url + conversation.get_absolute_url())
    menu = page.get_by_label("Conversation options")
    menu.click()
    assert twice(button(page, "Pin"), "pin") == 200
    menu.click()
    button(page, "Rename").click()
    page.get_by_label("Title").fill("新名字")
    assert twice(button(page, "Save"), "rename") == 200
    assert Conversation.objects.values_list("title", "is_pinned").get() == ("新名字", True)
    menu.click()
    button(page, "Delete").click()
    with page.expect_navigation(url=f"{site.url}/"):
        twice(button(page.get_by_role("dialog"), "Delete"), "delete")
    assert not Conversation.objects.exists()

    open_account_menu(page)
    page.get_by_role("link", name="Import and export").click()
    form = {
        name: page.locator(f"[name={name}]").input_value()
        for name in ("ticket", "csrfmiddlewaretoken")
    }
    for text in ("one", "one", "another"):
        data = json.dumps([{"role": "user", "content": text}]).encode()
        file = {"name": "chat.json", "mimeType": "application/json", "buffer": data}
        page.request.post(f"{site.url}/import", multipart=form | {"file": file})
        wait_for(Import.objects.filter(state="done").exists)
        assert Import.objects.values_list("added", "known").get() == (1, 0)
    assert Conversation.objects.count() == 2
