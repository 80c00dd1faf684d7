"""What a process has one of, and the order in which it all stops."""

import asyncio
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import Context
from typing import Any, ParamSpec, TypeVar

import httpx
from asgiref.sync import async_to_sync
from django.db import connections

from chat.runtime.database import CallersConnection, DatabaseThreads
from chat.runtime.local_model import LocalModelHost
from chat.runtime.mcp import McpServers
from chat.runtime.model_lists import ModelLists
from chat.runtime.threads import Threads
from chat.runtime.worker import Worker

P = ParamSpec("P")
T = TypeVar("T")


class Runtime:
    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        """Begin afresh. No thread or child process starts until it has work."""
        self.database = DatabaseThreads()
        # No request ends on these threads, so nothing else would close their connections.
        self.tool_threads = Threads("tool", 16, after_job=connections.close_all)
        self.bulk_threads = Threads("bulk", 16, after_job=connections.close_all)
        # A slow file or web page then delays other ones, and nothing else.
        self.parser_threads = Threads("parser", 2)
        self.sandbox_threads = Threads("sandbox", 4)  # each watches one call of `run_python`
        self.index_thread = Threads("index", 1, after_job=connections.close_all)
        self.local_model = LocalModelHost()
        self.mcp = McpServers(self.in_background)
        self.model_lists = ModelLists(self.spawn, self.client_for)
        # By holder and run, the writes of endings that the database would not take in time.
        self.unstored: dict[tuple[str, int], Callable[[Any], None]] = {}
        self._workers: dict[asyncio.AbstractEventLoop, Worker] = {}
        self._background: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def stop(self) -> None:
        """Store the background's runs as interrupted, and end child processes and connections.

        Whoever runs an event loop of their own stops its worker first.
        """
        if worker := self._background_worker():
            self.in_background(worker.stop()).result()
        self.mcp.close()
        self.local_model.stop()
        self.database.close()

    def wait(self) -> None:
        """Block until the background's runs have ended, and close the database's connections."""
        if worker := self._background_worker():
            self.in_background(worker.wait()).result()
        self.database.close()

    def worker(self) -> Worker:
        """That of the running event loop: a server's, the terminal's, or the background one."""
        if (worker := self._workers.get(asyncio.get_running_loop())) is None:
            worker = self._add(Worker(self.database, self.tool_threads.run))
        return worker

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        return self.worker().spawn(work)

    def client_for(self, url: str) -> httpx.AsyncClient:
        return self.worker().clients.client_for(url)

    async def read(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.worker().database.read(function, *args, **kwargs)

    async def write(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.worker().database.write(function, *args, **kwargs)

    async def parse(self, function: Callable[[], T], /) -> T:
        return await self.parser_threads.run(function)

    async def in_sandbox_turn(self, function: Callable[[], T], user: Any, /) -> T:
        return await self.sandbox_threads.run(function, owner=user)

    def in_background(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """On an event loop with a thread of its own, for a caller who has none that will last."""
        with self._lock:
            if self._background is None:
                self._background = loop = _loop_with_subprocesses()
                Context().run(asyncio.run_coroutine_threadsafe, self._begin_background(), loop)
                threading.Thread(target=loop.run_forever, name="background", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(work, self._background)

    def on_callers_connection(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run `work` on a loop of its own, whose queries and sync tools all use the calling thread.

        They then see the caller's open transaction, and are part of it.
        """

        async def borrow() -> T:
            database = CallersConnection()
            self._add(Worker(database, database.in_savepoint)).outlasts_runs = False
            return await work()

        return async_to_sync(borrow, force_new_loop=True)()

    def _add(self, worker: Worker) -> Worker:
        # Weak keys would free nothing, as a worker refers to its loop.
        for loop in list(self._workers):
            if loop.is_closed():
                self._workers.pop(loop, None)
        self._workers[asyncio.get_running_loop()] = worker
        return worker

    async def _begin_background(self) -> None:
        await self.worker().keep_own_sync_thread()

    def _background_worker(self) -> Worker | None:
        return self._workers.get(self._background) if self._background else None


def _loop_with_subprocesses() -> asyncio.AbstractEventLoop:
    """MCP servers need them. On Windows, daphne makes a loop without them the default."""
    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()
    return asyncio.new_event_loop()
