"""Floods and races, on real servers whose memory is watched."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat

import httpx
import psutil

from chat.conf.limits import MB
from chat.models import ApiToken, Conversation, Import, Message, Run
from tests.support.provider import Gate, Raw, Reply
from tests.support.site import command, wait_for

FLOOD_MB = 200
MOST_GROWTH_MB = 100


@contextmanager
def within_memory(site):
    server, done = psutil.Process(site.process.pid), threading.Event()

    def peak():
        most = server.memory_info().rss
        while not done.wait(0.01):
            most = max(most, server.memory_info().rss)
        return most

    before = server.memory_info().rss
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(peak)
        try:
            yield
        finally:
            done.set()
    assert watched.result() - before < MOST_GROWTH_MB * MB


def answer_to_head(site, path, length, *headers):
    """No byte of the body is sent."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return connection.recv(65536).decode()


def test_floods_and_races(start_site, provider, owner, conversation, tmp_path):
    env = {"AGENT_MAX_IMPORT_MB": 250, "AGENT_MAX_REPLY_MB": 4, "AGENT_MAX_LIVE_RUNS": 3}
    site = start_site(**env)
    prefixed = start_site("--no-link", AGENT_PUBLIC_URL="http://localhost/prefix", **env)
    bearer = {"Authorization": f"Bearer {ApiToken.objects.issue(owner)}"}
    with site.client() as page, httpx.Client(headers=bearer, trust_env=False, timeout=60) as api:
        bodies_are_refused_by_their_head(site, prefixed)
        with within_memory(site):
            a_chunked_flood_is_dropped(site, api)
            a_large_import_stays_on_disk(page, tmp_path)
        with within_memory(site):
            an_endless_reply_ends(site, api, provider, conversation)
        a_reader_that_stalls_misses_nothing(site, api, provider, owner)
        two_processes_share_the_room([site, start_site(**env)], api, provider, owner)
    assert "Traceback" not in site.log


def bodies_are_refused_by_their_head(site, prefixed):
    form = "Content-Type: multipart/form-data; boundary=x"
    for path, size, headers, expected in [
        ("/import", 251, [form, "Expect: 100-continue"], "250 MB, set by AGENT_MAX_IMPORT_MB"),
        ("/prefix/import?a", 251, [form], "AGENT_MAX_IMPORT_MB"),
        ("/other/import", 209, [form], "AGENT_MAX_ATTACHMENT_MB"),
        ("/import", 9, [], "8 MB, set by AGENT_MAX_MESSAGE_LENGTH"),
        ("/new?/import", 209, [form], "208 MB, set by AGENT_MAX_ATTACHMENT_MB"),
        ("/new", 209, [form, "HX-Request: true"], '<p id="alert"'),
        ("/prefix/api/chat", 9, [form], '{"error": {"message": "What you sent'),
    ]:
        server = prefixed if path.startswith("/prefix/") else site
        answer = answer_to_head(server, path, size * MB, *headers)
        assert answer.startswith("HTTP/1.1 413 ")
        assert expected in answer


def a_chunked_flood_is_dropped(site, api):
    url = f"{site.url}/api/create_context"
    assert api.post(url, content=iter([b"{", b" " * 2 * MB, b"}"])).status_code == 200
    answer = api.post(url, content=repeat(b" " * MB, FLOOD_MB))
    assert answer.status_code == 413
    assert "AGENT_MAX_MESSAGE_LENGTH" in answer.json()["error"]["message"]


def a_large_import_stays_on_disk(page, folder):
    with (folder / "large.json").open("w+b") as file:
        file.truncate(FLOOD_MB * MB)
        assert page.post("/import", files={"file": file}, timeout=120).status_code == 302
    wait_for(Import.objects.filter(state="failed", error__contains="not JSON").exists)


def an_endless_reply_ends(site, api, provider, conversation):
    frame = b'data: {"choices":[{"delta":{"content":"%s"}}]}\n\n' % (b"la " * 300)
    provider.script(Reply(*repeat(Raw(frame * 100), 100_000)))
    body = {"context_id": str(conversation.pk), "message": "Sing."}
    answer = api.post(f"{site.url}/api/chat", json=body)
    assert answer.status_code == 502
    assert "more than 4 MB" in answer.json()["error"]["message"]
    assert len(Message.objects.get(state="failed").content) > 3 * MB


def a_reader_that_stalls_misses_nothing(site, api, provider, owner):
    conversation = Conversation.objects.create(owner=owner)
    frame = '{"choices":[{"delta":{"content":"%s"}}]}' % ("🍵" * 250)
    provider.script(Reply(*repeat(Raw(f"data: {frame}\n\n".encode()), 3500)))
    body = {"context_id": str(conversation.pk), "message": "Tea."}
    with api.stream("POST", f"{site.url}/api/stream_chat", json=body) as answer:
        wait_for(conversation.runs.filter(state="done").exists)
        assert answer.read().count(rb"\ud83c\udf75") == 250 * 3500


def two_processes_share_the_room(sites, api, provider, owner):
    gate = Gate()
    provider.respond = lambda body: Reply("a", gate)
    ids = [str(Conversation.objects.create(owner=owner).pk) for _ in range(16)]

    def send(number):
        url = f"{sites[number % 2].url}/api/stream_chat"
        with api.stream("POST", url, json={"context_id": ids[number], "message": "Hi"}) as answer:
            return answer.status_code

    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(send, range(16))) == [200] * 3 + [429] * 13
    assert Run.objects.live().count() == 3
    terminal = command("chat", "-p", "Hi", AGENT_MAX_LIVE_RUNS=3)
    assert terminal.returncode == 1
    assert "3 answers at once (AGENT_MAX_LIVE_RUNS)" in terminal.stderr
    gate.open()
