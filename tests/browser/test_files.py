"""Files that a tool returns, the code that it runs, and saving a block of code, on a phone."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.actions import answers, button, send, wait_until_idle
from tests.browser.makers import TABLE
from tests.support.provider import Call, Gate, Reply

CODE = 'import pandas as pd\n\ndf = pd.read_csv("销售.csv")  # 原始数据\nprint(len(df))'


@pytest.fixture
def site(start_site):
    return start_site(AGENT_TOOLS=Path(__file__).with_name("makers.py"))


def saved(page, control):
    with page.expect_download() as download:
        control.press("Enter")
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def test_a_chart_is_shown_once_and_a_table_can_be_looked_at_and_saved(page, provider):
    page.set_viewport_size({"width": 375, "height": 800})
    called, answered = Gate(), Gate()
    text = "![Sales](sandbox:/mnt/data/销售 图.png)\n\n[The table](清洗后.csv)"
    provider.script(
        Reply(Call("run_python", {"code": CODE}), called), Reply("Here: ", answered, text)
    )
    send(page, "Chart it")
    expect(page.locator(".tool .growing .c")).to_have_text("# 原始数据")
    called.open()
    shown = page.locator("#messages img:visible")
    expect(shown).to_have_attribute("alt", "销售 图.png")
    expect(shown).to_have_js_property("naturalWidth", 900)
    answered.open()
    expect(answers(page).last).to_contain_text("The table")
    wait_until_idle(page)

    for _ in ("as it streamed", "as it is stored"):
        expect(shown).to_have_attribute("alt", "Sales")
        assert page.locator(".tool .code").text_content() == CODE
        expect(page.locator(".tool .result")).to_contain_text("30 rows")
        page.get_by_text("First rows").press("Enter")
        expect(page.locator(".returned th")).to_have_text(["城市", "销量", "备注"])
        for name in ("The table", "清洗后.csv"):
            assert saved(page, page.get_by_role("link", name=name)) == ("清洗后.csv", TABLE)
        assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")
        found = Axe().run(page).response["violations"]
        assert [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]] == []
        page.emulate_media(color_scheme="dark")
        page.reload()


def test_a_block_of_code_is_saved_under_its_languages_extension(page, provider):
    names = {"Python": "code.py", "bash": "code.sh", "csv": "code.csv", "makefile": "Makefile"}
    names |= {"": "code.txt", "exe": "code.txt"}
    provider.script(Reply("".join(f"```{name}\nif 甲 < 1:\n\tb\n```\n" for name in names)))
    send(page, "Write it")
    expect(button(page, "Download code")).to_have_count(len(names))
    wait_until_idle(page)
    assert [saved(page, each) for each in button(page, "Download code").all()] == [
        (name, "if 甲 < 1:\n\tb\n") for name in names.values()
    ]
