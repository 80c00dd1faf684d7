"""A conversation that is being imported: hidden, written in short transactions, and removed if
its import does not finish.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from chat.models import Conversation, Message
from chat.runtime import runtime
from chat.transfer.batches import batches, sizes
from chat.transfer.errors import BadFile
from chat.transfer.tables import ROWS, RUNS

logger = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(minutes=2)
SWEEP_SECONDS = 60
# SQLite has no queue: a writer that waits looks again only every 100 ms.
WRITE_SECONDS, PAUSE_SECONDS = 0.1, 0.11


class Unfinished:
    def __init__(self, conversation: Conversation) -> None:
        self._row = Conversation.unfinished.filter(pk=conversation.pk)
        self._written_at = conversation.importing_at = timezone.now()
        self._seconds = 0.0
        conversation.save(force_insert=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One short transaction, which also shows that the import is alive."""
        if self._seconds > WRITE_SECONDS:
            self._seconds = 0
            _let_others_write()
        with transaction.atomic():
            began, now = time.monotonic(), timezone.now()
            if not self._row.filter(importing_at=self._written_at).update(importing_at=now):
                raise BadFile("the import stood still for too long. Import the file again.")
            yield
        self._written_at = now
        self._seconds += time.monotonic() - began

    def finish(self, **values: Any) -> None:
        with self.writing():
            self._row.update(importing_at=None, **values)


def discard(id: UUID) -> None:
    for _ in _discarding(id):
        _let_others_write()


def discard_abandoned() -> None:
    for id in _abandoned():
        discard(id)


async def sweep() -> None:
    """Remove what killed imports have left, for as long as this server lives."""
    while True:
        try:
            for id in await runtime.read(_abandoned):
                step = partial(next, _discarding(id), False)
                while await runtime.write(step):  # noqa: ASYNC110 - others get their turn to write
                    await asyncio.sleep(PAUSE_SECONDS)
        except Exception as error:
            logger.warning("Cannot remove an unfinished import: %s", error)
        await asyncio.sleep(SWEEP_SECONDS)


def _abandoned() -> list[UUID]:
    silent = Conversation.unfinished.filter(importing_at__lt=timezone.now() - ABANDONED_AFTER)
    return list(silent.values_list("pk", flat=True))


def _discarding(id: UUID) -> Iterator[bool]:
    """Yields after each short transaction. A row goes only when nothing points at it any longer."""
    this = Conversation.unfinished.filter(pk=id)
    # An import that was only asleep sees the change and gives up, and any process may go on here.
    if not this.update(importing_at=timezone.now() - 2 * ABANDONED_AFTER):
        return
    for table in reversed(ROWS):
        if table is RUNS:
            for batch in batches(sizes(Message.objects.filter(run__conversation=id))):
                Message.objects.filter(pk__in=batch).update(run=None)
                yield True
        rows = table.model.objects.filter(**{table.within: id}).order_by("-pk")
        for batch in batches(sizes(rows)):
            table.model.objects.filter(pk__in=batch).only("pk").delete()
            yield True
    this.delete()


def _let_others_write() -> None:
    is_shared = connection.vendor == "sqlite" and connection.settings_dict["NAME"] != ":memory:"
    if is_shared and not connection.in_atomic_block:
        time.sleep(PAUSE_SECONDS)
