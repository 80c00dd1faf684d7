"""How many bytes a run's stream takes."""

import asyncio

from chat.models import Message, Run
from chat.runs import start
from chat.views.conversation.stream import CLOSE
from tests.support.provider import Gate, Reply, Think
from tests.support.site import wait_for


def watch(client, conversation, provider, *pieces, pace, before_reading=lambda: None):
    """The bytes of a stream that has its snapshot before the first of `pieces` comes."""
    provider.script(Reply(gate := Gate(), *pieces, pace=pace))
    url = conversation.get_absolute_url()
    client.post(f"{url}send", data={"message": "go"})
    with client.stream("GET", f"{url}stream") as stream:
        chunks, snapshot = stream.iter_raw(), b""
        while b"<article" not in snapshot:
            snapshot += next(chunks)
        gate.open()
        before_reading()
        return snapshot + b"".join(chunks)


def test_a_code_block_costs_bytes_in_proportion_to_its_length(site, conversation, provider):
    def size(deltas):
        code = ["total = ", "add(total, ", "12", ")", "\n"] * (deltas // 5)
        sent = watch(client, conversation, provider, "```python\n", *code, "```", pace=0.001)
        assert sent.endswith(CLOSE)
        assert sent.count(b"add") >= deltas // 5
        return len(sent)

    with site.client() as client:
        short, long = size(500), size(5000)

    assert long <= 12 * short


def test_a_reader_that_stops_reading_holds_up_nothing(site, conversation, provider):
    count, piece = 100, Think('"' * 30_000)  # escaped, more than the sockets hold

    def wait_for_the_end():
        wait_for(Run.objects.filter(state="done").exists)

    with site.client() as client:
        reply = [*[piece] * count, "the end"]
        sent = watch(
            client, conversation, provider, *reply, pace=0.005, before_reading=wait_for_the_end
        )
        if not sent.endswith(CLOSE):  # as a browser would
            sent = client.get(f"{conversation.get_absolute_url()}stream").content

    assert len(Message.objects.last().reasoning_content) == len(piece.text) * count
    assert sent.count(b"&quot;") == len(piece.text) * count
    assert b"the end" in sent


async def test_a_stream_ends_past_its_limit_for_a_server_that_buffers(
    runs, async_client, conversation, provider, monkeypatch
):
    monkeypatch.setattr("chat.views.conversation.stream.MAX_INCREMENT_BYTES", 1000)
    provider.script(Reply(gate := Gate(), "long " * 300, Gate()))
    await start.send(conversation, "go")
    await async_client.aforce_login(conversation.owner)
    sent = b""
    async with asyncio.timeout(30):
        async for frame in await async_client.get(f"{conversation.get_absolute_url()}stream"):
            if b"<article" in (sent := sent + frame):
                gate.open()
    assert sent.count(b"long") == 300
    assert not sent.endswith(CLOSE)
