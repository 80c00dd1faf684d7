"""Connecting an account at an MCP server, from the Tools menu and from a call's card."""

import json

from playwright.sync_api import expect

from tests.browser.actions import answers, button, follow, open_tools, send, wait_until_idle
from tests.mcp.hosted import hosted_server
from tests.support.provider import Call, Reply


def click_across_a_refetch(page, name):
    """The menu's own request, which opening it sends, is answered while the button is down."""
    held = []
    page.route("**/servers*", lambda route: held.append(route), times=1)
    with page.expect_request("**/servers*"):
        open_tools(page)
    button(page, name).hover()
    page.mouse.down()
    page.evaluate("document.addEventListener('htmx:afterRequest', () => (window.came = true))")
    held[0].continue_()
    page.wait_for_function("() => window.came")
    with page.expect_navigation():
        page.mouse.up()


def test_an_account_is_connected_lapses_and_is_disconnected(window, start_site, provider, tmp_path):
    with hosted_server(tmp_path) as hosted:
        name = 'Ann\'s "notes"'
        (config := tmp_path / "mcp.json").write_text(json.dumps({"servers": {name: hosted.entry}}))
        (page := window.new_page()).goto(start_site(AGENT_MCP_CONFIG=config).link)
        open_tools(page)
        follow(button(page, "Connect"))
        open_tools(page)
        whoami = page.get_by_role("checkbox", name="whoami")
        provider.script(Reply(Call(whoami.input_value(), {})), Reply("Please connect."))
        open_tools(page)
        hosted.control(end=["access", "refresh"])
        send(page, "Who am I?")
        expect(answers(page).last).to_have_text("Please connect.")
        wait_until_idle(page)
        address = page.url
        follow(button(page.locator(".tool"), "Connect again"))
        assert (page.url, hosted.control()["live"]) == (address, 1)
        click_across_a_refetch(page, "Disconnect")
        open_tools(page)
        expect(button(page, "Connect")).to_be_visible()
        expect(whoami).to_have_count(0)
