"""The runs that one worker drives.

Each tick journals all of them in one transaction, renews their leases and looks for a Stop.
"""

import asyncio
import time
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db import transaction
from django.utils.crypto import constant_time_compare

from chat.models import JournalEntry, Run
from chat.models.run import LEASE
from chat.runs.live import LiveRun, storage_failure
from chat.runs.settle import INTERRUPTED, STOPPED
from chat.runtime import Worker, runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.runtime.ticker import Ticker
from chat.runtime.wakeups import WakeUps

RENEW_SECONDS = LEASE.total_seconds() / 4
WATCHER_SECONDS = 5


class _Expected(NamedTuple):
    live: LiveRun
    session_key: str
    timer: asyncio.TimerHandle


class HeldRuns:
    def __init__(self, worker: Worker) -> None:
        self.holder = uuid4().hex  # its name on a lease
        self.runs: dict[int, LiveRun] = {}
        self.starting: set[asyncio.Task[Any]] = set()  # these may yet add to `runs`
        self._worker = worker
        self._expected: dict[int, _Expected] = {}
        self._renewed_at = 0.0
        self._ticker = Ticker(worker, self.runs, self.tick)
        worker.on_time_up.append(self._interrupt)

    def hold(self, live: LiveRun) -> None:
        if not self.runs:
            self._renewed_at = time.monotonic()  # its lease is new
        self.runs[live.run.pk] = live
        self._forget(live.run.pk)
        live.task.add_done_callback(lambda _: self._release(live))
        self._ticker.start()

    def of(self, conversation_id: UUID) -> list[LiveRun]:
        return [live for live in self.runs.values() if live.run.conversation_id == conversation_id]

    def expect_watcher(self, live: LiveRun, session_key: str) -> None:
        """Keep a run for the page that started it, which may connect only after it has ended."""
        timer = asyncio.get_running_loop().call_later(WATCHER_SECONDS, self._forget, live.run.pk)
        self._expected[live.run.pk] = _Expected(live, session_key, timer)

    def take_expected(self, run_id: int | None, session_key: str | None) -> LiveRun | None:
        """The run, once, if that session has just started it."""
        expected = self._expected.get(run_id or 0)
        if not (expected and constant_time_compare(expected.session_key, session_key or "")):
            return None
        run = expected.live.run
        self._forget(run.pk)
        # One that waits for approval, or was not stored, may have changed in another process.
        is_final = run.state not in (Run.State.RUNNING, Run.State.WAITING)
        return expected.live if is_final else self.runs.get(run.pk)

    async def tick(self) -> None:
        held = dict(self.runs)
        responses = {id: each for id, live in held.items() if (each := live.recorder.response)}
        entries = {
            id: JournalEntry(call_id=response.row.pk, data=data)
            for id, response in responses.items()
            if (data := response.to_journal())
        }
        now = time.monotonic()
        renew = now - self._renewed_at > RENEW_SECONDS
        try:
            stops = await self._worker.database.write_first(self._write, list(held), entries, renew)
        except DATABASE_ERRORS as error:
            # The tapes are in memory, so the runs can sit out a lock for as long as a lease lasts.
            if time.monotonic() - self._renewed_at > LEASE.total_seconds():
                for live in held.values():
                    live.end_early(storage_failure(error))
            return
        if renew:
            self._renewed_at = now
        for id, entry in entries.items():
            responses[id].journalled += len(entry.data)
        self._worker.part(WakeUps).send(entries)
        for id, live in held.items():
            if id not in stops and live.run.is_running:
                live.end_early(INTERRUPTED)
            elif stops.get(id):
                live.end_early(STOPPED)

    def _write(
        self, ids: list[int], entries: dict[int, JournalEntry], renew: bool
    ) -> dict[int, bool]:
        """For each run that this process still holds, whether someone asked it to stop."""
        mine = Run.objects.held_by(self.holder, pk__in=ids)
        if not entries and not renew:
            return dict(mine.values_list("pk", "stop_requested"))
        with transaction.atomic():
            locked = mine.select_for_update().order_by("pk")  # one order, or two could deadlock
            stops = dict(locked.values_list("pk", "stop_requested"))
            JournalEntry.objects.bulk_create(entries[id] for id in entries if id in stops)
            if renew:
                mine.renew()
        return stops

    def _release(self, live: LiveRun) -> None:
        if self.runs.get(live.run.pk) is live:  # an approval may have taken it up again
            del self.runs[live.run.pk]
            self._worker.part(WakeUps).send([live.run.pk])

    def _forget(self, run_id: int) -> None:
        if expected := self._expected.pop(run_id, None):
            expected.timer.cancel()

    async def _interrupt(self) -> None:
        if self.starting:
            await asyncio.wait(self.starting)
        for live in self.runs.values():
            live.end_early(INTERRUPTED)


def held_runs() -> HeldRuns:
    """Those of the running event loop."""
    return runtime.worker().part(HeldRuns)
