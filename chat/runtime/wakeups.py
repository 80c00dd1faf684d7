"""Wake-ups between processes, over the Channels layer named "chat" if there is one.

They only shorten the wait for the next poll of the database, so one that is lost does no harm.
"""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any
from uuid import uuid4

from django.conf import settings

from chat.runtime.worker import Worker

logger = logging.getLogger(__name__)

LAYER = "chat"
GROUP = "chat.runs"
PATIENCE_SECONDS = 2


class WakeUps:
    """Each of `listeners` is called with the ids of the runs that another process has news of."""

    def __init__(self, worker: Worker) -> None:
        self.listeners: list[Callable[[Collection[int]], None]] = []
        self._worker = worker
        self._name = uuid4().hex
        self._unsent: set[int] = set()
        self._sender: asyncio.Task[None] | None = None
        self._is_down = False
        self._layer: Any = None
        if LAYER in getattr(settings, "CHANNEL_LAYERS", ()):
            from channels.layers import get_channel_layer

            self._layer = get_channel_layer(LAYER)
            self._worker.spawn(self._listen())

    def send(self, run_ids: Collection[int]) -> None:
        """Returns at once, whatever state the layer is in."""
        if self._layer and run_ids:
            self._unsent.update(run_ids)
            if self._sender is None or self._sender.done():
                self._sender = self._worker.spawn(self._send_unsent())

    async def _send_unsent(self) -> None:
        while self._unsent:
            message = {"type": "look", "runs": list(self._unsent), "from": self._name}
            self._unsent.clear()
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await self._layer.group_send(GROUP, message)
            except Exception as error:  # each layer has errors of its own
                await self._pause_after(error)
                return
            if self._is_down:
                self._is_down = False
                logger.warning("Wake-ups between processes work again.")

    async def _listen(self) -> None:
        while True:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    channel = await self._layer.new_channel()
                    await self._layer.group_add(GROUP, channel)
                while True:
                    if (message := await self._layer.receive(channel))["from"] != self._name:
                        for listener in self.listeners:
                            listener(message["runs"])
            except Exception as error:
                await self._pause_after(error)
            finally:
                await self._disconnect()

    async def _disconnect(self) -> None:
        """Or each try would leave a channel behind, and the layer's task could outlive its loop.

        That task misses a cancellation that comes while it reconnects. The timeout sends another.
        """
        with suppress(Exception):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._layer.flush()

    async def _pause_after(self, error: Exception) -> None:
        if not self._is_down:
            self._is_down = True
            logger.warning(
                "Redis cannot be reached (%s). Runs that other processes hold update more slowly.",
                type(error).__name__,
            )
        await asyncio.sleep(PATIENCE_SECONDS)
