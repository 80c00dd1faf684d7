from playwright.sync_api import expect

from chat.models import Conversation
from tests.browser.actions import answers, box, button, follow, open_models, send, wait_until_idle
from tests.support.provider import Call, Gate, Reply, Response, Think


def test_the_weather_question_streams_and_a_follow_up_builds_on_it(page, provider, weather):
    thinking, answering = Gate(), Gate()
    provider.script(
        Reply(
            Think("用户想知道"), thinking, Think("天气。"), Call("get_weather", {"address": "杭州"})
        ),
        Reply(
            Think("有结果了。"), "杭州现在", answering, "**多云**，21.5°C。", usage=(306, 79, 256)
        ),
    )
    send(page, "杭州的天气怎么样？")

    expect(page.get_by_text("用户想知道")).to_be_visible()
    thinking.open()
    expect(answers(page).last).to_have_text("杭州现在")
    expect(page.get_by_text("用户想知道天气。")).to_be_visible()
    card = page.locator(".tool")
    expect(card).to_contain_text("get_weather")
    expect(card.locator(".arguments")).to_contain_text("杭州")
    expect(card.locator(".result")).to_contain_text("21.5")
    assert provider.open_streams == 1
    answering.open()
    wait_until_idle(page)
    expect(answers(page).last.locator("strong")).to_have_text("多云")
    expect(page.locator("article").last).to_contain_text("306 in · 79 out · 256 cached")
    expect(page.get_by_text("用户想知道天气。")).to_be_hidden()
    streamed = page.locator("article").all_inner_texts()

    page.reload()
    assert page.locator("article").all_inner_texts() == streamed
    page.get_by_text("Thought").first.click()
    expect(page.get_by_text("用户想知道天气。")).to_be_visible()

    provider.respond = lambda body: Reply("刚才说的是：" + body["messages"][-2]["content"])
    send(page, "再说一遍")
    expect(answers(page).last).to_have_text("刚才说的是：杭州现在多云，21.5°C。")
    expect(page.locator("article")).to_have_count(5)
    expect(box(page)).to_have_value("")
    assert provider.refusals == []
    assert weather.requests


def test_the_thinking_switch_and_effort_reach_the_model_and_are_remembered(page, provider):
    provider.respond = lambda body: Reply(Think("hm"), "ok")
    open_models(page)
    page.get_by_label("Effort").select_option("max")
    page.keyboard.press("Escape")
    send(page, "one")
    wait_until_idle(page)
    expect(page.locator("#model-state")).to_have_text("Maximum effort")
    open_models(page)
    page.get_by_label("Thinking").uncheck()
    page.keyboard.press("Escape")
    send(page, "two")
    expect(answers(page)).to_have_text(["ok", "ok"])
    page.reload()

    expect(page.get_by_label("Thinking")).not_to_be_checked()
    expect(page.locator("#model-state")).to_have_text("No thinking")
    assert [(r["thinking"]["type"], r.get("reasoning_effort")) for r in provider.requests] == [
        ("enabled", "max"),
        ("disabled", None),
    ]


def test_conversations_are_listed_opened_and_deleted(page, provider):
    provider.script(Reply("first answer"), Reply("second answer"))
    send(page, "first")
    wait_until_idle(page)
    follow(page.get_by_role("link", name="New conversation"))
    send(page, "second")
    wait_until_idle(page)

    follow(page.get_by_role("link", name="first"))
    expect(answers(page)).to_have_text(["first answer"])
    page.get_by_label("Conversation options").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()

    expect(page.locator("#conversations a")).to_have_text(["second"])
    assert Conversation.objects.get().title == "second"


def test_a_failure_is_explained_and_the_next_message_works(page, provider):
    provider.script(Response(402, {"error": {"message": "Insufficient Balance"}}), Reply("fine"))
    send(page, "one")
    expect(page.locator(".notice")).to_contain_text("no balance")
    send(page, "two")
    expect(answers(page).last).to_have_text("fine")


def test_markup_from_the_user_the_model_and_a_tool_stays_text(page, provider):
    markup = '<img src=x onerror="document.title=1"><b hx-get="/">b</b>'
    provider.script(
        Reply(Think(markup), gate := Gate(), Call(markup, {"a": markup}, id=markup)), Reply(markup)
    )
    send(page, markup)
    expect(page.locator(".reasoning div")).to_have_text(markup)
    gate.open()
    for _ in ("streamed", "reloaded"):
        expect(answers(page).last).to_have_text(markup)
        expect(page.locator(".tool b")).to_have_text(markup)
        assert page.locator("main img, [hx-get='/']").count() == 0
        page.reload()


def test_text_that_could_not_be_sent_stays_in_the_box(page, site):
    site.kill()
    box(page).fill("你好")
    box(page).press("Enter")

    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    expect(box(page)).to_have_value("你好")
