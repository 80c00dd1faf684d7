"""The page for a screen reader, for a keyboard alone, and in Chinese."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.actions import answers, box, button, wait_until_idle
from tests.browser.screens import screens
from tests.browser.states import SETTINGS, states
from tests.support.provider import Call, Gate, Reply, Think

# The admin's links fade from one theme's colour to the other's.
END_FADES = "document.getAnimations().forEach(each => each.transitionProperty && each.finish())"


@pytest.fixture
def site(start_site):
    return start_site(**SETTINGS)


def serious_findings(page, state):
    """The dark theme differs only in its colours, so it is checked for no more."""
    colours = {"runOnly": ["color-contrast", "link-in-text-block"]}
    for theme, options in (("light", {}), ("dark", colours)):
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        page.evaluate(END_FADES)
        results = Axe().run(page, options=options | {"resultTypes": ["violations"]})
        for rule in results.response["violations"]:
            if rule["impact"] in ("serious", "critical"):
                yield from (f"{state}, {theme}: {rule['id']} {n['target']}" for n in rule["nodes"])


def test_axe_finds_nothing_serious_in_any_state(page, provider):
    found = [each for state in states(page, provider) for each in serious_findings(page, state)]
    assert not found, "\n".join(found)


def test_the_other_screens_pass_axe_and_fit_a_phone(page, site, owner, provider):
    page.set_viewport_size({"width": 375, "height": 700})
    found = []
    for screen in screens(page, site, owner, provider):
        found += serious_findings(page, screen)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, screen
        tops = page.locator(".tabs a").evaluate_all("tabs => tabs.map(tab => tab.offsetTop)")
        assert len(set(tops)) <= 1, f"The tabs of {screen} wrap."
    assert not found, "\n".join(found)


def test_a_keyboard_is_enough_and_chinese_streams(page, provider):
    def press(control):
        for _ in range(60):
            page.keyboard.press("Shift+Tab")
            if control.evaluate("control => control.matches(':focus-visible')"):
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab never reaches {control}.")

    def type_and_send(text):
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    provider.script(Reply(Call("note", {"text": "a"})), Reply("one"), Reply("two"), Reply("three"))
    expect(box(page)).to_be_focused()
    type_and_send("Hi")
    expect(button(page, "Allow")).to_be_visible()
    page.wait_for_load_state()
    wait_until_idle(page)
    for name, answer in (("Allow", "one"), ("Regenerate", "two")):
        press(button(page, name))
        expect(answers(page).last).to_have_text(answer)
        wait_until_idle(page)
        expect(box(page)).to_be_focused()  # and not lost with the button
    press(button(page, "Previous version"))
    expect(answers(page).last).to_have_text("one")
    expect(button(page, "Next version")).to_be_focused()
    press(button(page, "Edit"))
    type_and_send(" again")
    expect(answers(page)).to_have_text(["three"])
    wait_until_idle(page)

    press(page.locator(".account"))
    page.keyboard.press("ArrowUp")  # to the end of the menu
    press(button(page, "简体中文"))
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    page.wait_for_load_state()
    expect(page.get_by_role("textbox", name="消息")).to_be_focused()
    provider.script(Reply(start := Gate(), Think("嗯"), Gate()))
    type_and_send("你好")
    expect(page.locator("footer.streaming")).to_be_visible()
    start.open()
    expect(page.locator(".thinking")).to_have_text("正在思考…")
    page.keyboard.press("Escape")
    expect(page.locator(".notice")).to_have_text("已停止。")
    expect(button(page, "继续")).to_be_visible()
    expect(page.locator("[sse-connect]")).to_have_count(0)
    expect(page.locator("#meter")).to_contain_text("已用")
