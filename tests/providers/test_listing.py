"""Asking providers for their models."""

import pytest

from chat.providers.catalog import Provider
from chat.providers.listing import NoListing, list_models
from chat.providers.profiles import PROFILES
from chat.runtime import runtime
from tests.support.server import Response
from tests.support.vendors import ModelList


@pytest.fixture
async def server():
    names = "z", "gpt-5.4", "text-embedding-3-small", "tts-1", "gpt-image-1", "z", "a\nb", 7
    with ModelList(*names) as server:
        yield server
    await runtime.worker().clients.close()


def at(server, name="openai"):
    return Provider(name, PROFILES[name], server.url, "m", "the-key")


@pytest.mark.parametrize(
    ("name", "path", "header"),
    [("openai", "/models", "Authorization"), ("anthropic", "/v1/models?limit=1000", "x-api-key")],
)
async def test_only_chat_models_are_listed(server, name, path, header):
    assert await list_models(at(server, name), runtime.client_for) == ["gpt-5.4", "z"]
    [(asked, headers)] = server.asked
    assert asked == path
    assert headers[header].endswith("the-key")


@pytest.mark.parametrize(
    "response", [Response(401), Response(200, b"<html>"), Response(200, {"data": None})]
)
async def test_anything_else_is_no_list(server, response):
    server.response = response
    with pytest.raises(NoListing):
        await list_models(at(server), runtime.client_for)


async def test_geminis_names_lose_their_prefix(server):
    server.response = Response(200, {"data": [{"id": "models/gemini-flash-latest"}]})
    assert await list_models(at(server, "gemini"), runtime.client_for) == ["gemini-flash-latest"]


async def test_a_slow_list_is_not_waited_for_and_is_fetched_once(server):
    server.ready.clear()
    assert await runtime.model_lists.of([at(server)], 0) == {}
    server.ready.set()
    for wait in (30, 0):
        assert await runtime.model_lists.of([at(server)], wait) == {"openai": ["gpt-5.4", "z"]}
    assert len(server.asked) == 1
