"""An answer that is cut short and continued reads and copies as one."""

from playwright.sync_api import expect

from tests.browser.actions import answers, button, send, wait_until_idle
from tests.support.provider import Gate, Reply, Think

CODE = "def main():\n    # say it\n    print(__name__)"
WHOLE = f"Run:\n\n```python\n{CODE}\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |"


def copied(page, control):
    control.click()
    return page.evaluate("navigator.clipboard.readText()")


def test_code_and_a_table_continued_twice(page, window, provider):
    window.grant_permissions(["clipboard-read"])
    again = ["``", "`python\n", "    # say it\n", "    print(__name__)", gate := Gate()]
    provider.script(
        Reply("Run:\n\n```python\ndef main():\n    # sa", finish="length"),
        Reply(Think("hm"), *again, "\n```\n\n| a | b |\n|---|---|\n| 1 ", finish="length"),
        Reply("| 2 |\n| 3 | 4 |"),
    )
    send(page, "hi")
    button(page, "Continue").click()
    for _ in range(2):
        expect(page.locator("pre code")).to_have_text([CODE])
        page.reload()
    gate.open()
    expect(page.locator("td").first).to_have_text("1")
    button(page, "Continue").click()
    expect(page.locator("#spoken")).to_contain_text("4")
    wait_until_idle(page)

    for _ in range(2):
        expect(answers(page)).to_have_count(1)
        expect(page.get_by_text("Continued in the answer above.")).to_have_count(2)
        expect(page.locator("td")).to_have_text(["1", "2", "3", "4"])
        assert copied(page, button(page, "Copy code")) == CODE
        assert [copied(page, each) for each in button(page, "Copy").all()[1:]] == [WHOLE]
        page.reload()
    export = page.request.get(page.url + "export?format=md").text()
    assert export.endswith(f"{WHOLE}\n\n")
    assert export.count("## Assistant") == 1


def test_an_action_is_shown_though_its_button_was_redrawn_meanwhile(page, provider):
    def redraw(route):
        page.evaluate("document.querySelector('.continue').closest('footer').replaceChildren()")
        route.continue_()

    provider.script(Reply("One,", finish="length"), Reply(" two", Gate()))
    send(page, "hi")
    page.route("**/continue/*", redraw)
    button(page, "Continue").click()

    expect(answers(page)).to_have_text(["One, two"])
    expect(button(page, "Continue")).to_have_count(0)
