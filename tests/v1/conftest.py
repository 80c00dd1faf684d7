"""`/v1/` of the site's ASGI application, in this process."""

import asyncio
import json

import httpx
import pytest

from agentsite.asgi import application
from chat.models import ApiToken
from tests.agents.conftest import make_agent

HELLO = [{"role": "user", "content": "你好"}]


@pytest.fixture
def token(owner):
    return ApiToken.objects.issue(owner)


@pytest.fixture
def agent(owner):
    return make_agent(owner)


@pytest.fixture
async def v1(token, runs):
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(application),
        base_url="http://localhost/v1/",
        headers=bearer(token),
    ) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def ask(v1, model="deepseek-flash", messages=HELLO, headers=None, **fields):
    body = {"model": model, "messages": messages, **fields}
    return await v1.post("chat/completions", json=body, headers=headers)


def error_of(response, status):
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return error


def frames_of(text):
    data = [line[6:] for line in text.splitlines() if line.startswith("data: ")]
    return [each if each == "[DONE]" else json.loads(each) for each in data]


def content_of(response):
    assert response.status_code == 200, response.text
    if response.headers["Content-Type"] == "application/json":
        return response.json()["choices"][0]["message"]["content"]
    *chunks, last = frames_of(response.text)
    assert last == "[DONE]"
    return "".join(c["delta"].get("content") or "" for each in chunks for c in each["choices"])


class Connection:
    """One request, whose response can be watched as it comes, and which can be broken off."""

    def __init__(self, token, handler=application, **fields):
        body = json.dumps({"model": "deepseek-flash", "messages": HELLO, **fields}).encode()
        self.status, self.text = None, ""
        self._incoming = asyncio.Queue()
        self._incoming.put_nowait({"type": "http.request", "body": body})
        headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode())]
        scope = {"type": "http", "method": "POST", "path": "/v1/chat/completions"}
        self.task = asyncio.create_task(
            handler(scope | {"headers": headers}, self._incoming.get, self._take)
        )

    async def _take(self, message):
        self.status = message.get("status", self.status)
        self.text += message.get("body", b"").decode()

    async def leave(self):
        self._incoming.put_nowait({"type": "http.disconnect"})
        await self.task


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110 - it is set by other threads
            await asyncio.sleep(0.01)
