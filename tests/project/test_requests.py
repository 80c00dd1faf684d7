"""What happens between the socket and the view, and on which thread."""

import asyncio
import threading

import httpx
import pytest
from asgiref.sync import SyncToAsync
from django.contrib import messages
from django.contrib.sessions.models import Session
from django.core.signals import request_finished, request_started
from django.http import HttpResponse, StreamingHttpResponse
from django.http.multipartparser import MultiPartParser
from django.urls import include, path

from agentsite.asgi import application
from tests.support.provider import Call, Reply
from tests.support.site import command, wait_for

TOKEN = "a" * 32
pytestmark = [pytest.mark.urls(__name__), pytest.mark.django_db(transaction=True)]


async def stream(request):
    async def frames():
        yield b"first"
        if "endless" in request.GET:
            await asyncio.Future()

    return StreamingHttpResponse(frames())


async def remember(request):
    await request.session.aset("tea", "green")
    messages.info(request, "Kept.")
    return HttpResponse()


def thread(request):
    return HttpResponse(threading.current_thread().name)


urlpatterns = [
    path("words", stream),
    path("remember", remember),
    path("sync/stream", thread),
    path("", include("agentsite.urls")),
]


@pytest.fixture
async def browser():
    options = {"base_url": "http://localhost", "cookies": {"csrftoken": TOKEN}}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(application), **options) as client:
        yield client


@pytest.fixture
def trips(monkeypatch):
    """Each function that was taken to a thread."""
    taken, call = [], SyncToAsync.__call__

    async def note(self, *args, **kwargs):
        taken.append(self.func)
        return await call(self, *args, **kwargs)

    monkeypatch.setattr(SyncToAsync, "__call__", note)
    return taken


async def test_a_stream_passes_all_middleware_with_no_trip_to_a_thread(browser, trips):
    response = await browser.get("/words", headers={"Accept-Language": "zh-CN"})

    assert (response.text, trips) == ("first", [])
    assert response.headers["Content-Language"] == "zh-hans"
    assert response.headers["X-Frame-Options"] == "DENY"
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert response.headers["Content-Security-Policy"] == (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "object-src 'none'"
    )


@pytest.mark.parametrize("address", ["/words", "/sync/stream", "/static/chat/markdown.css", "/no"])
async def test_another_host_is_refused(browser, address):
    assert (await browser.get(address, headers={"Host": "other.test"})).status_code == 400


@pytest.mark.parametrize("size", [10, 100_000, 3_000_000])
@pytest.mark.parametrize(("token", "status"), [(TOKEN, 200), ("b" * 32, 403)])
async def test_only_a_small_form_is_checked_on_the_loop(browser, monkeypatch, size, token, status):
    threads, parse = [], MultiPartParser.parse

    def note(self):
        threads.append(threading.current_thread())
        return parse(self)

    monkeypatch.setattr(MultiPartParser, "parse", note)
    form = {"data": {"csrfmiddlewaretoken": token}, "files": {"file": b"a" * size}}

    assert (await browser.post("/words", **form)).status_code == status
    assert len(threads) == 1
    assert (threads == [threading.current_thread()]) == (size == 10)


async def test_an_async_views_session_and_messages_are_saved(browser):
    cookies = (await browser.get("/remember")).cookies

    session = await Session.objects.aget(pk=cookies["agentsite_session"])
    assert session.get_decoded() == {"tea": "green"}
    assert "messages" in cookies


async def test_a_sync_view_has_its_own_thread_whatever_its_address(browser):
    assert len({(await browser.get("/sync/stream")).text for _ in range(2)}) == 2


async def test_a_stream_ends_when_its_client_leaves():
    signals, incoming = [], asyncio.Queue()
    incoming.put_nowait({"type": "http.request"})

    def note(signal, **rest):
        signals.append(signal)

    async def send(message):
        if message.get("body") == b"first":
            incoming.put_nowait({"type": "http.disconnect"})

    request_started.connect(note)
    request_finished.connect(note)
    scope = {"type": "http", "method": "GET", "path": "/words", "query_string": b"endless"}
    await application(scope | {"headers": [(b"host", b"localhost")]}, incoming.get, send)

    assert signals == [request_started, request_finished]


def test_the_server_imports_no_tls_or_websocket_library():
    code = (
        "import sys, agentsite.server.serve; "
        "print({'OpenSSL', 'autobahn', 'cryptography', 'psycopg'} & sys.modules.keys())"
    )
    options = {"PYTHONUTF8": "1", "DATABASE_URL": ""}  # a fresh process, not a fork
    assert command("shell", "--no-imports", "-c", code, **options).stdout.strip() == "set()"


STUCK_TOOL = '''
import pathlib, threading
from asgiref.sync import sync_to_async
from agentsite import tool

def block():
    pathlib.Path("began").touch()
    threading.Event().wait()

@tool
async def stuck() -> str:
    """Never ends."""
    return await sync_to_async(block)()
'''


def test_an_async_tool_that_blocks_its_thread_holds_up_no_request(
    start_site, provider, conversation, tmp_path
):
    (tools := tmp_path / "tools.py").write_text(STUCK_TOOL)
    site, url = start_site(AGENT_TOOLS=tools), conversation.get_absolute_url()
    provider.script(Reply(Call("stuck", {})))
    with site.client() as page:
        page.post(f"{url}send", data={"message": "Wait.", "tools": "stuck"})
        wait_for((tmp_path / "began").exists)

        assert page.get(url).status_code == 200
        assert page.post(f"{url}stop").status_code < 400
