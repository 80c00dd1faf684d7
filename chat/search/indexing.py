"""Turns waiting documents into passages, in whichever process gets to each first.

That process holds a lease, on which all its writes depend. Nothing finds a passage until its
document is ready, so whoever takes over from a killed process just begins that document again.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from chat.agent.notices import Notice
from chat.files.file import SEARCHED, Reading, Unusable
from chat.files.passages import Cut, cut_passages
from chat.files.read import Reader
from chat.models import Attachment, Document, Passage
from chat.models.bulk import in_batches, short_transaction
from chat.models.document import DocumentQuerySet, Original, erase_removed
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, OUTAGES, first_line
from chat.search import index
from chat.search.documents import changing
from chat.search.embedding import start_embedding
from chat.search.lease import RENEW_SECONDS, Lease, unheld

logger = logging.getLogger(__name__)

T = TypeVar("T")
State = Document.State

POLL_SECONDS = 0.1  # while another process has the document that is needed
SWEEP_SECONDS = 5
BATCH = 50  # passages in a transaction
MAX_PASSAGES = 100_000  # of one document


def start_indexing() -> Future[None]:
    """Have this process index what waits, on a thread of its own. It returns at once.

    A host's server has no `keep_indexing`, so a page that shows a waiting document calls it too.
    """
    return runtime.index_thread.submit_once(_index_in_background)


async def keep_indexing() -> None:
    """Take over what killed processes have left, for as long as this server lives."""
    while True:
        with suppress(*DATABASE_ERRORS):
            if await runtime.read(_unattended().exclude(agent=None).exists):
                start_indexing()
        await asyncio.sleep(SWEEP_SECONDS)


def index_waiting() -> None:
    """Block until every agent's document is indexed, or is in another process's hands."""
    with closing(Reader(SEARCHED)) as reader:
        while document := _unattended().exclude(agent=None).order_by("pk").first():
            _index(document, reader)
    erase_removed()


def finish(document: Document, reader: Reader) -> Document | None:
    """Index it, or wait for whoever does. Returns it ready or failed, or None if it is gone."""
    row = Document.objects.listed().filter(pk=document.pk)
    while (found := row.first()) and found.state == State.WAITING:
        if _unattended().contains(found):
            _index(found, reader)
        else:
            time.sleep(POLL_SECONDS)
    return found


def _index_in_background() -> None:
    try:
        index_waiting()
        start_embedding()
    except DATABASE_ERRORS as error:
        logger.warning("Documents are not indexed yet: %s", first_line(error))


def _unattended() -> DocumentQuerySet:
    return unheld(Document.objects.waiting())


class _Lost(Exception):
    """The document was removed or replaced, or another process has taken it."""


class _DocumentLease:
    """Each step raises `_Lost` if the document is no longer this process's."""

    def __init__(self, document: Document) -> None:
        self._lease = Lease(Document.objects.waiting().filter(pk=document.pk))
        with short_transaction():
            if not self._lease.take():
                raise _Lost

    def renew(self) -> None:
        if not self._lease.renew():
            raise _Lost

    @contextmanager
    def writing(self) -> Iterator[None]:
        with short_transaction():
            self.renew()
            yield

    def during(self, work: Callable[[], T]) -> T:
        """Keep it while `work`, which makes no query, runs on another thread."""
        future = runtime.bulk_threads.submit(work)
        while wait([future], RENEW_SECONDS).not_done:
            self.renew()
        return future.result()

    def end(self, **values: Any) -> None:
        if not self._lease.release(**values):
            raise _Lost


def _index(document: Document, reader: Reader) -> None:
    with suppress(_Lost):
        lease = _DocumentLease(document)
        try:
            _publish(document, lease, *_write_passages(document, lease, reader))
        except Unusable as error:
            _fail(document, lease, str(error))
        except (_Lost, *OUTAGES):
            raise
        except Exception:  # or this one would stand before all others for ever
            logger.exception("Document %s could not be indexed.", document.pk)
            _fail(document, lease, Notice("file_unreadable"))
        except KeyboardInterrupt:
            with suppress(_Lost, *DATABASE_ERRORS):
                lease.end()
            raise


def _write_passages(
    document: Document, lease: _DocumentLease, reader: Reader
) -> tuple[Reading, int]:
    _erase_passages(document, lease)
    reading = _read(document, lease, reader)
    cuts = lease.during(partial(_cut, reading, document.name))
    for first in range(0, len(cuts), BATCH):
        passages = [
            Passage(document=document, number=n, place=cut.place, page=cut.page, text=cut.text)
            for n, cut in enumerate(cuts[first : first + BATCH], first + 1)
        ]
        with lease.writing():
            index.add_passages(document, Passage.objects.bulk_create(passages))
    return reading, len(cuts)


def _read(document: Document, lease: _DocumentLease, reader: Reader) -> Reading:
    if document.conversation_id:
        file = Attachment.objects.filter(
            conversation=document.conversation_id, digest=document.digest
        )
        # It was read when it was attached, unless only its outline was needed then.
        if text := file.values_list("text", flat=True).first():
            return Reading(document.media_type, text, notes=tuple(document.notes))
        data = file.values_list("data", flat=True).first()
    else:
        data = Original.objects.filter(document=document).values_list("data", flat=True).first()
    return lease.during(partial(reader.read, bytes(data or b"")))


def _cut(reading: Reading, name: str) -> list[Cut]:
    cuts = list(islice(cut_passages(reading.text, reading.media_type, name), MAX_PASSAGES + 1))
    if not cuts:
        raise Unusable(Notice("file_empty"))
    if len(cuts) > MAX_PASSAGES:
        raise Unusable(Notice("too_many_passages", limit=f"{MAX_PASSAGES:,}"))
    return cuts


def _publish(document: Document, lease: _DocumentLease, reading: Reading, count: int) -> None:
    """It takes the place of its predecessor in the same step."""
    with changing(document.agent_id):
        if document.agent_id:
            older = Document.objects.ready().filter(agent=document.agent_id, name=document.name)
            older.update(state=State.REMOVED)
        lease.end(
            state=State.READY,
            media_type=reading.media_type,
            notes=list(reading.notes),
            passage_count=count,
        )


def _fail(document: Document, lease: _DocumentLease, problem: str) -> None:
    _erase_passages(document, lease)
    with short_transaction():
        lease.end(state=State.FAILED, problem=problem)
        Original.objects.filter(document=document).delete()


def _erase_passages(document: Document, lease: _DocumentLease) -> None:
    for rows in in_batches(document.passages.all()):
        with lease.writing():
            rows.delete()
