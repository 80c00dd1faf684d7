"""How async code reaches the database: one thread writes, in order, and a few others read.

Not asgiref's thread, which other code can hold up.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import ParamSpec, TypeVar, cast

from asgiref.sync import sync_to_async
from django.db import (
    DatabaseError,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from chat.runtime.threads import Threads

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_ERRORS = (DatabaseError, InterfaceError)
OUTAGES = (InterfaceError, OperationalError)  # the database is away, locked or full
READERS = 4
PATIENCE_SECONDS = 5  # with a database server that is away. SQLite's is its own `timeout`.


class Database(ABC):
    async def read(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` without waiting for any write. It may also render a page."""
        return await self._read(partial(function, *args, **kwargs))

    async def write(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` after every write that was asked for before it.

        Cancelling the caller does not take the work back, so a Stop never drops a write.
        """
        return await _shielded(self._write(partial(function, *args, **kwargs), False))

    async def write_first(
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """The same, ahead of what waits. This is for what a crash would otherwise lose."""
        return await _shielded(self._write(partial(function, *args, **kwargs), True))

    @abstractmethod
    def _read(self, function: Callable[[], T]) -> Awaitable[T]: ...

    @abstractmethod
    def _write(self, function: Callable[[], T], is_urgent: bool) -> asyncio.Future[T]: ...


class DatabaseThreads(Database):
    def __init__(self) -> None:
        self._writer, self._readers = _new_threads()
        self._outage = 0.0, ""  # when a write last ended in one, and its words

    def close(self) -> None:
        """Wait for the work that was asked for, and give up the connections until there is more."""
        old = self._writer, self._readers
        self._writer, self._readers = _new_threads()
        for threads in old:
            threads.stop()

    def _read(self, function: Callable[[], T]) -> Awaitable[T]:
        # Through asgiref, which takes the request's language and URL prefix along.
        readers = cast(ThreadPoolExecutor, self._readers)
        return sync_to_async(_reconnecting, thread_sensitive=False, executor=readers)(function)

    def _write(self, function: Callable[[], T], is_urgent: bool) -> asyncio.Future[T]:
        job = partial(self._write_in_time, function, time.monotonic(), is_urgent)
        return asyncio.wrap_future(self._writer.submit(job, is_urgent=is_urgent))

    def _write_in_time(self, function: Callable[[], T], asked_at: float, is_urgent: bool) -> T:
        """In an outage the time in the queue counts, or the nth write would wait n times over."""
        (failed_at, cause), waited = self._outage, time.monotonic() - asked_at
        sat_through_it, is_sqlite = failed_at > asked_at, connection.vendor == "sqlite"
        if sat_through_it and not is_sqlite and waited > PATIENCE_SECONDS:
            raise OperationalError(cause)

        def write() -> T:
            is_locked = sat_through_it and is_sqlite and "locked" in cause
            # An urgent write jumps the queue, so it must not make the others wait longer.
            with _having_waited(waited, is_urgent) if is_locked else nullcontext():
                return function()

        try:
            return _reconnecting(write)
        except OUTAGES as error:
            self._outage = time.monotonic(), str(error)
            raise


class CallersConnection(Database):
    """Everything happens on the thread that waits for this event loop, and in its transaction."""

    async def in_savepoint(self, function: Callable[[], T]) -> T:
        """A tool whose query fails must not break the caller's transaction."""
        return await sync_to_async(transaction.atomic(function))()

    def _read(self, function: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.ensure_future(sync_to_async(function)())

    def _write(self, function: Callable[[], T], is_urgent: bool) -> asyncio.Future[T]:
        return self._read(function)


def first_line(error: Exception) -> str:
    """For the log. PostgreSQL goes on to quote the row."""
    return str(error).partition("\n")[0]


def _new_threads() -> tuple[Threads, Threads]:
    writer = Threads("writer", 1, at_end=connections.close_all)
    return writer, Threads("reader", READERS, _release_connection, connections.close_all)


def _release_connection() -> None:
    """As at the end of a request. SQLite has no pool to run dry, and opening it is not free."""
    for each in connections.all(initialized_only=True):
        if each.vendor != "sqlite":
            each.close_if_unusable_or_obsolete()


def _shielded(work: asyncio.Future[T]) -> asyncio.Future[T]:
    # Its caller may be gone, and that is no fault.
    work.add_done_callback(lambda done: done.cancelled() or done.exception())
    return asyncio.shield(work)


def _reconnecting(function: Callable[[], T]) -> T:
    try:
        return function()
    except OUTAGES:
        # No request ends on this thread, so nothing else would replace a dead connection.
        if not connection.in_atomic_block:
            connection.close()
        raise


@contextmanager
def _having_waited(seconds: float, long_enough: bool) -> Iterator[None]:
    """Shorten SQLite's wait for its lock by what has been waited already."""
    connection.ensure_connection()
    sqlite = connection.connection
    (usual,) = sqlite.execute("PRAGMA busy_timeout").fetchone()
    left = 0 if long_enough else max(usual - round(seconds * 1000), 0)
    sqlite.execute(f"PRAGMA busy_timeout = {left}")
    try:
        yield
    finally:
        if connection.connection is sqlite:
            sqlite.execute(f"PRAGMA busy_timeout = {usual}")
