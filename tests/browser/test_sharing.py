"""From the Share button to a colleague's copy, with the keyboard on a phone's width."""

from playwright.sync_api import expect

from chat.models import Conversation, Share
from tests.browser.actions import answers, button, follow, send, wait_until_idle
from tests.support.provider import Reply


def test_from_a_link_to_a_copy(page, provider):
    provider.respond = lambda body: Reply("We will refund **some** of it.")
    page.set_viewport_size({"width": 375, "height": 700})
    page.context.grant_permissions(["clipboard-read"])
    send(page, "订单 A-3 坏了。")
    expect(answers(page)).to_contain_text("of it.")
    wait_until_idle(page)
    share, dialog = page.locator("#share"), page.get_by_role("dialog")

    share.press("Enter")
    expect(button(dialog, "Create link")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(dialog, "Copy")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(dialog, "Copied")).to_be_visible()
    address = page.evaluate("navigator.clipboard.readText()")
    assert address.endswith(Share.objects.get().address)
    dialog.get_by_role("textbox").press("Enter")
    dialog.get_by_label("With reasoning and tool calls").check()
    button(dialog, "Create link").dblclick()
    expect(button(dialog, "Revoke")).to_have_count(2)
    button(dialog, "Revoke").first.dblclick()
    expect(button(dialog, "Revoke")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(share).to_be_focused()
    assert not Share.objects.get().has_steps

    page.goto(address)
    expect(answers(page)).to_have_text("We will refund some of it.")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    button(page, "Copy").press("Enter")
    assert page.evaluate("navigator.clipboard.readText()") == "We will refund **some** of it."
    follow(button(page, "Continue in a copy"))
    send(page, "And later?")
    expect(answers(page)).to_have_count(2)
    wait_until_idle(page)
    assert Conversation.objects.count() == 2


def test_a_tab_shares_its_own_branch(page, provider):
    provider.script(Reply("First."), Reply("Second."))
    send(page, "hi")
    expect(answers(page)).to_have_text("First.")
    wait_until_idle(page)
    first = Conversation.objects.get().leaf
    button(page, "Regenerate").click()
    expect(answers(page)).to_have_text("Second.")
    page.goto(f"{page.url}?at={first.pk}")
    page.locator("#share").click()
    button(page, "Create link").click()
    page.goto(page.get_by_role("textbox", name="Link").input_value())
    expect(answers(page)).to_have_text("First.")
