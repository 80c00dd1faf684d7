"""The rows' menu, the selection, and a list that stays where it was."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from chat.models import Conversation
from tests.browser.actions import button, follow, send
from tests.support.replies import Reply


@pytest.fixture
def made(owner):
    return Conversation.objects.bulk_create(
        Conversation(owner=owner, title=f"c{n}", updated_at=timezone.now() - timedelta(days=n + 2))
        for n in range(130)
    )


def link(page, title):
    return page.locator("#conversations").get_by_role("link", name=title, exact=True)


def options(page, title):
    return link(page, title).locator("..").get_by_label("Options")


def test_by_keyboard_and_several_at_once(made, page, provider):
    def choose(title, item):
        options(page, title).press("Enter")
        button(page, item).press("Enter")

    choose("c0", "Rename")
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.type("Tea\n")
    expect(options(page, "Tea")).to_be_focused()
    choose("c1", "Archive")
    expect(options(page, "c2")).to_be_focused()

    choose("c2", "Select several")
    link(page, "c4").click(modifiers=["Shift"])
    expect(page.locator("#selection")).to_contain_text("3 selected")
    page.keyboard.press("Enter")
    expect(button(page, "Actions")).to_be_focused()
    button(page, "Move to a folder").click()
    page.get_by_label("Folder name").fill("Work")
    page.keyboard.press("Enter")
    expect(options(page, "c5")).to_be_focused()
    choose("c5", "Move to a folder")
    button(page, "Work").click()
    expect(options(page, "c6")).to_be_focused()
    page.locator("summary", has_text="Work").press("Enter")
    inside = page.locator(".section", has_text="Work").get_by_role("link")
    expect(inside).to_have_text(["c2", "c3", "c4", "c5"])

    button(page, "New folder").click()
    page.get_by_label("Folder name").fill("Home")
    page.keyboard.press("Enter")
    page.locator(".section", has_text="Home").get_by_label("Folder options").press("Enter")
    button(page, "Rename").click()
    page.get_by_label("Folder name").fill("Work")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("You already have a folder of this name.")
    page.keyboard.press("Escape")

    page.locator("summary", has_text="Archived").click()
    follow(link(page, "c1"))
    provider.script(Reply("Back."))
    send(page, "Hello")
    expect(page.locator("#today + li a")).to_have_text("c1")
    expect(link(page, "c1")).to_have_count(1)

    for title in ("c3", "c6"):
        link(page, title).click(modifiers=["Shift"])
    button(page, "Actions").click()
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Delete 6 conversations?")
    follow(button(page.get_by_role("dialog"), "Delete"))  # the open one is among them
    expect(inside).to_have_text(["c2"])
    assert Conversation.objects.count() == 124


def test_the_list_stays_where_it_was(made, page, site):
    def place():
        expect(link(page, "c70")).to_be_visible()
        return link(page, "c70").bounding_box()["y"]

    page.reload()  # the first load draws the list again, for its time zone
    page.locator("#conversations .more").scroll_into_view_if_needed()
    link(page, "c70").scroll_into_view_if_needed()
    before = place()
    follow(link(page, "c70"))
    expect(page.locator(".further")).to_have_count(0)
    assert place() == before
    expect(link(page, "c70")).to_have_attribute("aria-current", "page")

    page.goto(site.url + made[-1].get_absolute_url())
    assert abs(place() - before) < 50  # the row that stands in for its own
    expect(page.locator("#conversations [aria-current]")).to_be_in_viewport()
    expect(page.locator("#conversations [aria-current]")).to_have_text("c129")


def test_so_does_a_list_whose_last_page_is_short(made, page, site):
    Conversation.objects.filter(pk__in=[each.pk for each in made[45:]]).delete()
    page.goto(site.url)
    page.locator("#conversations .more").scroll_into_view_if_needed()
    link(page, "c44").scroll_into_view_if_needed()
    before = link(page, "c38").bounding_box()["y"]
    follow(link(page, "c38"))
    expect(link(page, "c44")).to_be_visible()
    assert link(page, "c38").bounding_box()["y"] == before


def test_a_double_click_in_a_menu_opens_nothing_below_it(made, page, site):
    page.set_viewport_size({"width": 375, "height": 667})  # where the menu lies over the rows
    page.goto(site.url)
    page.locator("#open-drawer").click()
    options(page, "c0").press("Enter")
    page.evaluate("() => { navigation.onnavigate = () => { window.hasLeft = true } }")
    button(page, "Pin").dblclick()
    expect(page.locator("#pinned + li a")).to_have_text("c0")
    assert (page.evaluate("window.hasLeft"), page.url.rstrip("/")) == (None, site.url.rstrip("/"))


def test_an_action_that_fails_says_so_and_can_be_tried_again(made, page, site):
    def rename():
        page.locator("#open-drawer").click()
        options(page, "c0").press("Enter")
        button(page, "Rename").click()

    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(site.url)
    page.route("**/organise/dialog?*", lambda route: route.fulfill(status=502), times=1)
    rename()
    expect(page.locator("#alert")).to_contain_text("502")
    expect(page.locator("#sidebar")).to_be_hidden()
    rename()
    expect(page.get_by_label("Title")).to_have_value("c0")
