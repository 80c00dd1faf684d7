"""A refusal is shown, whether a view or the server gives it, and the draft stays."""

import psutil
from playwright.sync_api import expect

from chat.conf.limits import MB
from chat.models import Quota
from tests.browser.actions import box, button
from tests.browser.files import on_disk
from tests.limits.test_uploads import FULL, ROOM, leave_room, on_linux


def test_refusals_keep_the_draft(window, start_site, owner, tmp_path):
    site = start_site(AGENT_MAX_RUNS_PER_MINUTE=1, AGENT_MAX_ATTACHMENT_MB=1)
    page = window.new_page()
    page.goto(site.link)
    box(page).fill("我的草稿")
    Quota.objects.create(user=owner, runs=1)
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("AGENT_MAX_RUNS_PER_MINUTE")

    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a" * (MB + 1)}
    (picker := page.locator("#composer input[type=file]")).set_input_files(file)
    expect(page.get_by_role("alert")).to_have_text("a.txt: A file can have 1.0 MB at most.")

    picker.evaluate("input => input.dataset.limit *= 20")  # as on a page from before a restart
    picker.set_input_files(on_disk(tmp_path / "a.txt", b"a" * 19 * MB))
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("18 MB, set by AGENT_MAX_ATTACHMENT_MB")
    expect(box(page)).to_have_value("我的草稿")


@on_linux
def test_a_full_disk_is_named_on_both_pages(page, site, tmp_path):
    leave_room(psutil.Process(site.process.pid), ROOM)
    file = on_disk(tmp_path / "a.json", b" " * 2 * ROOM)
    box(page).fill("我的草稿")
    page.locator("#attach input").set_input_files(file)
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text(FULL)
    expect(box(page)).to_have_value("我的草稿")
    expect(page.locator("#attached bdi")).to_have_text(["a.json"])

    page.goto(f"{site.url}/transfer")
    page.get_by_label("Exported file").set_input_files(file)
    button(page, "Import").click()
    expect(page.locator("body")).to_contain_text(FULL)
