"""The page on a touch screen of 375 px."""

from playwright.sync_api import expect

from tests.agents.conftest import make_agent
from tests.browser.actions import answers, follow, open_models, open_prompt, open_tools, pick_model
from tests.support.provider import Call, Gate, Reply

LONG = "deepseek:a-vendor/with-a-very-long-name-for-its-model-2026-preview"
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


def test_a_conversation_on_a_phone(browser, site, owner, provider):
    agent = make_agent(
        owner, model=LONG, effort="max", starters=["订单在哪？"], tools=["calculate"]
    )
    provider.script(Reply("ok"))
    with browser.new_context(locale="zh-CN", reduced_motion="reduce", **PHONE) as phone:
        (page := phone.new_page()).goto(site.link)
        page.goto(site.url.rstrip("/") + agent.get_absolute_url())
        box = page.locator("#composer textarea")

        def edges(*selectors):
            return [page.locator(selector).bounding_box() for selector in selectors]

        greeting, form, starters = edges(".welcome h2", "#composer", ".starters")
        assert greeting["y"] < form["y"] < starters["y"] < 667 * 0.6

        open_tools(page)
        page.get_by_role("checkbox", name="calculate").uncheck()
        page.keyboard.press("Escape")
        open_prompt(page)
        page.locator("#prompt-dialog textarea").fill("Be brief.")
        page.locator("#prompt-dialog .primary").tap()
        for mark in ("#tools-off", "#prompt-mark", "#model-state"):
            expect(page.locator(mark)).to_be_in_viewport(ratio=1)
        tools, model, send = edges("#open-tools", "#open-models", "#send")
        assert tools["y"] == model["y"] == send["y"]
        assert model["x"] + model["width"] <= send["x"] <= 375 - send["width"]

        open_models(page)
        expect(page.locator("#model-menu")).to_be_in_viewport(ratio=1)
        sizes = "fields => fields.map(field => parseFloat(getComputedStyle(field).fontSize))"
        assert min(page.locator("input, select, textarea").evaluate_all(sizes)) >= 16
        page.keyboard.press("Escape")

        pick_model(page, "deepseek-flash")
        box.press_sequentially("one\ntwo")
        expect(box).to_have_value("one\ntwo")
        follow(page.locator("#send"))
        expect(answers(page)).to_have_text(["ok"])
        cdp = phone.new_cdp_session(page)
        cdp.send("Emulation.setSafeAreaInsetsOverride", {"insets": {"top": 47, "bottom": 34}})
        header, form = edges(".top", "#composer")
        assert (header["y"], round(form["y"] + form["height"])) == (47, 667 - 34)

        follow(page.locator(".top").get_by_role("link", name="新对话"))
        assert page.url.endswith(agent.get_absolute_url())
        manifest = cdp.send("Page.getAppManifest")
        assert manifest["errors"] == []
        assert manifest["manifest"]["display"] == "kStandalone"


def test_a_stopped_answers_footer_fits_and_suits_a_finger(browser, site, provider):
    provider.script(Reply(Call("calculate", {"expression": "6*7"})), Reply("It is", Gate()))
    with browser.new_context(reduced_motion="reduce", **PHONE) as phone:
        (page := phone.new_page()).goto(site.link)
        page.locator("#composer textarea").fill("6*7?")
        follow(page.locator("#send"))
        expect(answers(page).last).to_have_text("It is")
        page.get_by_role("button", name="Stop").tap()
        expect(page.locator(".about")).to_contain_text("and an unknown cost")
        expect(page.get_by_role("link", name="Inspect")).to_be_in_viewport(ratio=1)
        assert page.locator(".model").evaluate("name => name.scrollWidth <= name.clientWidth")
        sizes = "all => all.flatMap(each => [each.offsetWidth, each.offsetHeight])"
        assert min(page.locator("footer.stopped button").evaluate_all(sizes)) >= 40
