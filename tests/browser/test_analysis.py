"""A spreadsheet goes in, and a chart and a cleaned file come back, through the real sandbox."""

from io import BytesIO

import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect

from chat.models import Conversation
from tests.attachments.samples import saved
from tests.browser.actions import answers, box, button, send, wait_until_idle
from tests.sandbox.conftest import sandbox  # noqa: F401
from tests.support.provider import Call, Reply
from tests.support.site import command

ROWS = 300
HEADER = ("订单号", "城市", "金额")
CITIES = ("杭州", " 北京", "上海 ")
CLEAN = """import matplotlib.pyplot as plt
import pandas as pd

df = pd.read_excel("订单.xlsx", engine="calamine").dropna()
df["城市"] = df["城市"].str.strip()
df.to_excel("订单.xlsx", index=False)
df.groupby("城市")["金额"].sum().plot.bar(title="各城市销售额", rot=0)
plt.savefig("销售额.png")
"""
COUNT = 'import openpyxl\nprint(openpyxl.load_workbook("订单.xlsx").active.max_row - 1, "rows")'


@pytest.fixture
def site(sandbox, start_site):  # noqa: F811
    return start_site()


def orders():
    """Every tenth has no amount."""
    cells = (book := Workbook(write_only=True)).create_sheet("订单")
    cells.append(HEADER)
    for n in range(ROWS):
        cells.append([f"A{n}", CITIES[n % 3], n if n % 10 else None])
    return saved(book)


def test_a_spreadsheet_is_charted_cleaned_asked_about_and_moved(page, provider, tmp_path):
    def count(answer):
        return Reply(Call("run_python", {"code": COUNT})), Reply(answer)

    def told_after(answer):
        expect(answers(page).last).to_contain_text(answer, timeout=60_000)
        wait_until_idle(page)
        return provider.requests[-1]["messages"][-1]["content"]

    provider.script(
        Reply(Call("run_python", {"code": CLEAN})),
        Reply("![销售额](销售额.png)\n\n[清洗后的表](订单.xlsx)"),
        *count("After cleaning."),
        *count("From the start."),
    )
    upload = {"name": "订单.xlsx", "mimeType": "application/octet-stream", "buffer": orders()}
    page.locator("#attach input").set_input_files(upload)
    box(page).fill("清洗并画图")
    button(page, "Send").dblclick()
    told_after("清洗后的表")
    assert f"A{ROWS - 1}" not in str(provider.requests[0])
    expect(answers(page).get_by_alt_text("销售额")).to_have_js_property("naturalWidth", 640)
    page.get_by_text("First rows", exact=True).click()
    expect(page.locator(".returned th")).to_have_text(HEADER)
    with page.expect_download() as download:
        page.get_by_role("link", name="清洗后的表").click()
    header, *rows = load_workbook(BytesIO(download.value.path().read_bytes())).active.values
    assert header == HEADER
    assert rows == [(f"A{n}", CITIES[n % 3].strip(), n) for n in range(ROWS) if n % 10]

    send(page, "还剩几行？")
    assert told_after("After cleaning.") == f"{len(rows)} rows"

    button(page, "Edit").first.click()
    editor = page.get_by_role("textbox", name="Edit your question")
    editor.fill("有几行？")
    editor.press("Enter")
    assert told_after("From the start.") == f"{ROWS} rows"
    expect(page.locator("#messages img")).to_have_count(0)

    original, export = Conversation.objects.get(), tmp_path / "chats.json"
    assert command("export_chats", "-o", export).returncode == 0
    Conversation.objects.filter(pk=original.pk).delete()
    assert command("import_chats", export).returncode == 0
    verified = command("replay", Conversation.objects.get().pk, "--verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr
