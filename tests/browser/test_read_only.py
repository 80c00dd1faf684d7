import pytest
from playwright.sync_api import expect

from chat.models import Conversation
from tests.browser.actions import answers, button, send, wait_until_idle
from tests.support import refunds
from tests.support.provider import Call, Gate, Reply


@pytest.fixture
def site(start_site, tmp_path):
    return start_site(AGENT_TOOLS=refunds.__file__, REFUNDS=str(tmp_path / "refunds"))


def test_in_one_from_v1_a_call_is_allowed_and_the_answer_watched_and_stopped(page, provider):
    provider.script(Reply(Call("refund", {"order": "a"})), Reply("It is", Gate(), " done."))
    send(page, "Refund a.")
    expect(button(page, "Deny")).to_be_visible()
    Conversation.objects.update(kind=Conversation.Kind.RELAY, token_name="editor")
    page.reload()
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(answers(page).last).to_have_text("It is")
    button(page, "Stop").click()
    expect(page.locator("footer.stopped")).to_be_visible()
    for name in ("Stop", "Send", "Continue", "Retry", "Edit"):
        expect(button(page, name)).to_have_count(0)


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
