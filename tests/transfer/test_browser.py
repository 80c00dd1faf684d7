"""The page of import and export in Chromium."""

from playwright.sync_api import expect

from chat.models import Import
from tests.browser.conftest import browser, page, window  # noqa: F401
from tests.transfer.exports import CHATGPT, chatgpt, node
from tests.transfer.files import saved
from tests.transfer.first_release import BOOKS, as_first_imported


def test_progress_is_followed_and_a_file_goes_in_and_out(page, site, owner, tmp_path):  # noqa: F811
    tally = Import.objects.create(owner=owner, file_name="earlier.zip", percent=40)
    page.goto(f"{site.url}/transfer")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "40")
    tally.note("done")
    expect(page.get_by_role("status")).to_contain_text("Finished reading earlier.zip")

    as_first_imported(owner, "Books")
    chats = [CHATGPT, BOOKS, chatgpt("Loop", a=node("a", "user", "1"))]
    page.get_by_label("Exported file").set_input_files(saved(chats, tmp_path))
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status")).to_contain_text("Finished reading chats.json")
    expect(page.get_by_role("listitem")).to_contain_text("'Loop'")
    expect(page.get_by_role("term")).to_have_text(
        ["Added", "Repaired", "Refused", "citation", "file"]
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download Markdown").click()
    assert "喝茶吗" in download.value.path().read_text("utf-8")
