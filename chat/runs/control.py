"""Stopping runs, and what has to wait for one: deleting, changing branch and shutting down."""

import asyncio
import logging

from django.db import transaction
from django.db.models import QuerySet

from chat.models import Conversation, Run
from chat.runtime.database import in_database
from chat.runs.live import DATABASE_ERRORS
from chat.runs.refusals import Busy, Refused
from chat.runs.settle import INTERRUPTED, STOPPED, recover
from chat.runs.start import lock
from chat.runs.held import ticker
from chat.runs.waiting import end_wait

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


async def stop(conversation: Conversation) -> None:
    """Stop the conversation's run, whichever process holds it, and wait until it has ended."""
    held = [live for live in ticker().held.values() if live.run.conversation_id == conversation.pk]
    for live in held:
        live.end_early(STOPPED)
    for live in held:
        await live.wait()
    if held and all(live.run.state != Run.State.WAITING for live in held):
        return
    if run_id := await in_database(_request_stop, conversation):
        with ticker().watch(run_id) as progress:
            while not progress.ended:
                await progress.changed_since(progress.version)


@transaction.atomic
def _request_stop(conversation: Conversation) -> int | None:
    # With the run locked, it can neither pause nor be taken up again in between.
    Conversation.objects.filter(pk=conversation.pk).lock()
    end_wait(conversation, STOPPED)
    if run := conversation.live_run():
        Run.objects.filter(pk=run.pk).update(stop_requested=True)
        return run.pk
    return None


async def delete(conversation: Conversation) -> None:
    """A run that another process holds ends there at its next tick, as its rows are gone."""
    if any(live.run.conversation_id == conversation.pk for live in ticker().held.values()):
        await stop(conversation)
    await in_database(_delete, conversation)


@transaction.atomic
def _delete(conversation: Conversation) -> None:
    # With the run locked, its holder cannot add a row between the collecting and the deleting.
    (this := Conversation.objects.filter(pk=conversation.pk)).lock()
    this.delete()


@transaction.atomic
def show_branch(conversation: Conversation, message_id: int) -> None:
    """Make the newest branch through this message the current one."""
    locked = lock(conversation)
    tree = locked.tree()
    if conversation.live_run():
        raise Busy
    if message_id not in tree.messages:
        raise Refused("That message is not in this conversation.")
    locked.leaf = tree.newest_leaf(tree.messages[message_id])
    locked.save(update_fields=["leaf"])


async def sweep() -> None:
    """Recover the runs of processes that died, for as long as this server lives."""
    while True:
        try:
            lapsed = Run.objects.lapsed().exclude(pk__in=list(ticker().held))
            # Each is a job of its own, so that urgent writes need not wait for all of them.
            runs = (Run.objects.filter(pk=id) for id in await in_database(_ids, lapsed))
            await asyncio.gather(*(in_database(recover, run) for run in runs))
        except DATABASE_ERRORS as error:
            logger.warning("Cannot look for runs to recover: %s", error)
        except Exception:
            logger.exception("A run could not be recovered.")
        await asyncio.sleep(SWEEP_SECONDS)


def _ids(runs: QuerySet[Run]) -> list[int]:
    return list(runs.values_list("pk", flat=True))


async def drain(grace_seconds: float) -> None:
    """Start no more runs, let the live ones finish for a while, and save the rest in full."""
    ticker().closing = True
    if ticker().starting:
        await asyncio.wait(ticker().starting)
    if tasks := [live.task for live in ticker().held.values()]:
        await asyncio.wait(tasks, timeout=grace_seconds)
    while held := list(ticker().held.values()):
        for live in held:
            live.end_early(INTERRUPTED)
        await asyncio.wait([live.task for live in held])


def live_count() -> int:
    return len(ticker().held)
