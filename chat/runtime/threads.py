"""Threads for sync tools.

asgiref's thread also serves the database, so a slow tool there would hold up every run. Python
waits for a `ThreadPoolExecutor` at exit, so a stuck tool there would keep the process alive.
"""

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

T = TypeVar("T")
StandIn = Callable[[Callable[[], Any]], Awaitable[Any]]


class Threads:
    """At most `limit` threads, started as work arrives. Further work waits for its turn.

    A thread whose caller has given up is replaced, and ends when its work does.
    """

    def __init__(self, limit: int) -> None:
        self.clean_up: Callable[[], None] = lambda: None  # called in the thread after each job
        # A loop that is named here hands its work to that function instead.
        self.stand_ins: WeakKeyDictionary[asyncio.AbstractEventLoop, StandIn] = WeakKeyDictionary()
        self._limit = limit
        self.forget()

    def forget(self) -> None:
        """A forked child has none of the threads."""
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._unstarted = threading.Semaphore(self._limit)

    async def run(self, function: Callable[[], T]) -> T:
        """Cancelling drops work that still waits. Work that has begun goes on unobserved."""
        if stand_in := self.stand_ins.get(asyncio.get_running_loop()):
            return cast(T, await stand_in(function))
        future: Future[T] = Future()
        job = _Job(partial(contextvars.copy_context().run, self._call, function), future)
        self._jobs.put(job)
        if self._unstarted.acquire(blocking=False):
            self._start_thread()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if not future.cancel() and job.claim():
                self._start_thread()
            raise

    def _start_thread(self) -> None:
        threading.Thread(target=self._work, name="tool", daemon=True).start()

    def _work(self) -> None:
        while self._jobs.get().run():
            pass

    def _call(self, function: Callable[[], T]) -> T:
        try:
            return function()
        finally:
            self.clean_up()


class _Job:
    def __init__(self, function: Callable[[], T], future: Future[T]) -> None:
        self._settle = partial(_settle, function, future)
        # True once: for the thread as the work ends, or for a caller who gives up before that.
        self.claim = partial(threading.Lock().acquire, blocking=False)

    def run(self) -> bool:
        """Returns whether the thread still has its place."""
        self._settle()
        return self.claim()


def _settle(function: Callable[[], T], future: Future[T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(function())
    except StopIteration:
        # An asyncio future refuses this one exception, and its waiter would never wake.
        future.set_exception(RuntimeError("function raised StopIteration"))
    except BaseException as error:
        future.set_exception(error)


tool_threads = Threads(16)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=tool_threads.forget)
