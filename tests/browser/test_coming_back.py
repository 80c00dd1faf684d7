"""A run goes on whatever happens to the tab, and the tab shows each word once."""

import pytest
from playwright.sync_api import expect

from chat.models import Conversation, JournalEntry, Run
from tests.browser.actions import answers, box, button, follow, send, wait_until_idle
from tests.browser.relay import Relay
from tests.support.provider import Gate, Reply, Think
from tests.support.site import wait_for


def words(first, last):
    return [f"w{number} " for number in range(first, last + 1)]


def text(last):
    return "".join(words(1, last))


def reconnecting(page):
    return page.get_by_role("status").filter(has_text="Reconnecting")


@pytest.fixture
def relay(site):
    with Relay(site) as relay:
        yield relay


@pytest.fixture
def remote(window, relay):
    """A signed-in tab on the far side of the relay."""
    page = window.new_page()
    page.goto(relay.link)
    return page


def test_a_reload_inside_a_code_block_loses_and_doubles_nothing(page, provider):
    provider.script(Reply("```\n", *words(1, 50), gate := Gate(), *words(51, 200), "\n```"))
    send(page, "count")
    code = answers(page).locator("pre")
    expect(code).to_have_text([text(50)])
    box(page).fill("a draft")

    page.reload()
    expect(code).to_have_text([text(50)])
    gate.open()
    wait_until_idle(page)

    expect(code).to_have_text([text(200)])
    expect(box(page)).to_have_value("a draft")
    assert len(provider.requests) == 1


def test_a_tab_that_was_offline_says_so_and_catches_up(remote, relay, site, provider):
    gates = Gate(), Gate(), Gate()
    provider.script(
        Reply(Think("hm"), "w1 ", gates[0], "w2 ", gates[1], "w3 ", gates[2], "w4 "),
    )
    send(remote, "count")
    expect(answers(remote)).to_have_text([text(1)])

    relay.cut()
    expect(reconnecting(remote)).to_be_visible()
    gates[0].open()
    assert gates[1].reached.wait(30)
    expect(answers(remote)).to_have_text([text(1)])
    relay.connect(site)
    expect(answers(remote)).to_have_text([text(2)])
    expect(reconnecting(remote)).to_be_hidden()
    gates[1].open()
    expect(answers(remote)).to_have_text([text(3)])

    relay.cut()
    gates[2].open()
    wait_for(Run.objects.filter(state="done").exists)
    relay.connect(site)
    wait_until_idle(remote)
    expect(answers(remote)).to_have_text([text(4)])
    expect(remote.locator(".reasoning > div")).to_have_text(["hm"])
    expect(reconnecting(remote)).to_be_hidden()


def test_a_tab_outlives_a_killed_server_and_continues(remote, relay, site, start_site, provider):
    provider.script(Reply(text(20), Gate()), Reply("the rest"), Reply("afresh"))
    send(remote, "count")
    expect(answers(remote)).to_have_text([text(20)])
    wait_for(lambda: b"w20" in b"".join(entry.data for entry in JournalEntry.objects.all()))

    site.kill()
    expect(reconnecting(remote)).to_be_visible()
    relay.connect(start_site())
    expect(reconnecting(remote)).to_be_hidden()
    expect(answers(remote)).to_have_text([text(20)])
    Run.objects.live().update(lease_expires_at="2000-01-01T00:00Z")

    expect(remote.locator(".notice")).to_contain_text("Interrupted")
    expect(answers(remote)).to_have_text([text(20)])
    button(remote, "Continue").click()
    expect(answers(remote)).to_have_text([text(20) + "the rest"])
    wait_until_idle(remote)
    button(remote, "Regenerate").click()
    expect(answers(remote)).to_have_text(["afresh"])
    assert provider.refusals == []


def test_a_tab_that_was_offline_learns_of_a_deletion_or_a_sign_out(remote, relay, site, provider):
    provider.respond = lambda body: Reply("half", Gate())
    send(remote, "one")
    expect(answers(remote)).to_have_text(["half"])
    relay.cut()
    Conversation.objects.all().delete()
    relay.connect(site)
    expect(remote.get_by_role("alert")).to_contain_text("has been deleted")
    wait_until_idle(remote)

    follow(remote.get_by_role("link", name="New conversation"))
    send(remote, "two")
    expect(answers(remote)).to_have_text(["half"])
    relay.cut()
    remote.context.clear_cookies()
    relay.connect(site)
    expect(button(remote, "Sign in")).to_be_visible()


def test_the_list_marks_a_run_that_goes_on_in_another_conversation(page, provider):
    provider.script(Reply("w1 ", first := Gate(), "w2 ", second := Gate(), "w3 "))
    mark = page.get_by_role("listitem").filter(has_text="count").get_by_label("Answering")
    send(page, "count")
    expect(answers(page)).to_have_text([text(1)])

    follow(page.get_by_role("link", name="New conversation"))
    expect(mark).to_be_visible()
    first.open()
    page.go_back()
    expect(answers(page)).to_have_text([text(2)])
    follow(page.get_by_role("link", name="New conversation"))
    expect(mark).to_be_visible()
    second.open()
    expect(mark).to_have_count(0)

    page.get_by_role("link", name="count").click()
    expect(answers(page)).to_have_text([text(3)])
    assert (len(provider.requests), provider.disconnects) == (1, 0)


def test_a_finished_run_is_not_watched_again(page, provider):
    # Only an EventSource that is not closed, or a timer, can ask again.
    page.add_init_script(
        """window.sources = [];
        window.EventSource = class extends EventSource {
          constructor(...args) { super(...args); sources.push(this); }
        };"""
    )
    page.clock.install()
    provider.script(Reply("w1 ", gate := Gate(), "w2 "))
    send(page, "count")
    expect(answers(page)).to_have_text([text(1)])
    gate.open()
    wait_until_idle(page)

    page.clock.run_for(120_000)
    assert page.evaluate("sources.map(s => s.readyState === s.CLOSED)") == [True]
    expect(answers(page)).to_have_text([text(2)])
    page.reload()
    assert page.evaluate("sources.length") == 0
