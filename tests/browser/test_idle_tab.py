"""A tab that is shown again catches up on what began elsewhere."""

from playwright.sync_api import expect

from tests.browser.actions import answers, box, send, wait_until_idle
from tests.browser.test_reading import SET_HIDDEN
from tests.support.provider import Gate, Reply


def test_it_joins_a_run_of_another_tab(page, window, provider):
    provider.script(Reply("One."), Reply("Tw", gate := Gate(), "o."))
    send(page, "first")
    expect(answers(page)).to_have_text(["One."])
    wait_until_idle(page)
    with page.expect_response("**/refresh") as nothing_new:
        page.evaluate(SET_HIDDEN, False)
    assert nothing_new.value.status == 204

    box(page).fill("a draft")
    (other := window.new_page()).goto(page.url)
    send(other, "second")
    page.evaluate(SET_HIDDEN, False)
    expect(answers(page)).to_have_text(["One.", "Tw"])
    gate.open()
    expect(answers(page)).to_have_text(["One.", "Two."])
    expect(box(page)).to_have_value("a draft")
