"""Takes a page through the screens beside the chat, each with something on it."""

from playwright.sync_api import expect

from chat.models import Conversation, ModelCall
from tests.agents.conftest import edit, make_agent
from tests.browser.actions import button, follow, send, wait_until_idle
from tests.documents.conftest import add_documents
from tests.reports.conftest import add_cases, support


def screens(page, site, owner, provider):
    """Yields the name of each screen while the page shows it."""
    agent = make_agent(owner, instructions="Refund damaged orders.\n" * 40, tools=["calculate"])
    add_documents(agent, {"refunds.txt": "Refund in full.", "empty.txt": ""})
    add_cases(agent)
    provider.respond = support
    page.goto(f"{site.url}/a/support/")
    send(page, "It came damaged.")
    button(page, "Bad answer").click()
    button(page, "Send rating").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    wait_until_idle(page)
    conversation, call = Conversation.objects.get(), ModelCall.objects.latest("pk")
    edit(agent, instructions="Note damaged orders.")

    tabs = ["", "versions/1", "documents/?q=refund", "ratings/", "cases/", "cases/new"]
    for address in (
        "/agents/",
        *(f"/agents/support/{tab}" for tab in tabs),
        f"/ratings/{agent.ratings.get().pk}/",
        *(f"/c/{conversation.pk}/inspect/call/{call.pk}?tab={tab}" for tab in ("", "stream")),
        *("/approvals/", "/accounts/", "/setup/", "/setup/provider/deepseek/", "/nowhere"),
        "/admin/chat/conversation/",
        "/agents/support/evaluations/",
    ):
        page.goto(site.url + address)
        yield address
    follow(button(page, "Evaluate"))
    expect(page.locator("#results:not([hx-get])")).to_be_visible()
    page.locator(".case > summary").first.click()
    expect(page.locator(".case article")).to_be_visible()
    yield "report"
