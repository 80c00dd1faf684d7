"""From a thumb down to a case, with the keyboard on a phone's width."""

from playwright.sync_api import expect

from chat.models import Case, Rating
from tests.agents.conftest import make_agent
from tests.browser.actions import answers, button, follow, send, wait_until_idle
from tests.support.provider import Reply


def test_from_a_bad_answer_to_a_case(page, owner, provider):
    make_agent(owner)
    provider.respond = lambda body: Reply("We will refund **some** of it.")
    page.reload()
    follow(page.get_by_role("link", name="客服"))
    page.set_viewport_size({"width": 375, "height": 700})
    send(page, "订单 A-3 坏了。")
    bad, dialog = button(page, "Bad answer").first, page.get_by_role("dialog")
    expect(bad).to_be_visible()
    wait_until_idle(page)

    bad.press("Enter")
    expect(dialog).to_contain_text("The owner of 客服, owner, will be able to read")
    page.keyboard.press("Escape")
    expect(bad).to_be_focused()
    assert not Rating.objects.exists()
    bad.press("Enter")
    expect(dialog.get_by_label("Note (optional)")).to_be_focused()
    page.keyboard.insert_text("字" * 2001)
    button(page, "Send rating").press("Enter")
    expect(dialog).to_contain_text("at most 2000")
    button(page, "Cancel").click()

    button(page, "Good answer").click()
    button(page, "Send rating").click()
    expect(button(page, "Good answer")).to_have_attribute("aria-pressed", "true")
    bad.click()
    button(page, "Withdraw rating").click()
    expect(page.locator(".rate [aria-pressed=true]")).to_have_count(0)
    bad.click()
    dialog.get_by_label("Note (optional)").fill("It names no amount.")
    button(page, "Send rating").click()
    expect(dialog).to_be_hidden()
    send(page, "And later?")
    expect(answers(page)).to_have_count(2)
    wait_until_idle(page)
    expect(bad).to_have_attribute("aria-pressed", "true")

    page.goto(page.url.partition("/c/")[0] + "/agents/support/ratings/")
    follow(page.get_by_role("link", name="We will refund"))
    expect(page.locator(".branch article")).to_have_count(2)
    follow(button(page, "Make a case"))
    page.get_by_label("Text that the answer has").fill("$5")
    follow(button(page, "Save"))
    expect(page.get_by_role("link", name="订单 A-3 坏了。")).to_be_visible()
    assert Case.objects.get().contains == ["$5"]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
