"""What belongs to one event loop: its tasks, its HTTP clients, and its way to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from contextvars import Context, copy_context
from typing import Any, TypeVar

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import connections

from chat.agent.threads import InThread
from chat.net import Clients
from chat.runtime.database import Database

T = TypeVar("T")


class Worker:
    def __init__(self, database: Database, run_sync_tool: InThread) -> None:
        self.database = database
        self.run_sync_tool = run_sync_tool
        self.clients = Clients()
        self.outlasts_runs = True  # false for a loop that halts as soon as a run has ended
        self.is_stopping = False
        # Tasks that `wait` and `stop` wait for, and what ends them when the time is up.
        self.unfinished: set[asyncio.Task[Any]] = set()
        self.on_time_up: list[Callable[[], Awaitable[None]]] = []
        self._tasks: set[asyncio.Task[Any]] = set()
        self._parts: dict[Any, Any] = {}
        self._context = Context()

    def part(self, kind: Callable[["Worker"], T]) -> T:
        """This worker's one instance of a class, such as that which holds its live runs."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part: T = self._parts[kind]
        return part

    def spawn(self, work: Coroutine[Any, Any, T], *, must_finish: bool = False) -> asyncio.Task[T]:
        """Start a task. With the request's context, its queries would break when that ends."""
        task = asyncio.create_task(work, context=self._context.copy())
        tasks = self.unfinished if must_finish else self._tasks
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        return task

    async def keep_own_sync_thread(self) -> None:
        """From now on, `sync_to_async` in the spawned tasks has a thread of its own.

        The shared one may be the very thread that waits for the run, as in a Channels consumer. An
        async tool's query would then wait for ever.
        """
        await AsyncExitStack().enter_async_context(ThreadSensitiveContext())  # and never leave it
        self._context = copy_context()

    async def wait(self) -> None:
        """Until its runs have ended. Then close the connections that their async tools opened."""
        await self._finish()
        await self.spawn(sync_to_async(connections.close_all)())

    async def stop(self, grace_seconds: float = 0) -> None:
        """Start no more runs, let the live ones finish for a while, and save the rest in full."""
        self.is_stopping = True
        await self._finish(grace_seconds)
        for end in self.on_time_up:
            await end()
        await self._finish()
        await self.clients.close()

    async def _finish(self, seconds: float | None = None) -> None:
        loop = asyncio.get_running_loop()
        deadline = None if seconds is None else loop.time() + seconds
        while self.unfinished and (deadline is None or loop.time() < deadline):
            await asyncio.wait(self.unfinished, timeout=deadline and deadline - loop.time())
