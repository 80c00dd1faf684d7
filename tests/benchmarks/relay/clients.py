"""A client for each server. While the clock runs they only keep what arrives, and when.

`chats` opens conversations before the clock starts, `ask` yields an answer's bytes, and `is_whole`
checks them afterwards.
"""

import asyncio
import json
import re
from functools import cache
from html import unescape
from uuid import uuid4

from aiohttp import FormData

from chat.render import render_markdown
from tests.benchmarks.relay.answers import MARKER
from tests.benchmarks.relay.screen import Screen, shown_text

LITELLM_KEY = "sk-7d1e5b0c94a3f268e0b7c41d9a35f682"


class Broken(Exception):
    """A server failed, so there is nothing to measure."""


class Client:
    def __init__(self, server, http):
        self.server, self.http, self.url = server, http, server.url

    async def leave(self, chats):
        pass


class Relay(Client):
    async def chats(self, count):
        return [str(uuid4()) for _ in range(count)]

    async def ask(self, chat, question):
        body = {"conversation": chat, "messages": [{"role": "user", "content": question}]}
        async with self.http.post(f"{self.url}/chat/completions", json=body) as response:
            async for data in response.content.iter_any():
                yield data

    def is_whole(self, received, text):
        return streamed_text(received) == text


class Completions(Client):
    """Posts what an OpenAI client would. Each question begins a conversation."""

    key = None

    async def chats(self, count):
        self.key = self.key or await self.server.token()
        return [None] * count

    async def ask(self, chat, question):
        messages = [{"role": "user", "content": question}]
        body = {"model": "deepseek-flash", "messages": messages, "stream": True}
        url, headers = f"{self.url}/v1/chat/completions", {"Authorization": f"Bearer {self.key}"}
        async with self.http.post(url, json=body, headers=headers) as response:
            async for data in response.content.iter_any():
                yield data

    def is_whole(self, received, text):
        return streamed_text(received) == text and b"".join(received).endswith(b"[DONE]\n\n")


class LiteLLM(Completions):
    key = LITELLM_KEY


def streamed_text(received):
    chunks = map(json.loads, re.findall(r"^data: (\{.*)", b"".join(received).decode(), re.M))
    choices = (choice for chunk in chunks for choice in chunk.get("choices", []))
    return "".join(choice["delta"].get("content") or "" for choice in choices)


class Chainlit(Client):
    """Speaks Socket.IO over a WebSocket itself: a library would decode each token as it came."""

    async def chats(self, count):
        return await asyncio.gather(*(self._connect() for _ in range(count)))

    async def _connect(self):
        socket = await self.http.ws_connect(f"{self.url}/ws/socket.io/?EIO=4&transport=websocket")
        await socket.receive_str()
        auth = {"sessionId": str(uuid4()), "clientType": "webapp", "userEnv": "{}"}
        await socket.send_str("40" + json.dumps(auth))
        await socket.receive_str()
        await socket.send_str('42["connection_successful"]')
        while "clear_call_fn" not in await socket.receive_str():
            pass
        return socket

    async def ask(self, chat, question):
        message = {"id": str(uuid4()), "name": "User", "type": "user_message", "output": question}
        message["createdAt"] = "2026-01-01T00:00:00Z"
        await chat.send_str("42" + json.dumps(["client_message", {"message": message}]))
        has_started = False
        async for packet in chat:
            has_started |= packet.data.startswith('42["task_start"')
            if packet.data == "2":
                await chat.send_str("3")
            elif has_started and packet.data.startswith('42["task_end"'):
                return
            else:
                yield packet.data.encode()

    def is_whole(self, received, text):
        fields = {"stream_start": "output", "stream_token": "token"}
        events = (json.loads(packet[2:]) for packet in received)
        return "".join(event[1][fields[event[0]]] for event in events if event[0] in fields) == text

    async def leave(self, chats):
        for socket in chats:
            await socket.send_str('42["clear_session"]')
            await socket.close()


class Page(Client):
    """Posts the composer as htmx does, and follows the stream that the response names."""

    fields = None
    spare = ()
    without_stream = 0  # the answers that came in the response to the form

    async def chats(self, count, history=0):
        if not self.fields:
            async with self.http.get(self.server.sign_in_link()) as response:
                self.fields = composer_fields(await response.text())
        if history:
            return await self.server.seed(count, history)
        if len(self.spare) < count:  # seeding starts a process, so it is done for many loads
            self.spare = await self.server.seed(count + 1000, 0)
        chats, self.spare = self.spare[:count], self.spare[count:]
        return chats

    async def ask(self, chat, question):
        page = f"{self.url}/c/{chat['id']}/"
        fields = [*self.fields, ("message", question), ("ticket", str(uuid4()))]
        form = FormData(fields, default_to_multipart=True)  # the composer's enctype
        headers = {"HX-Request": "true", "HX-Trigger": "composer", "HX-Current-URL": page}
        if last := chat["seen"]:
            headers["Chat-Held"] = f"{last} {last} {last}"
        async with self.http.post(f"{page}send", data=form, headers=headers) as response:
            html = await response.text()
        chat["seen"] = re.findall(r'<article id="m(\d+)"', html)[-1]
        if not (stream := re.search(r'sse-connect="([^"]+)"', html)):
            # A very short answer can be over before the response is rendered, and comes in it.
            self.without_stream += 1
            yield b"data: " + html.encode().replace(b"\n", b"\ndata: ")
            return
        async with self.http.get(self.url + unescape(stream[1])) as response:
            async for data in response.content.iter_any():
                yield data

    def is_whole(self, received, text):
        shown = shown_text(b"".join(received).decode())
        in_order = MARKER.findall(shown) == MARKER.findall(text)
        return in_order and "".join(shown.split()) == rendered(text)


@cache
def rendered(text):
    return "".join(Screen(render_markdown(text)).root.text().split())


def composer_fields(page):
    """The hidden and ticked fields, and the model."""
    form = re.search(r'<form id="composer".*?</form>', page, re.S)[0]
    fields = [("model", re.search(r'<option[^>]* value="([^"]+)"', form)[1])]
    for tag in re.findall(r"<input [^>]*>", form):
        attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', tag))
        is_sent = attributes.get("type") == "hidden" or " checked" in tag
        if is_sent and attributes["name"] != "ticket":
            value = attributes.get("value", "" if attributes["type"] == "hidden" else "on")
            fields.append((attributes["name"], unescape(value)))
    return fields


CLIENTS = {
    "ours": Page,
    "released": Page,
    "floor": Relay,
    "plain": Relay,
    "chainlit": Chainlit,
    "v1": Completions,
    "litellm": LiteLLM,
}
