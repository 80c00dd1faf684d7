"""Tasks and database work that do not belong to a request, and so can outlive it."""

import asyncio
import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack
from contextvars import Context, copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from asgiref.sync import ThreadSensitiveContext, async_to_sync, sync_to_async
from django.db import InterfaceError, OperationalError, connection, transaction

from chat.runtime.threads import tool_threads

P = ParamSpec("P")
T = TypeVar("T")

OUTAGES = (InterfaceError, OperationalError)  # the database is away, locked or full

_tasks: set[asyncio.Task[Any]] = set()
_borrowers: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
_contexts: WeakKeyDictionary[asyncio.AbstractEventLoop, Context] = WeakKeyDictionary()


class DatabaseThread:
    """Not asgiref's thread, which other code can hold up.

    Nor an executor, which takes no more work by the time that runs are saved at exit.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A forked child has neither the thread nor its work."""
        self._urgent: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._usual = self._urgent.copy()
        self._waiting = threading.Semaphore(0)
        self._started = threading.Lock()

    def submit(self, function: Callable[[], T], is_urgent: bool = False) -> Future[T]:
        future: Future[T] = Future()
        (self._urgent if is_urgent else self._usual).append((function, future))
        self._waiting.release()
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._work, name="chat-database", daemon=True).start()
        return future

    def finish(self) -> None:
        """Wait for the work that was asked for, and give the connection up."""
        if self._started.locked():
            self.submit(lambda: connection.close()).result()

    def _work(self) -> None:
        while self._waiting.acquire():
            self._do_next()

    def _do_next(self) -> None:
        function, future = (self._urgent or self._usual).popleft()
        try:
            future.set_result(_reconnecting(function))
        except BaseException as error:
            future.set_exception(error)


database_thread = DatabaseThread()
atexit.register(database_thread.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=database_thread.forget)


def spawn(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task. With the request's context, its queries would break when the request ends."""
    context = _contexts.get(asyncio.get_running_loop(), Context())
    task = asyncio.create_task(coroutine, context=context.copy())
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


async def keep_own_sync_thread() -> None:
    """From now on, `sync_to_async` in this loop's spawned tasks has a thread of its own.

    The shared one may be the very thread that waits for the run, as in a Channels consumer. An
    async tool's query would then wait for ever.
    """
    await AsyncExitStack().enter_async_context(ThreadSensitiveContext())  # and never leave it
    _contexts[asyncio.get_running_loop()] = copy_context()


async def in_database(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function` on the one thread that all runs share, after everything asked before it.

    Cancelling the caller does not take the work back, so a Stop never drops a write.
    """
    return await _enqueue(partial(function, *args, **kwargs), is_urgent=False)


async def in_database_first(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The same, ahead of what waits. This is for what a crash would otherwise lose."""
    return await _enqueue(partial(function, *args, **kwargs), is_urgent=True)


def on_own_connection(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `work` on a loop of its own, whose queries and sync tools all use the calling thread.

    They then see the caller's open transaction, and are part of it.
    """

    async def borrow() -> T:
        _borrowers.add(loop := asyncio.get_running_loop())
        tool_threads.stand_ins[loop] = sync_to_async(_in_savepoint)
        return await work()

    return async_to_sync(borrow, force_new_loop=True)()


async def _enqueue(function: Callable[[], T], is_urgent: bool) -> T:
    work: asyncio.Future[T]
    if asyncio.get_running_loop() in _borrowers:
        work = spawn(sync_to_async(function)())
    else:
        work = asyncio.wrap_future(database_thread.submit(function, is_urgent))
    # Its caller may be gone, and that is no fault.
    work.add_done_callback(lambda done: done.cancelled() or done.exception())
    return await asyncio.shield(work)


def _reconnecting(function: Callable[[], T]) -> T:
    try:
        return function()
    except OUTAGES:
        # No request ends on this thread, so nothing else would replace a dead connection.
        if not connection.in_atomic_block:
            connection.close()
        raise


def _in_savepoint(function: Callable[[], T]) -> T:
    """A tool whose query fails must not break the caller's transaction."""
    with transaction.atomic():
        return function()
