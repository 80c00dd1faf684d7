"""An owner evaluates a version and then a draft, and reads what broke."""

from playwright.sync_api import expect

from chat.models import Evaluation
from tests.agents.conftest import make_agent
from tests.reports.conftest import add_cases, support
from tests.support.provider import Gate, Reply


def test_a_draft_is_watched_and_set_beside_the_saved_version(page, site, owner, provider):
    agent = make_agent(owner, instructions="Refund damaged orders.", tools=["calculate"])
    add_cases(agent)
    provider.respond = support
    page.goto(f"{site.url}/agents/support/")
    page.get_by_role("link", name="Evaluations").click()
    page.get_by_role("button", name="Evaluate").dblclick()
    expect(page.locator(".score", has_text="2 of 2 passed")).to_be_visible()
    assert Evaluation.objects.count() == 1

    gate = Gate()
    provider.respond = lambda body: (
        Reply(gate, "Hello") if body["messages"][-1]["content"] == "Hi" else support(body)
    )
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Instructions").fill("Note damaged orders.")
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Evaluate").click()
    report = opened.value
    report.set_viewport_size({"width": 375, "height": 700})
    broken = report.locator("#broke .case > summary")
    broken.press("Enter")
    expect(report.locator("#broke .text ins")).to_have_text("记录")

    gate.open()
    expect(report.get_by_text("too small to tell from chance")).to_be_visible()
    expect(report.locator("#broke .text del")).to_be_visible()
    expect(broken).to_be_focused()
    assert report.evaluate("document.documentElement.scrollWidth") <= 375
    assert agent.versions.count() == 1
