"""From the account page's example to the conversation that it makes."""

from playwright.sync_api import expect

from tests.browser.actions import answers, button, follow, open_account_menu
from tests.support.provider import Reply


def test_the_example_runs_and_is_listed_under_the_tokens_name(page, site, provider, capsys):
    provider.script(Reply("你好。"))
    page.goto(f"{site.url}/accounts/")
    page.get_by_label("Name", exact=True).fill("editor")
    follow(button(page, "Create a token"))
    exec(page.locator("#example").inner_text(), names := {})
    names["client"].close()
    assert capsys.readouterr().out == "你好。\n"

    page.goto(site.url)
    open_account_menu(page)
    for name in ("API conversations", "editor", "Hello"):
        follow(page.get_by_role("link", name=name, exact=True))
    expect(answers(page).last).to_have_text("你好。")
