"""Starts runs. One transaction stores the question and the request; then a task takes over."""

import asyncio
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from uuid import UUID, uuid5

from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.agent.tree import Tree
from chat.conf import limits
from chat.models import Attachment, Conversation, Message, Run
from chat.models.conversation import TooManyMessages, title_from
from chat.runs import attachments
from chat.runs.answerer import NOTHING_TO_COMPACT
from chat.runs.held import HeldRuns
from chat.runs.live import LiveRun, OneCall, Plan
from chat.runs.opening import FindParent, question_of, store_run
from chat.runs.refusals import (
    AlreadySent,
    MovedOn,
    Refused,
    ShuttingDown,
    TooLong,
)
from chat.runs.settle import recover
from chat.runs.switches import KEEP, Switches
from chat.runs.titles import Titles
from chat.runtime import Worker, runtime

__all__ = [
    "KEEP",
    "Switches",
    "check_text",
    "compact",
    "compare",
    "launch",
    "resume",
    "retry",
    "send",
]

EMPTY = Notice("message_empty")


async def send(
    conversation: Conversation,
    text: str,
    switches: Switches = KEEP,
    ticket: UUID | None = None,
    replacing: int | None = None,
) -> LiveRun:
    """Add a user message to the current branch and answer it. A new conversation is saved.

    With `replacing`, it is a new version of that question instead, with the same files. The
    old one stays.
    """
    text = check_text(text, may_be_empty=bool(switches.files) or replacing is not None)
    labels = [label.as_json() for label in attachments.labels_for(switches.files)]

    def add_question(locked: Conversation, tree: Tree[Message]) -> Message:
        files, parent_id = labels, locked.leaf_id
        if replacing is not None:
            if (old := tree.messages.get(replacing)) is None or old.role != Message.Role.USER:
                raise Refused(Notice("no_such_question"))
            parent_id, files = old.parent_id, old.files + labels
        if not (text.strip() or files):
            raise Refused(EMPTY)
        locked.title = locked.title or title_from(text.strip() or files[0]["name"])
        Attachment.objects.store(locked.pk, switches.files)
        return Message.objects.create_without_calls(
            conversation=locked,
            parent_id=parent_id,
            role=Message.Role.USER,
            content=text,
            files=files,
        )

    try:
        return await _start(conversation, add_question, switches, ticket)
    except Refused:  # a ticket that has been used breaks a constraint
        if ticket is None or not await runtime.read(_is_used, ticket, conversation, text, switches):
            raise
    # A duplicated tab, or a page from the browser's history, has new words in an old form.
    ticket = uuid5(ticket, ascii((text, labels)))
    return await send(conversation, text, switches, ticket, replacing)


async def retry(
    conversation: Conversation,
    message_id: int,
    switches: Switches = KEEP,
    ticket: UUID | None = None,
) -> LiveRun:
    """Answer again the question that led to this message. The old attempt stays as a sibling."""

    def find_question(locked: Conversation, tree: Tree[Message]) -> Message:
        if message_id not in tree.messages:
            raise Refused(Notice("no_such_message"))
        return question_of(tree.path(message_id))

    switches = replace(switches, repeats=message_id)
    return await _start_once(conversation, find_question, switches, ticket)


async def compare(
    conversation: Conversation, message_id: int, model: str, ticket: UUID | None = None
) -> LiveRun:
    """Have another model answer beside this answer. The branch and its settings stay."""
    return await retry(conversation, message_id, Switches(model, compares=True), ticket)


async def resume(
    conversation: Conversation,
    message_id: int,
    switches: Switches = KEEP,
    ticket: UUID | None = None,
) -> LiveRun:
    """Go on from the message at which a run ended early."""

    def check_leaf(locked: Conversation, tree: Tree[Message]) -> Message:
        if not (locked.leaf_id == message_id and tree.messages[message_id].notice):
            raise MovedOn
        return tree.messages[message_id]

    switches = replace(switches, repeats=message_id)
    return await _start_once(conversation, check_leaf, switches, ticket)


async def compact(
    conversation: Conversation, switches: Switches = KEEP, ticket: UUID | None = None
) -> LiveRun:
    """Summarise the older part of the current branch now."""

    def find_leaf(locked: Conversation, tree: Tree[Message]) -> Message:
        if locked.leaf_id is None:
            raise Refused(NOTHING_TO_COMPACT)
        return tree.messages[locked.leaf_id]

    return await _start_once(conversation, find_leaf, replace(switches, only_compacts=True), ticket)


def check_text(text: str, may_be_empty: bool = False) -> str:
    if len(text) > (limit := limits.message_length()):
        raise TooLong(Notice("message_too_long", length=f"{len(text):,}", limit=f"{limit:,}"))
    if not (text.strip() or may_be_empty):
        raise Refused(EMPTY)
    return repair_text(text)


async def launch(begin: Callable[[Worker, str], Plan | OneCall | None]) -> LiveRun | None:
    """Call `begin` in the database with the name for a lease, and drive the run that it plans."""
    worker = runtime.worker()
    held = worker.part(HeldRuns)

    async def start() -> LiveRun | None:
        if worker.is_stopping:
            raise ShuttingDown(Notice("shutting_down"))
        await runtime.mcp.connect()
        if plan := await worker.database.write(begin, worker, held.holder):
            held.hold(live := LiveRun(plan))
            worker.part(Titles).follow(live)
            return live
        return None

    # A caller that goes away in between must not leave a stored run that nobody drives.
    held.starting.add(task := worker.spawn(start(), must_finish=True))
    task.add_done_callback(held.starting.discard)
    return await asyncio.shield(task)


async def _start_once(
    conversation: Conversation, find_parent: FindParent, switches: Switches, ticket: UUID | None
) -> LiveRun:
    """The ticket stands for this very action, so one that has been used is a copy."""
    try:
        return await _start(conversation, find_parent, switches, ticket)
    except Refused:
        earlier = conversation.runs.filter(ticket=ticket)
        if ticket is not None and await runtime.read(earlier.exists):
            raise AlreadySent(conversation) from None
        raise


async def _start(
    conversation: Conversation, find_parent: FindParent, switches: Switches, ticket: UUID | None
) -> LiveRun:
    def begin(earlier: Tree[Message] | None, worker: Worker, holder: str) -> Plan:
        new = Run(ticket=ticket, holder=holder)
        store = partial(store_run, worker, conversation, earlier, find_parent, switches)
        try:
            return store(copy(new))
        except Refused:
            # Seldom is another run in the way, so only now is it looked for.
            if not (in_the_way := Run.objects.live().filter(conversation_id=conversation.pk)):
                raise
        recover(in_the_way)
        return store(new, ends_wait=not switches.compares)

    try:
        live = await launch(partial(begin, None))
    except TooManyMessages:
        live = await launch(partial(begin, await runtime.read(conversation.tree)))
    assert live is not None
    return live


def _is_used(ticket: UUID, conversation: Conversation, text: str, switches: Switches) -> bool:
    """Raises `AlreadySent` if it was used for this very message."""
    run = Run.objects.select_related("conversation", "question").filter(ticket=ticket).first()
    if run is None:
        return False
    held = {(label.name, label.digest) for label in run.question.labels}
    sent = {(file.label.name, file.label.digest) for file in switches.files}
    is_same = run.question.content == text and sent <= held
    if is_same and run.conversation.owner_id == conversation.owner_id:
        raise AlreadySent(run.conversation)
    return True
