"""Connecting an account at an MCP server, from the Tools menu and from a call's card."""

import json

from playwright.sync_api import expect

from tests.browser.actions import answers, button, follow, send, wait_until_idle
from tests.mcp.hosted import hosted_server
from tests.support.provider import Call, Reply


def open_menu(summary):
    """Opening it replaces its buttons, and a click that spans that moment is lost."""
    with summary.page.expect_response(lambda response: "/servers" in response.url):
        summary.click()
    expect(summary.page.locator("#tools .htmx-request")).to_have_count(0)


def test_an_account_is_connected_lapses_and_is_disconnected(window, start_site, provider, tmp_path):
    with hosted_server(tmp_path) as hosted:
        name = 'Ann\'s "notes"'
        (config := tmp_path / "mcp.json").write_text(json.dumps({"servers": {name: hosted.entry}}))
        (page := window.new_page()).goto(start_site(AGENT_MCP_CONFIG=config).link)
        tools = page.get_by_text("Tools", exact=True)
        open_menu(tools)
        follow(button(page, "Connect"))
        tools.click()
        whoami = page.get_by_role("checkbox", name="whoami")
        provider.script(Reply(Call(whoami.input_value(), {})), Reply("Please connect."))
        tools.click()
        hosted.control(end=["access", "refresh"])
        send(page, "Who am I?")
        expect(answers(page).last).to_have_text("Please connect.")
        wait_until_idle(page)
        address = page.url
        follow(button(page.locator(".tool"), "Connect again"))
        assert (page.url, hosted.control()["live"]) == (address, 1)
        open_menu(tools)
        follow(button(page, "Disconnect"))
        tools.click()
        expect(button(page, "Connect")).to_be_visible()
        expect(whoami).to_have_count(0)
