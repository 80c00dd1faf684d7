"""Proxies and certificate authorities, as the usual variables name them."""

import os
import socket
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from chat.net import CA_VARIABLES
from chat.runtime import runtime
from tests.support.provider import Reply, ScriptedProvider
from tests.support.runs import ask, branch

FAR_AWAY = "provider.invalid"  # only the proxies here know this name


class HttpProxy(ScriptedProvider):
    """Answers in the provider's place."""

    def answer(self, exchange):
        self.host = urlsplit(exchange.path).hostname
        exchange.path = urlsplit(exchange.path).path
        super().answer(exchange)


class SocksProxy(ScriptedProvider):
    def finish_request(self, request, client_address):
        def read(size):
            return request.recv(size, socket.MSG_WAITALL)

        read(read(2)[1])
        request.sendall(b"\x05\x00")
        self.host = read(read(5)[4] + 2)[:-2].decode()
        request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        super().finish_request(request, client_address)


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in CA_VARIABLES:
            monkeypatch.delenv(name)


async def answer(conversation, server):
    server.script(Reply("through"))
    await ask(conversation, "hi")
    last = (await branch(conversation))[-1]
    return last.content or last.notice


@pytest.mark.parametrize(
    ("kind", "name", "scheme"),
    [(HttpProxy, "HTTP_PROXY", "http"), (SocksProxy, "all_proxy", "socks5")],
)
async def test_a_proxy_is_used_but_never_for_loopback(
    runs, conversation, provider, monkeypatch, kind, name, scheme
):
    with kind() as proxy:
        monkeypatch.setenv(name, proxy.url.replace("http", scheme))
        assert await answer(conversation, provider) == "through"
        assert proxy.requests == []

        monkeypatch.setenv("AGENT_BASE_URL", f"http://{FAR_AWAY}")
        assert await answer(conversation, proxy) == "through"
        assert proxy.host == FAR_AWAY


class NotSocks(ScriptedProvider):
    def finish_request(self, request, client_address):
        request.recv(100)
        request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


async def test_a_socks_proxy_that_is_none_is_named(runs, conversation, provider, monkeypatch):
    monkeypatch.setenv("AGENT_BASE_URL", f"http://{FAR_AWAY}")
    with NotSocks() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
        assert "did not answer as a SOCKS5 proxy" in await answer(conversation, provider)


async def test_a_silent_socks_proxy_ends_the_call(runs, conversation, provider, monkeypatch):
    monkeypatch.setenv("AGENT_BASE_URL", f"http://{FAR_AWAY}")
    monkeypatch.setenv("AGENT_IDLE_TIMEOUT", "0.2")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        assert "no answer came in time" in await answer(conversation, provider)


async def test_every_name_for_this_computer_goes_direct(runs, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    direct = runtime.client_for("http://127.0.0.1")
    for host in ("localhost", "[::1]", "0.0.0.0", "llm.localhost"):
        assert runtime.client_for(f"http://{host}:11434/v1") is direct
    assert runtime.client_for(f"http://{FAR_AWAY}") is not direct


@pytest.mark.parametrize(
    "sent",
    [b"SSH-2.0\r\n", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a size\r\n"],
)
async def test_an_answer_that_is_not_http(runs, conversation, provider, sent):
    def send_and_close(exchange):
        exchange.wfile.write(sent)
        exchange.close_connection = True

    provider.answer = send_and_close
    assert "broke the connection" in await answer(conversation, provider)


@pytest.fixture
def secure(provider, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = ScriptedProvider()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("AGENT_BASE_URL", server.url.replace("http", "https"))
    with server:
        yield server


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_private_authority(runs, conversation, secure, monkeypatch, tmp_path, name):
    monkeypatch.setenv(name, str(tmp_path / "missing.pem"))
    assert f"{name} names no certificates" in await answer(conversation, secure)
    monkeypatch.setenv(name, str(tmp_path / "ca.pem"))
    assert await answer(conversation, secure) == "through"


async def test_an_unknown_authority_is_named_and_not_retried(
    runs, conversation, secure, monkeypatch
):
    monkeypatch.setenv("AGENT_RETRIES", "4")
    (failure,) = await ask(conversation, "hi")
    assert "not trusted" in failure.message
    assert "SSL_CERT_FILE" in failure.message
