"""Repeats a piece of work four times a second, for as long as there is any."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from chat.runtime.wakeups import WakeUps
from chat.runtime.worker import Worker

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
SOONEST = 0.4  # of a tick, is the least time from one to the next


class Ticker:
    """Calls `tick` while `run_ids` is not empty, and sooner if another process has news of one."""

    def __init__(
        self, worker: Worker, run_ids: Collection[int], tick: Callable[[], Awaitable[None]]
    ) -> None:
        self._worker, self._run_ids, self._tick = worker, run_ids, tick
        self._task: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()
        worker.part(WakeUps).listeners.append(self._heard)

    def start(self, *, at_once: bool = False) -> None:
        """Call it after adding to `run_ids`."""
        if at_once:
            self._hurry.set()
        if self._task is None:
            self._task = self._worker.spawn(self._tick_while_needed(at_once))

    def _heard(self, run_ids: Collection[int]) -> None:
        if any(id in self._run_ids for id in run_ids):
            self._hurry.set()

    async def _tick_while_needed(self, at_once: bool) -> None:
        try:
            if not at_once:
                await self._rest(0)
            while self._run_ids:
                began = time.monotonic()
                self._hurry.clear()
                try:
                    await self._tick()
                except Exception:
                    logger.exception("A tick failed.")
                await self._rest(time.monotonic() - began)
        finally:
            self._task = None

    async def _rest(self, worked: float) -> None:
        least = max(TICK_SECONDS * SOONEST - worked, TICK_SECONDS / 5)
        await asyncio.sleep(least)
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS - worked - least):
                await self._hurry.wait()
