"""The model picker, with a second provider whose list is slow."""

import pytest
from playwright.sync_api import expect

from chat import conf
from chat.models import Conversation
from tests.browser.actions import answers, box, button, send, wait_until_idle
from tests.support.provider import Reply
from tests.support.vendors import ModelList, write_providers


@pytest.fixture
def slow():
    with ModelList("plain", "<b>late</b>", "nomic-embed-text", ready=False) as server:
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
    picker, effort = page.get_by_label("Model"), page.get_by_label("Effort")
    expect(picker.locator("option")).to_have_text(["deepseek-flash", "deepseek-v4-pro", "plain"])
    expect(effort).to_be_visible()

    picker.select_option("work:plain")
    expect(page.get_by_label("Thinking")).to_be_hidden()
    expect(effort).to_be_hidden()
    slow.ready.set()
    expect(picker.locator("[label=work] option")).to_have_text(["plain", "<b>late</b>"])
    expect(picker).to_have_value("work:plain")

    picker.select_option("deepseek:deepseek-v4-pro")
    expect(page.get_by_label("Thinking")).to_be_checked()
    levels = ["Default effort", "Low effort", "High effort", "Maximum effort"]
    expect(effort.locator("option")).to_have_text(levels)


def test_the_choice_is_remembered_and_regenerate_uses_the_picker(page, provider):
    provider.respond = lambda body: Reply(f"{body['model']} {body.get('reasoning_effort')}")
    picker = page.get_by_label("Model")
    picker.select_option("deepseek:deepseek-v4-pro")
    page.get_by_label("Effort").select_option("max")
    send(page, "hi")
    expect(answers(page)).to_have_text(["deepseek-v4-pro max"])
    wait_until_idle(page)

    page.reload()
    expect(picker).to_have_value("deepseek:deepseek-v4-pro")
    picker.select_option("deepseek:deepseek-flash")
    button(page, "Regenerate").click()
    expect(answers(page)).to_have_text(["deepseek-flash max"])
    assert Conversation.objects.get().model == "deepseek:deepseek-flash"


def test_a_page_from_before_a_provider_was_removed_sends_nothing(page, provider):
    page.get_by_label("Model").select_option("work:plain")
    conf.providers_file().unlink()
    box(page).fill("for work only")
    button(page, "Send").click()
    expect(page.locator("#alert")).to_contain_text("not configured")
    expect(box(page)).to_have_value("for work only")
    assert provider.requests == []
