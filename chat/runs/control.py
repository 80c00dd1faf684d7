"""Watching and stopping runs, recovering dead ones, and what has to wait for one."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from django.db import transaction

from chat.agent.notices import Notice
from chat.agent.tree import Tree
from chat.models import Conversation, Run
from chat.models.hidden import erase
from chat.runs.deletion import hide
from chat.runs.held import held_runs
from chat.runs.live import LiveRun
from chat.runs.opening import lock
from chat.runs.progress import Progress
from chat.runs.refusals import Busy, Refused
from chat.runs.remote import RemoteRuns
from chat.runs.settle import STOPPED, recover_lapsed
from chat.runs.waiting import end_wait
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
SWEEP_HIDDEN_SECONDS = 60


def watch(run_id: int, live: LiveRun | None) -> AbstractContextManager[Progress]:
    """The progress of a run: from memory if it is `live` here, and otherwise from the database."""
    return nullcontext(live.progress) if live else runtime.worker().part(RemoteRuns).watch(run_id)


async def stop(conversation: Conversation) -> str:
    """Stop the conversation's run, whichever process holds it, and wait until it has ended.

    If the database cannot be told, it returns why at the first failure. The run goes on trying.
    """
    held = held_runs().of(conversation.pk)
    for live in held:
        live.end_early(STOPPED)
    for live in held:
        await _until_ended(live.progress)
    if held and all(live.run.state != Run.State.WAITING for live in held):
        return next((live.progress.trouble for live in held if live.progress.trouble), "")
    if run_id := await runtime.write(_request_stop, conversation):
        with watch(run_id, held_runs().runs.get(run_id)) as progress:
            await _until_ended(progress)
            return progress.trouble
    return ""


async def _until_ended(progress: Progress) -> None:
    while not (progress.ended or progress.trouble):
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


async def delete(*conversations: Conversation) -> None:
    """Returns when their rows are gone. Another process ends its run at that one's next tick."""
    for conversation in conversations:
        if held_runs().of(conversation.pk):
            await stop(conversation)
    chosen = Conversation.objects.filter(pk__in=[each.pk for each in conversations])
    ids = await runtime.write(hide, chosen)
    await runtime.bulk_threads.run(partial(erase, ids))


async def sweep_hidden() -> None:
    """Erase what killed imports and deletions have left, for as long as this server lives."""
    while True:
        try:
            await runtime.bulk_threads.run(erase)
        except Exception:
            logger.exception("A hidden conversation could not be erased.")
        await asyncio.sleep(SWEEP_HIDDEN_SECONDS)


@transaction.atomic
def show_branch(conversation: Conversation, message_id: int, leaf: int | None = None) -> None:
    """Make the branch through this message the current one. The caller comes from `leaf`."""
    locked = lock(conversation)
    tree = links_of(locked)
    if conversation.live_run():
        raise Busy
    if message_id not in tree.messages:
        raise Refused(Notice("no_such_message"))
    if leaf is not None and leaf in tree.messages:
        locked.turn_through(tree, leaf)
    locked.turn_through(tree, message_id)
    locked.save(update_fields=["leaf", "left_leaves"])


def links_of(conversation: Conversation) -> Tree[Any]:
    """Its tree, with no more of each message than its id and its parent's."""
    places: Iterable[Any] = conversation.messages.values_list("pk", "parent_id", named=True)
    return Tree(places)


async def sweep() -> None:
    """Recover the runs of processes that died, for as long as this server lives."""
    while True:
        try:
            await recover_lapsed(Run.objects.exclude(pk__in=list(held_runs().runs)))
        except DATABASE_ERRORS as error:
            logger.warning("Cannot look for runs to recover: %s", error)
        except Exception:
            logger.exception("A run could not be recovered.")
        await asyncio.sleep(SWEEP_SECONDS)
