"""Following a citation with the mouse and the keyboard, on a phone."""

from dataclasses import replace

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat.models import Conversation
from tests.agents.conftest import make_agent
from tests.browser.actions import answers, button, send, wait_until_idle
from tests.documents.conftest import add_documents
from tests.documents.test_citations import OTHER, POLICY, TEXT, add_turn
from tests.support.provider import Gate, Reply


def test_a_citation_opens_its_passage_while_the_answer_goes_on(page, provider, conversation, site):
    add_turn(conversation, None, "I have looked.", POLICY, OTHER)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(site.url + conversation.get_absolute_url())
    provider.script(Reply(f"14 days[cite:{POLICY.id}], or [cite:12", gate := Gate(), "345678]."))
    send(page, "Sure?")
    citation, dialog = page.get_by_role("link", name="Source 1"), page.get_by_role("dialog")
    citation.press("Enter")
    expect(dialog).to_be_visible()
    assert dialog.locator(".passage").text_content() == TEXT
    assert answers(page).last.text_content().strip() == "14 days1, or"
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(citation).to_be_focused()
    gate.open()
    expect(answers(page).last).to_contain_text("or unsupported citation.Sources")
    wait_until_idle(page)

    found = Axe().run(page).response["violations"]
    page.emulate_media(color_scheme="dark")
    found += Axe().run(page).response["violations"]
    answers(page).last.locator(".sources a").dblclick()
    expect(dialog).to_be_visible()
    found += Axe().run(page).response["violations"]
    assert [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]] == []
    assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")


def test_the_dialog_leads_to_the_document_and_closes_by_mouse(page, conversation, site):
    add_documents(agent := make_agent(conversation.owner), {POLICY.document: TEXT})
    Conversation.objects.update(agent=agent)
    source = replace(POLICY, text="long " * 60, version=agent.documents.get().digest[:8])
    add_turn(conversation, None, f"14 days[cite:{source.id}].", source)
    page.goto(site.url + conversation.get_absolute_url())
    button(page, "Searched the documents").click()
    assert page.locator(".tool .sources").evaluate("card => card.scrollWidth <= card.clientWidth")
    citation, dialog = page.get_by_role("link", name="Source 1"), page.get_by_role("dialog")

    citation.click()
    with page.expect_download() as download:
        dialog.get_by_role("link", name="Open at page 3").click()
    assert download.value.path().read_bytes() == TEXT.encode()
    dialog.locator(".passage").hover()
    page.mouse.down()
    page.mouse.move(5, 5)
    page.mouse.up()
    button(page, "Close").click()
    expect(dialog).to_be_hidden()

    citation.click()
    expect(dialog).to_be_visible()
    page.mouse.click(5, 5)
    expect(dialog).to_be_hidden()
