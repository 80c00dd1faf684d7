"""Nothing that a tab keeps passes to the next user who signs in there."""

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from playwright.sync_api import expect

from tests.browser.actions import (
    box,
    button,
    follow,
    open_account_menu,
    open_prompt,
    send,
    wait_until_idle,
)
from tests.support.chains import add_chain
from tests.support.provider import Reply


def stored(page):
    page.wait_for_load_state()
    kept = page.evaluate("({...sessionStorage})")
    kept.pop("htmx-current-path-for-history", None)  # each page load overwrites it
    return sorted(kept.values())


@pytest.mark.parametrize("leaves_by", ["signing out", "expiry"])
def test_the_next_user_gets_nothing(page, site, conversation, stranger, provider, leaves_by):
    # The server does not know the tests' quick hasher.
    stranger.password = PBKDF2PasswordHasher().encode("correct horse", "salt", iterations=1)
    stranger.save()
    provider.script(Reply("Hello."))
    add_chain(conversation, 2)
    page.goto(site.url + conversation.get_absolute_url())
    page.evaluate("sessionStorage.setItem('cart', 'of the host')")
    button(page, "Edit").click()
    page.get_by_role("textbox", name="Edit your question").fill("秘密 edit")
    page.goto(site.url)
    page.get_by_role("searchbox").fill("秘密 search")
    box(page).fill("秘密 draft")
    open_prompt(page)
    page.get_by_role("textbox", name="System prompt").fill("秘密 prompt")
    button(page, "Save prompt").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert sum("秘密" in value for value in stored(page)) == 4

    if leaves_by == "signing out":
        open_account_menu(page)
        follow(button(page, "Sign out"))
        assert stored(page) == ["of the host"]
    else:
        page.context.clear_cookies()
        page.goto(f"{site.url}/accounts/login/")
    page.get_by_label("Username").fill("stranger")
    page.get_by_label("Password").fill("correct horse")
    follow(button(page, "Sign in"))
    assert stored(page) == ["of the host"]
    for _ in range(2):
        page.go_back()
    expect(page.locator(".account")).to_contain_text("stranger")
    expect(box(page)).to_have_value("")

    send(page, "hi")
    wait_until_idle(page)
    assert "秘密" not in str(provider.requests[0])
