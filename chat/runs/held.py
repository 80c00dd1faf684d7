"""The one background task of a process, alive only while it holds or watches a run.

Each tick journals all live runs in one transaction, renews their leases and looks for a Stop.
Then it reads what is new in the watched runs of other processes. A watcher and a holder ring for
each other's next tick, so with Redis they keep a faster pace for as long as there is news.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from django.db import transaction

from chat.models import JournalEntry, Run
from chat.models.run import LEASE
from chat.runtime.wakeups import Bell
from chat.runtime.database import in_database, in_database_first, spawn
from chat.runs.live import DATABASE_ERRORS, LiveRun, storage_failure
from chat.runs.remote import Mirror, fetch_news
from chat.runs.progress import Progress
from chat.runs.settle import INTERRUPTED, STOPPED

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
SOONEST = 0.4  # of a tick, is the least time from one to the next
RENEW_SECONDS = LEASE.total_seconds() / 4


class Ticker:
    def __init__(self) -> None:
        self.holder = uuid4().hex
        self.held: dict[int, LiveRun] = {}
        self.starting: set[asyncio.Task[Any]] = set()  # these may yet add to `held`
        self.closing = False
        self.asks_for_titles = True
        self._mirrors: dict[int, Mirror] = {}
        self._task: asyncio.Task[None] | None = None
        self._renewed_at = 0.0
        self._rung = asyncio.Event()
        self._bell = Bell(self._heard)

    def forgo_titles(self) -> None:
        """For an event loop that halts as soon as a run has ended."""
        self.asks_for_titles = False

    def hold(self, live: LiveRun) -> None:
        if not self.held:
            self._renewed_at = time.monotonic()  # its lease is new
        self.held[live.run.pk] = live
        live.task.add_done_callback(lambda _: self._release(live))
        self._wake()

    def _release(self, live: LiveRun) -> None:
        if self.held.get(live.run.pk) is live:  # an approval may have taken it up again
            del self.held[live.run.pk]
            self._bell.ring([live.run.pk])

    def _heard(self, run_ids: Collection[int]) -> None:
        if any(id in self.held or id in self._mirrors for id in run_ids):
            self._rung.set()

    @contextmanager
    def watch(self, run_id: int) -> Iterator[Progress]:
        """The progress of a run, whichever process holds it."""
        if live := self.held.get(run_id):
            yield live.progress
            return
        mirror = self._mirrors.setdefault(run_id, Mirror())
        mirror.watchers += 1
        self._rung.set()
        self._wake()
        try:
            yield mirror.progress
        finally:
            mirror.watchers -= 1
            if not mirror.watchers:
                del self._mirrors[run_id]

    def _wake(self) -> None:
        if self._task is None:
            self._task = spawn(self._tick_while_needed())

    async def _tick_while_needed(self) -> None:
        try:
            while self.held or self._mirrors:
                began = time.monotonic()
                self._rung.clear()
                try:
                    await self._serve_held()
                    await self._serve_mirrors()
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
                await self._rung.wait()

    async def _serve_held(self) -> None:
        if not (held := dict(self.held)):
            return
        drafts = {id: live.recorder.draft for id, live in held.items() if live.recorder.draft}
        entries = {
            id: JournalEntry(call_id=draft.call.pk, data=bytes(draft.tape[draft.journalled :]))
            for id, draft in drafts.items()
            if len(draft.tape) > draft.journalled
        }
        now = time.monotonic()
        renew = now - self._renewed_at > RENEW_SECONDS
        try:
            stops = await in_database_first(self._write_and_poll, list(held), entries, renew)
        except DATABASE_ERRORS as error:
            # The tapes are in memory, so the runs can sit out a lock for as long as a lease lasts.
            if time.monotonic() - self._renewed_at > LEASE.total_seconds():
                for live in held.values():
                    live.end_early(storage_failure(error))
            return
        if renew:
            self._renewed_at = now
        for id, entry in entries.items():
            drafts[id].journalled += len(entry.data)
        self._bell.ring(entries)
        for id, live in held.items():
            if id not in stops:
                live.end_early(INTERRUPTED)
            elif stops[id]:
                live.end_early(STOPPED)

    def _write_and_poll(
        self, ids: list[int], entries: dict[int, JournalEntry], renew: bool
    ) -> dict[int, bool]:
        """For each run that this process still holds, whether someone asked it to stop."""
        mine = Run.objects.held_by(self.holder).filter(pk__in=ids)
        if not entries and not renew:
            return dict(mine.values_list("pk", "stop_requested"))
        with transaction.atomic():
            locked = mine.select_for_update().order_by("pk")  # one order, or two could deadlock
            stops = dict(locked.values_list("pk", "stop_requested"))
            JournalEntry.objects.bulk_create(entries[id] for id in entries if id in stops)
            if renew:
                mine.renew()
        return stops

    async def _serve_mirrors(self) -> None:
        if not (mirrors := dict(self._mirrors)):
            return
        places = {id: mirror.place for id, mirror in mirrors.items()}
        with suppress(*DATABASE_ERRORS):
            for id, news in (await in_database(fetch_news, places)).items():
                mirrors[id].show(news)
        self._bell.ring(mirrors)


# Weak keys would free nothing, as a ticker refers to its loop.
_tickers: dict[asyncio.AbstractEventLoop, Ticker] = {}


def ticker() -> Ticker:
    loop = asyncio.get_running_loop()
    if loop not in _tickers:
        for other in _tickers.copy():
            if other.is_closed():
                _tickers.pop(other, None)
        _tickers[loop] = Ticker()
    return _tickers[loop]
