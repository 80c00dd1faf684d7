"""This process's copy of each provider's model list, fetched in the background."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from chat.net import ClientFor
from chat.providers.catalog import Provider
from chat.providers.listing import NoListing, list_models

logger = logging.getLogger(__name__)

KEEP_SECONDS = 600
RETRY_SECONDS = 30

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


@dataclass(slots=True)
class _List:
    asked_with: object = field(repr=False)  # another address or key may have other models
    models: list[str] | None = None  # None until the first try has ended
    expires: float = 0
    task: asyncio.Task[None] | None = None


class ModelLists:
    def __init__(self, spawn: Spawn, client_for: ClientFor) -> None:
        self._spawn, self._client_for = spawn, client_for
        self._lists: dict[str, _List] = {}

    async def of(self, providers: list[Provider], wait: float) -> dict[str, list[str]]:
        """Those that are there within `wait` seconds. An old one serves while it is renewed."""
        lists = {provider.name: self._renewed(provider) for provider in providers}
        if first := [each.task for each in lists.values() if each.task and each.models is None]:
            await asyncio.wait(first, timeout=wait)
        return {name: each.models for name, each in lists.items() if each.models is not None}

    def kept(self, provider: Provider) -> list[str]:
        """Whatever is there, however old. It asks nobody, and any thread may call it."""
        kept = self._lists.get(provider.name)
        return (kept and kept.models) or []

    def clear(self) -> None:
        self._lists.clear()

    def _renewed(self, provider: Provider) -> _List:
        asked_with = provider.base_url, provider.api_key, provider.profile
        if (kept := self._lists.get(provider.name)) is None or kept.asked_with != asked_with:
            kept = self._lists[provider.name] = _List(asked_with)
        if time.monotonic() >= kept.expires and (kept.task is None or kept.task.done()):
            kept.task = self._spawn(self._fetch(provider, kept))
        return kept

    async def _fetch(self, provider: Provider, kept: _List) -> None:
        try:
            kept.models, seconds = await list_models(provider, self._client_for), KEEP_SECONDS
        except NoListing as error:
            logger.info("%s gave no model list: %s.", provider.name, error)
            kept.models, seconds = kept.models or [], RETRY_SECONDS
        kept.expires = time.monotonic() + seconds
