"""Editing, copying, and moving through a long conversation."""

from playwright.sync_api import expect

from chat.conf import limits
from tests.browser.actions import answers, box, button, send, wait_until_idle
from tests.support.chains import add_chain
from tests.support.chromium import find_chromium
from tests.support.provider import Gate, Reply


def test_a_question_is_edited_in_place(page, provider):
    provider.script(Reply("one"), Reply("two"), Reply("anew"))
    for question, answer in (("first", "one"), ("second", "two")):
        send(page, question)
        expect(answers(page).last).to_have_text(answer)
        wait_until_idle(page)
    editor = page.get_by_role("textbox", name="Edit your question")
    button(page, "Edit").first.click()
    expect(editor).to_have_value("first")
    for key in ("Enter", "Escape"):
        editor.dispatch_event("keydown", {"key": key, "isComposing": True})
    editor.press("Escape")
    expect(button(page, "Edit").first).to_be_focused()

    button(page, "Edit").first.click()
    editor.fill(too_long := "x" * (limits.message_length() + 1))
    editor.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("the limit is")
    assert editor.input_value() == too_long
    editor.fill("你好")
    editor.press("Shift+Enter")
    editor.press("b")
    editor.press("Enter")
    expect(answers(page)).to_have_text(["anew"])
    wait_until_idle(page)
    assert provider.requests[-1]["messages"][-1]["content"] == "你好\nb"
    expect(page.locator("article.user .branches")).to_contain_text("2/2")
    button(page, "Previous version").click()
    expect(answers(page)).to_have_text(["one", "two"])


def test_copying_needs_no_secure_context(browser, start_site, provider):
    site = start_site(AGENT_PUBLIC_URL="http://lan.test")
    rule = "--host-resolver-rules=MAP lan.test 127.0.0.1"
    path = find_chromium()
    with browser.browser_type.launch(executable_path=path, args=[rule, "--no-proxy-server"]) as lan:
        page = lan.new_page()
        page.goto(f"http://lan.test:{site.port}/{site.link.split('/', 3)[3]}")
        assert not page.evaluate("isSecureContext")

        def expect_copy(name, text):
            button(page, name).last.click()
            box(page).fill("")
            box(page).press("ControlOrMeta+v")
            expect(box(page)).to_have_value(text)

        start, end = 'Say **"hi"**:\n\n```python\nif a < b:\n    print("你好")', "\n```\n\nDone."
        provider.script(Reply(start, gate := Gate(), end))
        send(page, "a <b>")
        expect(page.locator("pre")).to_contain_text("你好")
        expect_copy("Copy code", 'if a < b:\n    print("你好")')
        expect_copy("Copy", "a <b>")
        gate.open()
        wait_until_idle(page)
        expect_copy("Copy", start + end)
        expect_copy("Copy code", 'if a < b:\n    print("你好")')


def test_older_messages_load_without_a_jump_and_a_link_finds_one(page, site, conversation):
    old = add_chain(conversation, 100)
    url = site.url + conversation.get_absolute_url()
    page.goto(url)
    articles = page.locator("article")
    expect(page.locator("#meter")).to_contain_text("full")
    expect(articles).to_have_count(20)
    first = page.locator(f"#m{old[80]}")
    top = first.evaluate("e => (scroller.scrollTop = 0, e.getBoundingClientRect().top)")
    expect(articles).to_have_count(40)
    assert abs(first.bounding_box()["y"] - top) < 2

    add_chain(conversation, 2, old[1], "other")
    page.goto(f"{url}?at={old[40]}#m{old[40]}")
    expect(page.locator(".found")).to_be_in_viewport()
    expect(articles).to_have_count(20)
    button(page, "Go on from this branch").click()
    expect(button(page, "Go on from this branch")).to_have_count(0)
    expect(page.locator(".found")).to_be_in_viewport()
    conversation.refresh_from_db()
    assert conversation.leaf_id == old[-1]
