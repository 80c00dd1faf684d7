"""The model picker, with a second provider whose list is slow."""

import pytest
from playwright.sync_api import expect

from chat import conf
from chat.models import Conversation, Preferences
from tests.browser.actions import (
    answers,
    box,
    button,
    open_models,
    pick_model,
    send,
    wait_until_idle,
)
from tests.support.provider import Reply
from tests.support.site import wait_for
from tests.support.vendors import ModelList, write_providers

MANY = [f"vendor/model-{number:03}" for number in range(400)]


@pytest.fixture
def slow():
    with ModelList(
        "plain", "<b>late</b>", "通义千问", *MANY, "nomic-embed-text", ready=False
    ) as server:
        yield server


@pytest.fixture
def site(start_site, slow):
    """The server follows the file, so it stays until the test ends."""
    write_providers(conf.home(), f'[providers.work]\nbase_url = "{slow.url}"\nmodel = "plain"')
    try:
        yield start_site()
    finally:
        conf.providers_file().unlink(missing_ok=True)


def test_lists_fill_the_picker_and_the_switches_follow_the_model(page, slow):
    listed, effort = page.get_by_role("listbox"), page.get_by_label("Effort")
    open_models(page)
    models = ["deepseek-flash", "deepseek-v4-pro", "plain"]
    expect(listed.get_by_role("option")).to_have_text(models)
    expect(effort).to_be_visible()

    listed.get_by_text("plain").click()
    open_models(page)
    expect(page.get_by_label("Thinking")).to_be_hidden()
    expect(effort).to_be_hidden()
    slow.ready.set()
    work = listed.get_by_role("group", name="work").get_by_role("option")
    expect(work).to_have_text(["plain", "<b>late</b>", *MANY, "通义千问"])
    expect(listed.get_by_role("option", selected=True)).to_have_text("plain")

    listed.get_by_text("deepseek-v4-pro").click()
    open_models(page)
    expect(page.get_by_label("Thinking")).to_be_checked()
    levels = ["Default effort", "Low effort", "High effort", "Maximum effort"]
    expect(effort.locator("option")).to_have_text(levels)


def test_models_are_searched_and_chosen_by_keyboard(page, slow, provider):
    slow.ready.set()
    name, options = page.locator("#model-name"), page.get_by_role("listbox").get_by_role("option")
    box(page).fill("not yet")
    page.locator("#open-models").press("Enter")
    page.keyboard.type("39 WORK l-3")
    expect(options).to_have_count(11)
    for key in ("ArrowDown", "ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(name).to_have_text("vendor/model-399")

    page.keyboard.press("Enter")
    cdp = page.context.new_cdp_session(page)
    cdp.send(
        "Input.imeSetComposition", {"text": "qian'wen", "selectionStart": 8, "selectionEnd": 8}
    )
    page.get_by_label("Search models").dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(options).to_have_count(405)
    cdp.send("Input.insertText", {"text": "千问"})
    expect(options).to_have_text(["通义千问"])
    page.keyboard.type("?")
    expect(page.get_by_text("No model has that name.")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("#open-models")).to_be_focused()
    expect(name).to_have_text("vendor/model-399")
    expect(box(page)).to_have_value("not yet")
    assert not Conversation.objects.exists()


def test_the_choice_is_remembered_and_regenerate_uses_the_picker(page, provider):
    provider.respond = lambda body: Reply(f"{body['model']} {body.get('reasoning_effort')}")
    pick_model(page, "deepseek-v4-pro")
    open_models(page)
    page.get_by_label("Effort").select_option("max")
    page.keyboard.press("Escape")
    wait_for(lambda: Preferences.objects.filter(effort="max").exists())
    page.reload()
    send(page, "hi")
    expect(answers(page)).to_have_text(["deepseek-v4-pro max"])
    wait_until_idle(page)

    page.reload()
    expect(page.locator("#model-name")).to_have_text("deepseek-v4-pro")
    pick_model(page, "deepseek-flash")
    button(page, "Regenerate").click()
    expect(answers(page)).to_have_text(["deepseek-flash max"])
    assert Conversation.objects.get().model == "deepseek:deepseek-flash"


def test_a_page_from_before_a_provider_was_removed_sends_nothing(page, provider):
    pick_model(page, "plain")
    conf.providers_file().unlink()
    box(page).fill("for work only")
    button(page, "Send").click()
    expect(page.locator("#alert")).to_contain_text("not configured")
    expect(box(page)).to_have_value("for work only")
    assert provider.requests == []
