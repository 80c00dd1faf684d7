"""What a person does on the page."""

from playwright.sync_api import expect


def box(page):
    return page.get_by_role("textbox", name="Message")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def follow(control):
    """Click what leads to another page. That shows before its scripts have run."""
    with control.page.expect_navigation():
        control.click()


def send(page, text):
    box(page).fill(text)
    button(page, "Send").click()
    expect(page.locator("article.user").last).to_have_text(text)
    page.wait_for_load_state()  # a first message leads to another page


def answers(page):
    return page.locator("article.assistant .markdown")


def wait_until_idle(page):
    expect(button(page, "Send")).to_be_visible()


def open_tools(page):
    page.locator("#open-tools").click()


def open_prompt(page):
    open_tools(page)
    page.locator("#prompt").click()


def open_models(page):
    page.locator("#open-models").click()


def pick_model(page, name):
    open_models(page)
    page.get_by_role("option", name=name, exact=True).click()


def open_account_menu(page):
    page.locator("[popovertarget=account-menu]").click()
