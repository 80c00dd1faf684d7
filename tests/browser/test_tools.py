"""Approving tool calls, watching them end, and switching tools off."""

import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from chat.models import Conversation, Run
from tests.browser.actions import (
    answers,
    button,
    open_tools,
    send,
    wait_until_idle,
)
from tests.browser.relay import Relay
from tests.support.provider import Call, Gate, Reply
from tests.support.site import wait_for

SETTINGS = {"AGENT_TOOLS": Path(__file__).with_name("tools.py"), "AGENT_MAX_STEPS": 3}


@pytest.fixture
def site(start_site):
    return start_site(**SETTINGS)


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "notes.txt").touch()
    return lambda: sorted(path.read_text("utf-8").split())


def asks(*texts):
    return Reply(*(Call("note", {"text": text}) for text in texts))


def card(page, position):
    return page.locator(".tool").nth(position)


def ask(page, count=1):
    send(page, "take notes")
    expect(button(page, "Allow")).to_have_count(count)
    expect(page.locator("[sse-connect]")).to_have_count(0)


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_each_call_is_decided_and_the_last_decision_goes_on(page, provider, notes):
    provider.script(asks("a", "b", "c"), Reply("all ", gate := Gate(), "done"))
    ask(page, 3)
    card(page, 0).get_by_role("textbox").fill("不要")
    button(card(page, 2), "Allow").click()
    expect(card(page, 2)).to_contain_text("Allowed by owner")
    card(page, 0).get_by_role("textbox").press("Enter")
    expect(card(page, 0)).to_contain_text("Denied by owner")
    page.reload()
    expect(page.locator(".state")).to_have_text(["Denied", "Needs approval", "Pending"])
    assert (len(provider.requests), notes()) == (1, [])

    button(page, "Allow").click()
    expect(answers(page)).to_have_text(["", "all"])
    gate.open()
    expect(answers(page)).to_have_text(["", "all done"])
    expect(page.locator(".tool.done .decision")).to_have_text(["Allowed by owner"] * 2)
    expect(page.locator(".tool")).to_have_count(3)
    denial, *rest = results(provider.requests[1])
    assert denial.endswith("They said: 不要")
    assert (rest, notes()) == (["noted b", "noted c"], ["b", "c"])


def test_a_double_click_runs_once_and_a_stale_tab_catches_up(page, window, provider, notes):
    provider.script(asks("a"), Reply("done"))
    ask(page)
    (stale := window.new_page()).goto(page.url)
    button(page, "Allow").dblclick()
    expect(answers(page)).to_have_text(["", "done"])

    button(stale, "Deny").click()
    expect(stale.get_by_role("alert")).to_have_text("That call was allowed already.")
    expect(stale.locator(".tool.done")).to_contain_text("Allowed by owner")
    expect(answers(stale)).to_have_text(["", "done"])
    assert (notes(), len(provider.requests)) == (["a"], 2)


def test_a_new_message_or_stop_denies_what_waits(page, provider, notes):
    provider.script(asks("a"), asks("b"))
    ask(page)
    send(page, "no, the other")
    expect(page.locator(".state")).to_have_text(["Denied", "Needs approval"])
    assert "denied" in results(provider.requests[1])[0]
    expect(page.locator("[sse-connect]")).to_have_count(0)

    button(page, "Stop").click()
    expect(page.locator(".state")).to_have_text(["Denied", "Denied"])
    expect(button(page, "Stop")).to_be_hidden()
    assert notes() == []


def test_an_approval_survives_a_killed_server(window, site, start_site, provider, notes):
    provider.script(asks("a"), Reply("done"))
    with Relay(site) as relay:
        (page := window.new_page()).goto(relay.link)
        ask(page)
        site.kill()
        relay.connect(start_site(**SETTINGS))
        button(page, "Allow").click()
        expect(answers(page)).to_have_text(["", "done"])
    assert notes() == ["a"]


def test_always_asks_no_more_and_continue_passes_the_step_limit(page, provider, notes):
    provider.script(asks("a"), asks("b"), asks("c"), asks("d"), Reply("done"))
    ask(page)
    button(page, "Always allow in this conversation").click()
    expect(page.locator(".notice")).to_contain_text("step limit of 3")
    button(page, "Continue").click()
    expect(answers(page).last).to_have_text("done")
    expect(page.locator(".decision")).to_have_text(["Always allowed by owner"])
    assert notes() == ["a", "b", "c", "d"]


def test_each_card_ends_by_itself_and_a_large_result_opens_whole(page, provider, tmp_path):
    provider.script(Reply(Call("read", {"name": "a"}), Call("read", {"name": "b"})), Reply("ok"))
    (tmp_path / "b").write_text(large := f"<b>head{'字' * 9000}tail", "utf-8")
    send(page, "read")
    expect(card(page, 1)).to_contain_text("6,011 characters left out")
    expect(card(page, 0).locator(".state")).to_have_text("Running")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the whole result").click()
    expect(opened.value.locator("pre")).to_have_text(large)
    (tmp_path / "a").touch()
    expect(page.locator(".tool.done")).to_have_count(2)


def test_switches_change_the_tools_of_the_request(page, provider):
    def flip(name):
        open_tools(page)
        page.get_by_role("checkbox", name=name, exact=True).click()
        page.keyboard.press("Escape")

    provider.script(Reply("one"), Reply("two"))
    flip("note")
    send(page, "hi")
    expect(answers(page)).to_have_text(["one"])
    wait_until_idle(page)
    flip("get_weather")
    wait_for(lambda: Conversation.objects.get().tools_off == ["get_weather", "note"])
    page.reload()
    expect(page.locator("#tools-off")).to_have_text("Tools off: 2")
    flip("note")
    send(page, "again")
    wait_for(lambda: Run.objects.filter(state="done").count() == 2)

    first, second = ({tool["function"]["name"] for tool in r["tools"]} for r in provider.requests)
    assert (first - second, second - first) == ({"get_weather"}, {"note"})


def test_the_list_gains_a_servers_tools_and_shows_one_that_is_down(window, start_site, tmp_path):
    servers = {
        "clock": {"command": sys.executable, "args": ["-m", "mcp_server_time"]},
        "broken": {"command": sys.executable, "args": ["-c", ""]},
    }
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (page := window.new_page()).goto(start_site(AGENT_MCP_CONFIG=config).link)
    open_tools(page)
    (weather := page.get_by_role("checkbox", name="get_weather")).uncheck()
    expect(page.get_by_role("group", name="clock").get_by_role("checkbox")).to_have_count(2)
    expect(page.get_by_text("broken is down.")).to_be_visible()
    expect(page.get_by_text("is connecting")).to_have_count(0)
    expect(weather).not_to_be_checked()
