"""An event loop on a thread of its own, for runs whose caller has none that will last."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import Context
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.db import connections

from chat.net import close_clients
from chat.runs import control
from chat.runtime.database import keep_own_sync_thread, spawn
from chat.runs.held import ticker

T = TypeVar("T")


class Background:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A forked child, such as a task queue's worker, does not have the thread."""
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if self._loop is None:
                self._loop = loop = asyncio.new_event_loop()
                Context().run(asyncio.run_coroutine_threadsafe, keep_own_sync_thread(), loop)
                threading.Thread(target=loop.run_forever, name="chat-runs", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def wait(self) -> None:
        """Block until its runs have ended, and close their async tools' connections."""
        if self._loop:
            self.submit(_all_ended()).result()

    def shut_down(self) -> None:
        """Store the runs that are left as interrupted, with all that they have received."""
        if self._loop:
            self.submit(_shut_down()).result()


async def _all_ended() -> None:
    while tasks := [*ticker().starting, *(live.task for live in ticker().held.values())]:
        await asyncio.wait(tasks)
    await spawn(sync_to_async(connections.close_all)())


async def _shut_down() -> None:
    await control.drain(0)
    await close_clients()


background = Background()
atexit.register(background.shut_down)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=background.forget)
