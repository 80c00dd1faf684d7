"""SIGTERM and Ctrl-C, with runs under way."""

import signal
import socket
import sys

import httpx
import pytest

from chat.models import Conversation, JournalEntry, ModelCall
from tests.processes.steps import answer, call, read_until, send, tool_states
from tests.support.provider import Gate, Reply, Think
from tests.support.site import wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
either_signal = pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT], ids=lambda n: n.name
)


@either_signal
def test_one_run_finishes_and_the_rest_are_saved(number, site, connect, provider, owner, tools):
    quick, slow, busy, late = (Conversation.objects.create(owner=owner) for _ in range(4))
    client, gate = connect(site), Gate()
    provider.script(
        Reply(call("work", "sync"), call("wait", "async")),
        Reply("杭州", gate, "很热"),
        Reply(Think("想一想"), "上海", gate, "多云", Gate()),
    )
    send(client, busy)
    wait_for(lambda: len(tools.keys("started")) == 2)
    send(client, quick)
    assert gate.reached.wait(30)

    with client.stream(
        "POST", f"/api/stream_chat?context_id={slow.pk}", json={"message": "Hi"}
    ) as stream:
        site.process.send_signal(number)
        wait_for(lambda: "Letting answers finish" in site.log)
        gate.open()
        refusal = client.post(f"/api/chat?context_id={late.pk}", json={"message": "Hi"})
        read_until(stream.iter_lines(), "Interrupted")

    assert site.process.wait(30) == 0
    assert answer(quick) == ("done", "", "杭州很热")
    assert answer(slow) == ("interrupted", "想一想", "上海多云")
    assert answer(busy) == ("interrupted", "", "")
    assert tool_states() == {"sync": "unknown", "async": "unknown"}
    assert tools.keys("cancelled") == ["async"]
    assert (refusal.status_code, late.messages.count()) == (503, 0)
    assert not JournalEntry.objects.exists()
    assert "Traceback" not in site.log


@either_signal
def test_the_local_models_process_ends_first(number, start_site, connect, hub, conversation):
    local = {"AGENT_PROVIDER": "local", "AGENT_MODEL": "me/tiny", "AGENT_BASE_URL": ""}
    site = start_site(**local, HF_ENDPOINT=hub.url, no_proxy="127.0.0.1")
    send(connect(site), conversation)
    child = "127.0.0.1", httpx.URL(wait_for(ModelCall.objects.first).url).port
    socket.create_connection(child).close()

    site.process.send_signal(number)

    assert site.process.wait(30) == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(child).close()
    assert conversation.live_run() is None
