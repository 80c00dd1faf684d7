"""The steps of an answer are open while it streams, and one row once it is done."""

from playwright.sync_api import expect

from tests.browser.actions import answers, button, send, wait_until_idle
from tests.support.provider import Call, Gate, Reply, Think

SUM = Call("calculate", {"expression": "6*7"})
ROW = "Thought · did a calculation"


def test_steps_fold_into_a_row_until_the_user_wants_them_open(page, provider):
    provider.script(
        Reply(Think("hm"), "Let me see.", SUM, Call("calculate", {"expression": "1/0"})),
        Reply(Think("so"), "It is 42.", gate := Gate()),
    )
    send(page, "go")
    steps = [page.locator(".tool.done"), answers(page).first, page.get_by_text("so", exact=True)]

    def check(is_open):
        expect(button(page, ROW)).to_have_attribute("aria-expanded", str(is_open).lower())
        for step in steps:
            expect(step).to_be_visible(visible=is_open)
        expect(page.locator(".tool.error")).to_be_visible()
        expect(answers(page).last).to_be_visible()
        expect(page.get_by_role("link", name="Inspect")).to_have_count(1)

    expect(answers(page).last).to_have_text("It is 42.")
    for step in steps:
        expect(step).to_be_visible()
    gate.open()
    check(False)
    page.reload()
    check(False)
    page.goto(f"{page.url}?at={page.locator('.assistant').first.get_attribute('id')[1:]}")
    check(True)

    page.goto(page.url.partition("?")[0])
    button(page, ROW).press("Enter")
    check(True)
    with page.expect_response("**/steps-open"):
        page.get_by_label("Always show steps").check()
    page.reload()
    check(True)


def test_folding_moves_nothing_that_is_read_and_shuts_nothing_in_use(page, provider):
    lines = "".join(f"Line {number}.\n\n" for number in range(60))
    provider.script(Reply(Think(lines), SUM), Reply(lines, gate := Gate()))
    send(page, "go")
    expect(answers(page).last).to_contain_text("Line 59.")
    line = answers(page).last.get_by_text("Line 10.")
    line.evaluate("line => line.scrollIntoView()")
    top = line.bounding_box()["y"]
    gate.open()
    expect(page.locator(".tool")).to_be_hidden()
    assert abs(line.bounding_box()["y"] - top) < 1

    wait_until_idle(page)
    provider.script(Reply(Think("hm"), SUM), Reply("Done.", gate := Gate()))
    send(page, "again")
    expect(answers(page).last).to_have_text("Done.")
    page.locator(".tool .result").last.focus()
    gate.open()
    expect(button(page, ROW).nth(1)).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".tool .result").last).to_be_focused()
