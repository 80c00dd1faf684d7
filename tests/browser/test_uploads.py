"""An upload's progress and its cancelling, and what the page refuses before it uploads."""

import os
import socket
import threading
from contextlib import suppress

import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat.conf.limits import MB
from chat.models import Attachment, Message
from tests.attachments.samples import pdf, picture
from tests.browser.actions import answers, box, button, send, wait_until_idle
from tests.browser.files import on_disk
from tests.browser.relay import Passage, Relay, hang_up
from tests.support.provider import Reply
from tests.support.site import wait_for

CANCELLED = "Cancelled. Nothing was sent."
TOO_LATE = "It was too late to cancel. The message was sent, with all its files."


class Proxy(Relay):
    """Holds up a form with files, or its answer. The site is not told that the browser has left."""

    def __init__(self, site):
        super().__init__(site)
        self.RequestHandlerClass = HeldPassage
        self.holds = None  # "bytes", "request" or "answer"
        self.released = threading.Event()
        self.answers = []


class HeldPassage(Passage):
    def handle(self):
        proxy, self.is_upload, kept = self.server, False, []
        proxy.connections.add(self.request)
        if not proxy.port:
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.port)) as site:
            (back := threading.Thread(target=self.answer, args=[site], daemon=True)).start()
            with suppress(OSError):
                while data := self.request.recv(65536):
                    self.is_upload |= b'filename="' in data
                    if self.is_upload and proxy.holds == "bytes":
                        proxy.released.wait(60)
                    if self.is_upload and proxy.holds == "request":
                        kept.append(data)
                    else:
                        site.sendall(data)
            if kept:
                proxy.released.wait(60)
                site.sendall(b"".join(kept))
                back.join(60)
            hang_up(site)

    def answer(self, site):
        with suppress(OSError):
            while data := site.recv(65536):
                if self.is_upload:
                    self.server.answers.append(data)
                    if self.server.holds == "answer":
                        self.server.released.wait(60)
                self.request.sendall(data)
        hang_up(site, self.request)


@pytest.fixture
def proxy(site):
    with Proxy(site) as proxy:
        yield proxy
        proxy.released.set()


@pytest.fixture
def page(window, proxy, provider):
    provider.respond = lambda body: Reply("Seen.")
    page = window.new_page()
    page.goto(proxy.link)
    return page


@pytest.fixture(params=["new", "existing"])
def earlier(request, page):
    """The questions that the page shows at first."""
    if request.param == "new":
        return []
    send(page, "Hello")
    expect(answers(page)).to_have_text(["Seen."])
    wait_until_idle(page)
    return ["Hello"]


def attach(page, **files):
    given = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.locator("#attach input").set_input_files(given)


def chips(page):
    return page.locator("#attached bdi")


def stage(page):
    return page.locator("#upload").get_by_role("status")


def questions():
    """Each with the names of its files."""
    stored = Message.objects.filter(role="user").order_by("pk")
    return [" ".join([each.content, *(file["name"] for file in each.files)]) for each in stored]


def test_removing_a_file_cancels_the_upload(page, proxy, earlier, tmp_path):
    proxy.holds = "bytes"
    secret = on_disk(tmp_path / "secret", picture() + bytes(19 * MB))
    page.locator("#attach input").set_input_files([on_disk(tmp_path / "notes", b"Tea"), secret])
    box(page).fill("Look")
    button(page, "Send").dblclick()
    expect(stage(page)).to_have_text("Uploading…")
    bar = page.get_by_role("progressbar", name="Uploading…")
    assert wait_for(lambda: bar.evaluate("bar => bar.value")) < 1
    attach(page, late=b"x")
    expect(page.locator("#alert")).to_contain_text("Files cannot be added during an upload")

    button(page, "Remove secret").click()
    expect(stage(page)).to_have_text(CANCELLED)
    expect(page.locator("#alert")).to_be_empty()
    expect(chips(page)).to_have_text(["notes"])
    expect(box(page)).to_have_value("Look")
    assert questions() == earlier

    proxy.released.set()
    button(page, "Send").dblclick()
    expect(answers(page)).to_have_count(len(earlier) + 1)
    expect(stage(page)).to_be_empty()
    expect(button(page, "Cancel")).to_be_hidden()
    assert questions() == [*earlier, "Look notes"]


def test_escape_cancels_while_the_server_reads(page, site):
    server = psutil.Process(site.process.pid)
    attach(page, **{f"{n}.pdf": pdf(f"Page {n}") for n in range(10)})
    box(page).fill("First")
    box(page).press("Enter")
    reader = wait_for(server.children)[0]
    with suppress(psutil.NoSuchProcess):
        reader.suspend()
    try:
        expect(stage(page)).to_have_text("Reading the files…")
        box(page).press("Escape")
        expect(stage(page)).to_have_text(CANCELLED)
    finally:
        with suppress(psutil.NoSuchProcess):
            reader.resume()
    expect(chips(page)).to_have_count(10)
    assert (questions(), Attachment.objects.count()) == ([], 0)

    for n in range(1, 10):
        button(page, f"Remove {n}.pdf").click()
    box(page).press("Enter")
    expect(answers(page)).to_have_text(["Seen."])
    assert questions() == ["First 0.pdf"]
    assert "Traceback" not in site.log


def test_a_message_that_a_proxy_delivers_after_the_cancel_is_refused(page, proxy):
    proxy.holds = "request"
    attach(page, notes=b"Tea")
    box(page).press("Enter")
    expect(stage(page)).to_have_text("Reading the files…")
    found = Axe().run(page, "#composer").response["violations"]
    assert [rule["id"] for rule in found] == []
    button(page, "Cancel").press("Enter")
    expect(stage(page)).to_have_text(CANCELLED)
    expect(box(page)).to_be_focused()
    proxy.released.set()
    assert wait_for(lambda: proxy.answers)[0].startswith(b"HTTP/1.1 400 ")
    assert questions() == []


def test_a_cancel_that_is_too_late_says_so_and_shows_the_message(page, proxy, earlier):
    proxy.holds = "answer"
    attach(page, notes=b"Tea")
    box(page).fill("Look")
    box(page).press("Enter")
    wait_for(lambda: proxy.answers)
    button(page, "Cancel").dblclick()
    expect(page.locator("#alert")).to_have_text(TOO_LATE)
    expect(page.locator("article.user .bubble")).to_have_text([*earlier, "Look"])
    expect(answers(page)).to_have_count(len(earlier) + 1)
    expect(box(page)).to_have_value("")
    expect(chips(page)).to_have_count(0)
    assert questions() == [*earlier, "Look notes"]


@pytest.mark.parametrize("earlier", ["existing"], indirect=True)
def test_a_cancel_without_an_answer_claims_nothing(page, proxy, earlier):
    proxy.holds = "answer"
    attach(page, notes=b"Tea")
    box(page).fill("Look")
    box(page).press("Enter")
    wait_for(lambda: proxy.answers)
    page.route("**/cancel", lambda route: route.abort())
    button(page, "Cancel").click()
    expect(page.locator("#alert")).to_contain_text("the message may have been sent")
    expect(box(page)).to_have_value("Look")

    proxy.released.set()
    box(page).press("Enter")
    expect(chips(page)).to_have_count(0)
    assert questions() == ["Hello", "Look notes"]


def test_a_file_that_changed_or_vanished_is_named(page, proxy, tmp_path):
    (path := tmp_path / "notes.txt").write_text("Tea")
    box(page).fill("Look")
    for spoil in (lambda: path.write_text("Coffee"), path.unlink):
        os.utime(path, (1e9, 1e9))  # a browser compares the times
        page.locator("#attach input").set_input_files(path)
        spoil()
        box(page).press("Enter")
        expect(page.locator("#alert")).to_contain_text("“notes.txt” was changed, moved or deleted")
        button(page, "Remove notes.txt").click()
        expect(page.locator("#alert")).to_be_empty()
    attach(page, notes=b"Tea")
    proxy.cut()
    box(page).press("Enter")
    expect(page.locator("#alert")).to_contain_text("The server could not be reached")
    expect(button(page, "Cancel")).to_be_hidden()
    assert questions() == []


def test_a_dropped_folder_is_named_and_the_file_beside_it_is_taken(page, tmp_path):
    (folder := tmp_path / "报告.2024").mkdir()
    (file := tmp_path / "notes.txt").write_text("Tea")
    data = {"items": [], "files": [str(folder), str(file)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": type, "x": 600, "y": 300, "data": data})
    expect(page.locator("#alert")).to_have_text(
        "“报告.2024” is a folder. Attach the files that are in it."
    )
    expect(chips(page)).to_have_text(["notes.txt"])


def test_too_many_files_are_not_uploaded(page, proxy):
    attach(page, **{f"{n}.txt": b"Tea" for n in range(101)})
    expect(page.locator("#alert")).to_contain_text("can have 10 files, and this one has 101.")
    box(page).fill("Look")
    box(page).press("Enter")
    button(page, "Remove 0.txt").click()
    expect(page.locator("#alert")).to_contain_text("this one has 100.")
    button(page, "Remove all files").click()
    expect(page.locator("#alert")).to_be_empty()
    assert proxy.answers == []
    send(page, "Alone")
    assert questions() == ["Alone"]
