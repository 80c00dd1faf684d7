"""A pool of threads that never keeps the process alive.

Python waits for a `ThreadPoolExecutor` at exit, so a stuck tool there would never let it end. And
an executor takes no more work by the time that live runs are saved at exit.
"""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

Job = tuple[Callable[[], Any], Future[Any]]


class Threads:
    """At most `limit` threads, started as work arrives. Further work waits for its turn.

    Among jobs with an `owner`, the turn goes to the one whose owner has the fewest running.
    """

    def __init__(
        self,
        name: str,
        limit: int,
        after_job: Callable[[], None] = lambda: None,
        at_end: Callable[[], None] = lambda: None,
    ) -> None:
        self._name, self._limit, self._after_job, self._at_end = name, limit, after_job, at_end
        self._urgent: deque[Job] = deque()
        self._usual: deque[Job] = deque()
        self._turns: SimpleQueue[bool] = SimpleQueue()  # True for each job, False to end a thread
        self._lock = threading.Lock()
        # The jobs that wait, or run for someone, and the owner of each.
        self._wanted: dict[Future[Any], Hashable] = {}
        self._threads = 0  # without those whose job has been given up
        self._ended = threading.Semaphore(0)

    def submit(
        self, function: Callable[[], T], *, is_urgent: bool = False, owner: Hashable = None
    ) -> Future[T]:
        """It is called with a copy of the caller's context, such as the current span."""
        future: Future[T] = Future()
        job = partial(copy_context().run, function), future
        with self._lock:
            self._wanted[future] = owner
            (self._urgent if is_urgent else self._usual).append(job)
            self._turns.put(True)
            self._add_thread_if_needed()
        return future

    def submit_once(self, function: Callable[[], None]) -> Future[None]:
        """For a pool with one kind of job: if one has yet to begin, it will do for this too."""
        with self._lock:
            if self._usual:
                return self._usual[-1][1]
        return self.submit(function)

    async def run(self, function: Callable[[], T], owner: Hashable = None) -> T:
        """Cancelling drops work that still waits.

        Work that has begun goes on unobserved. Its thread is replaced, and ends when it does.
        """
        future = self.submit(function, owner=owner)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            with self._lock:
                if not future.cancel() and future in self._wanted:
                    del self._wanted[future]
                    self._threads -= 1
                    self._add_thread_if_needed()
            raise

    def allow(self, limit: int) -> None:
        """From now on, at least so many at once."""
        with self._lock:
            self._limit = max(self._limit, limit)

    def stop(self) -> None:
        """Wait for the work that was asked for, and end the threads. Ask for no more afterwards."""
        with self._lock:
            threads, self._threads = self._threads, 0
        for _ in range(threads):
            self._turns.put(False)
            self._ended.acquire()

    def _add_thread_if_needed(self) -> None:
        if self._threads < min(len(self._wanted), self._limit):
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
            self._threads += 1

    def _work(self) -> None:
        while has_place := self._do_next():
            pass
        self._at_end()
        if has_place is None:
            self._ended.release()

    def _do_next(self) -> bool | None:
        """Whether this thread still has its place, or None if it was told to end."""
        if not self._turns.get():
            return None
        with self._lock:
            function, future = self._take(self._urgent or self._usual)
        settle: Callable[[], None] = lambda: None  # noqa: E731
        if future.set_running_or_notify_cancel():
            settle = self._call(function, future)
        # Before the caller hears, so that their next job finds this thread free.
        with self._lock:
            has_place = future in self._wanted
            self._wanted.pop(future, None)
        settle()
        return has_place

    def _take(self, jobs: deque[Job]) -> Job:
        if self._wanted.get(jobs[0][1]) is None:
            return jobs.popleft()
        running = Counter(owner for future, owner in self._wanted.items() if future.running())
        jobs.remove(job := min(jobs, key=lambda job: running[self._wanted.get(job[1])]))
        return job

    def _call(self, function: Callable[[], T], future: Future[T]) -> Callable[[], None]:
        try:
            try:
                return partial(future.set_result, function())
            finally:
                self._after_job()
        except StopIteration:
            # An asyncio future refuses this one exception, and its waiter would never wake.
            return partial(future.set_exception, RuntimeError("function raised StopIteration"))
        except BaseException as error:
            return partial(future.set_exception, error)
