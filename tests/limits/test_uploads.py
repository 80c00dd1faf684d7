"""Too many files, and a disk that is full at each of the places where a body is written.

A limit on the size of a process's files stands in for the disk.
"""

import asyncio
import sys
import tempfile
from uuid import uuid4

import httpx
import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentsite.asgi import application
from chat.conf.limits import MB
from chat.models import Import, Message
from tests.support.provider import Reply

FULL = "The server's temporary disk is full, so nothing was stored."
ROOM = 8 * MB
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It limits a running process.")


def leave_room(process, size):
    process.rlimit(psutil.RLIMIT_FSIZE, (size, process.rlimit(psutil.RLIMIT_FSIZE)[1]))


@pytest.mark.parametrize(("count", "said"), [(11, "has 11."), (101, "has more than 100.")])
def test_too_many_files(client, owner, provider, count, said):
    client.force_login(owner)
    files = [SimpleUploadedFile(f"{n}.txt", b"Tea") for n in range(count)]
    answer = client.post("/new", {"files": files}, headers={"HX-Request": "true"})
    assert answer.status_code == 400
    assert f">A message can have 10 files, and this one {said}</p>" in answer.text
    assert not Message.objects.exists()


@on_linux
def test_the_server_outlives_a_full_disk(start_site, provider, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    site = start_site(TMPDIR=folder)
    provider.script(Reply("Seen."))
    with site.client() as page:
        leave_room(server := psutil.Process(site.process.pid), ROOM)
        for path, field, size in [("/new", "files", ROOM), ("/import", "file", 3 * ROOM)]:
            answer = page.post(path, files={field: ("a.json", b" " * size)})
            assert answer.status_code == 503
            assert answer.text.startswith(FULL)
        assert [file for file in server.open_files() if str(folder) in file.path] == []
        assert (Message.objects.count(), Import.objects.count()) == (0, 0)

        folder.rmdir()
        answer = page.post("/new", files={"files": ("a.txt", b"a" * MB)})
        assert answer.status_code == 503
        assert answer.text.startswith("The server cannot write to its temporary folder")
        assert page.post("/new", files={"files": ("a.txt", b"Tea")}).status_code == 302
    assert "Traceback" not in site.log


@on_linux
@pytest.mark.parametrize("path", ["/new", "/import"])
@pytest.mark.parametrize("is_full_at_once", [True, False], ids=["body", "form"])
async def test_a_disk_that_fills_inside_django(path, is_full_at_once, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    request = httpx.Request(
        "POST",
        f"http://localhost{path}",
        files={"files": ("a.txt", b" " * 2 * ROOM)},
        cookies={"csrftoken": "a" * 32},
    )
    body, sent, process = request.read(), [], psutil.Process()
    chunks = [body[start : start + MB] for start in range(0, len(body), MB)]

    async def receive():
        if is_full_at_once or not chunks:
            leave_room(process, ROOM)
        if not chunks:
            await asyncio.Future()
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    async def send(message):
        sent.append(message)

    headers = [(name.lower(), value) for name, value in request.headers.raw]
    scope = {"type": "http", "method": "POST", "path": path, "headers": headers}
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    try:
        await application(scope, receive, send)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)
    assert sent[0]["status"] == 503
    assert sent[1]["body"].decode().startswith(FULL)
    assert (chunks, list(tmp_path.iterdir())) == ([], [])


def test_only_its_owner_cancels_a_message(site, provider, conversation, stranger):
    provider.script(Reply("Seen."))
    form, path = {"message": "Hi", "ticket": str(uuid4())}, f"/c/{conversation.pk}"
    with site.client() as page, site.client("stranger") as other:
        assert other.post("/cancel", data=form).status_code == 204
        assert page.post(f"{path}/send", data=form).status_code == 302
        assert other.post("/cancel", data=form).status_code == 204
        assert other.post(f"{path}/cancel", data=form).status_code == 404
        assert page.get("/cancel").status_code == 405
        assert page.post("/cancel", data={"ticket": "x"}).status_code == 400
        assert page.post("/cancel", data=form).headers["Location"] == f"{path}/"
