"""An agent in the browser: its starters, a newer version, and the dialog for the system prompt."""

from playwright.sync_api import expect

from chat.models import Conversation
from tests.agents.conftest import edit, make_agent
from tests.browser.actions import (
    answers,
    button,
    follow,
    open_prompt,
    open_tools,
    send,
    wait_until_idle,
)
from tests.support.provider import Reply

PRO = "deepseek:deepseek-v4-pro"


def test_from_a_starter_to_a_newer_version(page, owner, provider):
    agent = make_agent(owner, starters=["订单在哪？"], tools=["calculate"])
    provider.respond = lambda body: Reply(body["messages"][0]["content"])
    page.reload()
    follow(page.get_by_role("link", name="客服"))
    prompt, own = page.get_by_role("textbox", name="System prompt"), page.locator("#own-prompt")

    button(page, "Files, tools and prompt").press("Enter")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(prompt).to_be_focused()
    prompt.fill("Be\nbrief.")
    button(page, "Close").click()
    expect(page.locator("#open-tools")).to_be_focused()
    open_prompt(page)
    expect(prompt).to_have_value("You help with orders.")
    button(page, "Bring back unsaved text").click()
    button(page, "Save prompt").click()
    expect(own).to_be_visible()
    page.reload()
    expect(own).to_be_visible()
    follow(button(page, "订单在哪？"))
    expect(answers(page)).to_have_text("Be brief.", use_inner_text=True)
    wait_until_idle(page)

    open_prompt(page)
    prompt.fill("字" * 50_001)
    button(page, "Save prompt").click()
    expect(page.get_by_role("dialog")).to_contain_text("50,001 characters")
    page.keyboard.press("Escape")
    button(page, "Go back to the agent's").click()
    expect(own).to_be_hidden()

    edit(agent, title="售后", instructions="Refund.", model=PRO, tools=["current_time"])
    send(page, "Again")
    expect(answers(page).last).to_have_text("Refund.")
    expect(page.locator("#agent-label")).to_have_text("售后")
    expect(page.locator("[name=model]")).to_have_value(PRO)
    open_tools(page)
    expect(page.locator("#tool-list code")).to_have_text(["current_time"])
    page.keyboard.press("Escape")
    expect(page.locator("#tool-list")).to_be_hidden()
    open_prompt(page)
    expect(prompt).to_have_value("Refund.")
    assert Conversation.objects.get().own_settings == []
