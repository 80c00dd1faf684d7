"""Clients that stall, on a connection whose clock the test moves."""

from unittest.mock import Mock

import pytest
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from agentsite.server.connections import Channel

HEAD = b"POST /new HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20480\r\n\r\n"
GET = b"GET /stream HTTP/1.1\r\nHost: localhost\r\n"


class Connection:
    def __init__(self):
        self.clock, self.wire, self.channel = Clock(), StringTransport(), Channel()
        self.server = Mock(proxy_forwarded_address_header=None, server_name="")
        self.server.request_buffer_size = 8192
        self.channel.callLater = self.clock.callLater
        self.channel.factory = Mock(server=self.server)
        self.channel.makeConnection(self.wire)

    def send(self, *pieces, every):
        for piece in pieces:
            self.clock.advance(every)
            if not self.wire.disconnecting:
                self.channel.dataReceived(piece)

    def answer(self, *, more):
        request, _ = self.server.create_application.call_args.args
        request.handle_reply({"type": "http.response.start", "status": 200})
        request.handle_reply({"type": "http.response.body", "body": b"a", "more_body": more})


@pytest.fixture
def client():
    return Connection()


@pytest.mark.parametrize("beginning", [GET, HEAD], ids=["head", "body"])
@pytest.mark.parametrize("piece", [b"", b"a"], ids=["silent", "trickling"])
def test_a_request_that_stalls_gets_408(client, beginning, piece):
    client.send(beginning, piece, piece, every=25)
    assert not client.wire.disconnecting

    client.send(piece, every=25)

    assert client.wire.value().startswith(b"HTTP/1.1 408 ")
    assert client.wire.disconnecting


def test_a_slow_upload_and_a_silent_answer_take_any_time_and_idleness_does_not(client):
    client.send(HEAD, *[b"a" * 1024] * 20, every=59)
    client.clock.advance(86_400)
    client.answer(more=False)
    assert client.wire.value().startswith(b"HTTP/1.1 200 ")
    assert not client.wire.disconnecting

    client.clock.advance(60)

    assert client.wire.disconnecting
    assert b" 408 " not in client.wire.value()


def test_a_stream_is_cut_only_when_its_reader_stays_away(client):
    client.send(GET + b"\r\n", every=0)
    client.answer(more=True)
    for _ in range(3):
        client.wire.producer.pauseProducing()
        client.clock.advance(599)
        client.wire.producer.resumeProducing()
    client.clock.advance(86_400)
    assert not client.wire.disconnected

    client.wire.producer.pauseProducing()
    client.clock.advance(600)

    assert client.wire.disconnected


def test_a_last_answer_that_is_never_taken_is_dropped(client):
    client.send(GET + b"Connection: close\r\n\r\n", every=0)
    client.answer(more=False)

    client.clock.advance(600)

    assert client.wire.disconnected


def test_a_closed_connection_leaves_no_timer(client):
    client.wire.producer.pauseProducing()
    client.channel.connectionLost(None)

    assert client.clock.getDelayedCalls() == []


def test_asking_for_a_websocket_is_an_ordinary_request(client):
    client.send(GET + b"Connection: upgrade\r\nUpgrade: websocket\r\n\r\n", every=0)

    assert client.server.create_application.call_args.args[1]["type"] == "http"
