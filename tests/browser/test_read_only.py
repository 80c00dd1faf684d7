from playwright.sync_api import expect

from chat.models import Conversation
from tests.browser.actions import button, send, wait_until_idle
from tests.support.provider import Reply


def test_an_evaluations_conversation_offers_inspect_and_no_way_to_go_on(page, provider):
    provider.script(Reply("One."))
    send(page, "First?")
    wait_until_idle(page)
    Conversation.objects.update(kind=Conversation.Kind.EVALUATION)
    page.reload()
    expect(page.get_by_text("can only be read")).to_be_visible()
    expect(page.get_by_role("link", name="Inspect")).to_be_visible()
    for name in ("Send", "Regenerate", "Edit"):
        expect(button(page, name)).to_have_count(0)
