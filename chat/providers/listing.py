"""Asks a provider which models it has."""

import asyncio
import json
import re

from chat.agent.notices import Notice
from chat.net import ClientFor
from chat.providers.catalog import Provider
from chat.providers.protocols import PROTOCOLS
from chat.providers.transport import NETWORK_ERRORS, request_headers

SECONDS = 10
MAX_BYTES = 16 * 1024 * 1024
MAX_MODELS = 2000
MAX_NAME_LENGTH = 200
# Few lists say what a model is for, so this goes by the name.
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|moderation|whisper|transcribe|realtime|dall-e|^(babbage|davinci)|turbo-instruct"
    r"|\b(tts|asr|ocr|audio|image|imagen|video|sora|veo|bge)\b",
    re.I,
)


class NoListing(Exception):
    """The message says why, and quotes nothing that the provider sent."""


async def list_models(provider: Provider, client_for: ClientFor) -> list[str]:
    """The names of its chat models, sorted."""
    try:
        async with asyncio.timeout(SECONDS):
            body = await _get(provider, client_for)
    except TimeoutError:
        raise NoListing(Notice("list_timed_out", seconds=SECONDS)) from None
    except NETWORK_ERRORS:
        raise NoListing(Notice("list_unreachable")) from None
    model_name = PROTOCOLS[provider.profile.protocol].model_name
    names = {model_name(provider.profile, _id(item)) for item in _items(body)}
    return sorted(name for name in names if name and not _NOT_FOR_CHAT.search(name))


async def _get(provider: Provider, client_for: ClientFor) -> bytes:
    url = provider.base_url + PROTOCOLS[provider.profile.protocol].models_path
    headers = request_headers(provider)
    client = provider.client or client_for(url)
    async with client.stream("GET", url, headers=headers, timeout=None) as response:
        if response.status_code != 200:
            raise NoListing(f"HTTP {response.status_code}")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise NoListing(Notice("list_too_large"))
        return bytes(body)


def _items(body: bytes) -> list[object]:
    try:
        listing = json.loads(body)
    except (ValueError, RecursionError):
        listing = None
    items = listing.get("data") if isinstance(listing, dict) else listing
    if not isinstance(items, list):
        raise NoListing(Notice("not_a_model_list"))
    return items[:MAX_MODELS]


def _id(item: object) -> str:
    name = item.get("id") if isinstance(item, dict) else None
    if not (isinstance(name, str) and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        return ""
    return name.strip()
