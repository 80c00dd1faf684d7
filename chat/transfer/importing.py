"""Imports a file for a user, and keeps count. The command and the page both come here."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from django.utils import timezone

from chat.models import Conversation, Import
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.transfer.errors import BadFile
from chat.transfer.formats import RefusedChat, read_file
from chat.transfer.products.conversion import Converted
from chat.transfer.products.repair import Change, repair
from chat.transfer.restore import Restorer
from chat.transfer.tables import Folders

logger = logging.getLogger(__name__)

MAX_PROBLEMS = 100
MAX_KINDS = 50
SAVE_SECONDS = 0.5
ALIVE_SECONDS = 10


def import_file(file: IO[bytes], tally: Import) -> Iterator[Conversation | RefusedChat | None]:
    """Yield once for each conversation, when `tally` has counted it. None added none."""
    with Restorer(tally.owner) as restorer:
        for found, tally.percent in read_file(file):
            if isinstance(found, Folders):
                restorer.add_folders(found.names)
            elif isinstance(found, RefusedChat):
                tally.refused += 1
                tally.problems = [*tally.problems, str(found)][:MAX_PROBLEMS]
                yield found
            elif found is None:
                tally.empty += 1
                yield None
            elif conversation := restorer.store_once(found):
                tally.added += 1
                if isinstance(found, Converted):
                    _count_omissions(tally, found)
                yield conversation
            elif isinstance(found, Converted) and (change := repair(tally.owner, found)):
                tally.repaired += change is Change.REPAIRED
                tally.branched += change is Change.BRANCHED
                tally.extended += change is Change.EXTENDED
                _count_omissions(tally, found)
                yield None
            else:
                tally.known += 1
                yield None
        _add(tally.left_out, Counter("folder" for _ in restorer.folders_left_out))


def _count_omissions(tally: Import, chat: Converted) -> None:
    _add(tally.left_out, chat.left_out)
    _add(tally.unknown_marks, chat.unknown_marks)


def _add(totals: dict[str, int], counts: Counter[str]) -> None:
    """The names of kinds come from the file, and go to a terminal."""
    for kind, count in counts.items():
        name = re.sub(r"[^\w .:-]", "?", kind[:50])
        if name not in totals and len(totals) >= MAX_KINDS:
            name = "other"
        totals[name] = totals.get(name, 0) + count


def import_in_background(file: IO[bytes], tally: Import) -> None:
    """It closes the file. On the runs' database thread, it would hold up every answer."""
    work = runtime.bulk_threads.submit(partial(_work, file, tally))
    alive = runtime.in_background(_show_alive(tally))
    work.add_done_callback(lambda _: alive.cancel())


async def _show_alive(tally: Import) -> None:
    """Counts are saved between conversations, and one of those can take minutes."""
    running = Import.objects.filter(pk=tally.pk, state=Import.State.RUNNING)
    while True:
        await asyncio.sleep(ALIVE_SECONDS)
        with suppress(*DATABASE_ERRORS):
            await runtime.write(running.update, updated_at=timezone.now())


def _work(file: IO[bytes], tally: Import) -> None:
    saved_at = time.monotonic()
    try:
        for _ in import_file(file, tally):
            if time.monotonic() - saved_at > SAVE_SECONDS:
                tally.note(Import.State.RUNNING)
                saved_at = time.monotonic()
        tally.note(Import.State.DONE)
    except BadFile as error:
        tally.error = str(error)
        tally.note(Import.State.FAILED)
    except Exception:
        logger.exception("The %s broke off.", tally)
        tally.note(Import.State.INTERRUPTED)
    finally:
        file.close()
