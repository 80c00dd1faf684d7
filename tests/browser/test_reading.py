"""Reading an answer as it arrives, and writing the next question."""

import re

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from playwright.sync_api import expect

from tests.browser.actions import (
    answers,
    box,
    button,
    open_tools,
    send,
    wait_until_idle,
)
from tests.browser.weight import FIRST_VISIT_BYTES, first_visit
from tests.support.provider import Gate, Reply, Think
from tests.support.site import wait_for

# Markup without the ids and the transparent wrappers that patches aim at.
OUTLINE = """article => {
  const copy = article.cloneNode(true);
  for (const block of copy.querySelectorAll(".block")) block.replaceWith(...block.childNodes);
  for (const element of copy.querySelectorAll("[id]")) element.removeAttribute("id");
  return [...copy.querySelectorAll(".reasoning > *, .markdown")].map((part) => part.innerHTML);
}"""
LISTEN = """window.heard = [];
  new MutationObserver((changes) => {
    for (const { target, addedNodes } of changes) {
      if (!target.closest("[aria-live], [role=status], [role=log], [role=alert]")) continue;
      heard.push(...[...addedNodes].map((node) => node.textContent));
    }
  }).observe(document.body, { childList: true, subtree: true });"""
# Headless Chromium counts every tab as visible.
SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_an_answer_ends_as_a_reload_shows_it(page, provider, weather):
    remote = f"{weather.url}/secret"
    text = (
        "**注意：**这里，是**“重点”**吗\n\nFrom $5 to $10, so $x^2$ grows\n\n"
        "```sh\necho $A $B\n```\n\nA List<String>\n\n| h |\n|---|\n| a<br>b |\n\n"
        f'![inline]({remote}1) ![cited][r] <img src="{remote}3">\n\n[r]: {remote}2\n\nEnd'
    )
    pieces = re.findall("(?s).{1,5}", text)
    provider.script(Reply(start := Gate(), Think("hm"), *pieces, gate := Gate(), pace=0.02))
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    send(page, "List<String>")
    page.evaluate(LISTEN)
    start.open()
    answer = answers(page)
    expect(answer).to_contain_text("End")
    assert page.evaluate("heard") == []
    gate.open()
    # What is spoken leaves the page again after some seconds.
    assert wait_for(lambda: page.evaluate("heard")) == [answer.inner_text().strip()]

    streamed = page.locator("article.assistant").evaluate(OUTLINE)
    page.reload()
    assert page.locator("article.assistant").evaluate(OUTLINE) == streamed
    expect(answer.locator("strong")).to_have_text(["注意：", "“重点”"])
    expect(answer).not_to_contain_text("*")
    expect(answer.locator("math")).to_have_count(1)
    expect(answer).to_contain_text("From $5 to $10, so")
    expect(answer.locator("pre code")).to_have_text("echo $A $B")
    expect(page.locator("article")).to_contain_text(["List<String>"] * 2)
    assert answer.locator("td").inner_text() == "a\nb"

    assert [url for url in requests if "secret" in url] == []
    with page.expect_popup():
        page.get_by_role("link", name=f"cited (127.0.0.1:{weather.server_port})").click()
    assert [url for url in requests if "secret" in url] == [f"{remote}2"]


def test_view_selection_and_opened_blocks_stay(page, provider):
    gates = [Gate() for _ in range(3)]
    filler = "".join(f"Paragraph {number}.\n\n" for number in range(40))
    pieces = [filler + "A finished sentence. And", gates[0], " **bold**", gates[1], " unseen"]
    provider.script(Reply(Think("hm"), *pieces, gates[2], "\n\n" + filler))
    send(page, "go")
    expect(answers(page)).to_contain_text("sentence. And")
    for _ in ("closed", "opened by the reader"):
        page.locator(".reasoning summary").dispatch_event("click")
    assert page.evaluate("document.getElementById('scroller').scrollTop -= 100") > 0
    top = answers(page).bounding_box()["y"]
    # It lies in the block that is still growing, and is drawn again.
    answers(page).locator("p").last.evaluate(
        "p => getSelection().setBaseAndExtent(p.firstChild, 2, p.firstChild, 20)"
    )

    def check():
        assert page.evaluate("getSelection().toString()") == "finished sentence."
        assert abs(answers(page).bounding_box()["y"] - top) < 1
        expect(page.locator(".reasoning > div")).to_be_visible()

    gates[0].open()
    expect(answers(page).locator("strong")).to_have_text("bold")
    check()
    page.evaluate(SET_HIDDEN, True)
    gates[1].open()
    page.evaluate(SET_HIDDEN, False)
    expect(answers(page)).to_contain_text("unseen")
    check()
    gates[2].open()
    wait_until_idle(page)
    check()


def test_hidden_tabs_leave_connections_for_the_others(page, provider):
    gate, home, tabs = Gate(timeout=240), page.url, [page]
    provider.respond = lambda body: Reply("half", gate, " and the rest")
    for number in range(9):
        if number:
            tabs.append(page.context.new_page())
            tabs[-1].goto(home)
        send(tabs[-1], "go")
        expect(answers(tabs[-1])).to_have_text(["half"])
        if number < 7:
            tabs[-1].evaluate(SET_HIDDEN, True)

    button(tabs[8], "Stop").click()
    wait_until_idle(tabs[8])
    gate.open()
    expect(answers(tabs[7])).to_have_text(["half and the rest"])
    expect(answers(page)).to_have_text(["half"])
    page.evaluate(SET_HIDDEN, False)
    expect(answers(page)).to_have_text(["half and the rest"])
    wait_until_idle(page)


def test_keys_and_a_draft_that_outlasts_the_sign_in(page, provider, owner):
    provider.script(Reply(Think("hm"), "ok", gate := Gate(), pace=1.1))
    page.evaluate("window.sent = 0; document.addEventListener('submit', () => sent++, true)")
    height = box(page).bounding_box()["height"]
    box(page).fill("你好")
    for order in ("chromium", "safari"):
        box(page).dispatch_event("compositionstart")
        if order == "chromium":
            box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        box(page).dispatch_event("compositionend")
        if order == "safari":
            box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    box(page).press("Shift+Enter")
    expect(box(page)).to_have_value("你好\n")
    assert box(page).bounding_box()["height"] > height
    assert page.evaluate("sent") == 0
    box(page).press("Enter")
    expect(answers(page)).to_have_text(["ok"])
    expect(page.locator(".reasoning summary")).to_contain_text("Thought for")
    open_tools(page)
    page.keyboard.press("Escape")
    expect(page.locator("#tool-list")).to_be_hidden()
    gate.open()
    wait_until_idle(page)
    expect(page.locator("footer.complete")).to_be_visible()  # that Escape stopped nothing

    page.set_viewport_size({"width": 1100, "height": 400})
    box(page).fill("tall\n" * 20)
    expect(button(page, "Regenerate")).to_be_in_viewport()

    page.context.clear_cookies(name="csrftoken")  # a sign-in in another tab replaces it
    box(page).press("Enter")
    expect(page.locator("#alert")).to_contain_text("This page has expired. Reload it")
    page.reload()
    expect(box(page)).to_have_value("tall\n" * 20)

    # A new password ends every sign-in. The server does not know the tests' quick hasher.
    owner.password = PBKDF2PasswordHasher().encode("correct horse", "salt", iterations=1)
    owner.save()
    box(page).fill("a draft")
    button(page, "Send").click()
    expect(button(page, "Sign in")).to_be_visible()
    expect(page.locator("#composer")).to_have_count(0)
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill("correct horse")
    button(page, "Sign in").click()
    expect(box(page)).to_have_value("a draft")
    expect(answers(page)).to_have_text(["ok"])


def test_a_first_visit_is_light_and_a_second_fetches_no_file_again(page, site):
    sizes = first_visit(page)
    assert sum(size for _, size in sizes) < FIRST_VISIT_BYTES
    [(address, size)] = [entry for entry in sizes if "/htmx" in entry[0]]
    script = page.request.get(address)
    assert 10_000 < size < len(script.body()) / 2
    again = page.request.get(address, headers={"If-None-Match": script.headers["etag"]})
    assert again.status == 304
    policy = page.request.get(site.url).headers["content-security-policy"]
    assert {source for rule in policy.split(";") for source in rule.split()[1:]} == {
        "'self'",
        "'none'",
    }
