"""Starts runs. One transaction stores the question and the run; then a task takes over."""

import asyncio
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from chat import conf
from chat.conf import limits
from chat.agent.text import repair_text
from chat.files.file import File
from chat.models import Attachment, Conversation, Message, Run
from chat.models.conversation import title_from
from chat.models.fields import LARGEST_INTEGER
from chat.models.run import LEASE
from chat.runs import quota, titles
from chat.runs.answerer import NOTHING_TO_COMPACT, Answerer
from chat.runtime.database import in_database, spawn
from chat.runs.live import LiveRun, Plan
from chat.runs.mcp_tools import connect_servers
from chat.runs.tools.offer import tools_for
from chat.calls.providers import choose, thinks_by_default
from chat.runs.recorder import Recorder
from chat.runs.refusals import AlreadySent, Busy, Refused, ShuttingDown, TooLong, TooMany
from chat.runs.settle import recover
from chat.runs.window import calibration_of, why_too_long
from chat.runs.held import ticker
from chat.runs.tools.runner import ToolRunner
from chat.runs.waiting import MOVED_ON, end_wait
from chat.runs.writes import add_reply
from chat.tools.toolbox import Tools


@dataclass(frozen=True, slots=True)
class Switches:
    """Settings for one run. None keeps the conversation's; `remember` makes them its own."""

    model: str | None = None
    thinking: bool | None = None
    effort: str | None = None
    remember: bool = False
    raw: bool = False  # whether the provider's lines come as events too
    wrap_tools: Callable[[Tools], Tools] | None = None  # gives the run other tools
    only_compacts: bool = False
    is_rerun: bool = False  # these come in batches, and only the spending limit holds them
    files: tuple[File, ...] = ()  # attached to the question, if the run begins with one


# Given the locked conversation, this returns the id of the message that the reply will follow.
FindParent = Callable[[Conversation], int]
KEEP = Switches()
EMPTY = "The message is empty."
TOO_LONG = _(
    "The message has {length} characters; the limit is {limit} (AGENT_MAX_MESSAGE_LENGTH)."
)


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
    labels = [file.label.as_json() for file in switches.files]

    def add_question(locked: Conversation) -> int:
        files, parent_id = labels, locked.leaf_id
        if replacing is not None:
            questions = locked.messages.filter(role=Message.Role.USER)
            if (old := questions.filter(pk=replacing).first()) is None:
                raise Refused("That question is not in this conversation.")
            parent_id, files = old.parent_id, old.files + labels
        if not (text.strip() or files):
            raise Refused(EMPTY)
        locked.title = locked.title or title_from(text.strip() or files[0]["name"])
        Attachment.objects.store(locked.pk, switches.files)
        return locked.messages.create(
            parent_id=parent_id, role=Message.Role.USER, content=text, files=files
        ).pk

    try:
        return await _start(conversation, add_question, switches, ticket)
    except Refused:  # a ticket that has been used breaks a constraint
        if ticket is None or not await in_database(_is_used, ticket, conversation, text, labels):
            raise
    # A duplicated tab, or a page from the browser's history, has new words in an old form.
    return await _start(conversation, add_question, switches)


async def retry(conversation: Conversation, message_id: int, switches: Switches = KEEP) -> LiveRun:
    """Answer again the question that led to this message. The old attempt stays as a sibling."""

    def find_question(locked: Conversation) -> int:
        tree = locked.tree()
        if message_id not in tree.messages:
            raise Refused("That message is not in this conversation.")
        return _question_of(tree.path(message_id)).pk

    return await _start(conversation, find_question, switches)


async def resume(conversation: Conversation, message_id: int, switches: Switches = KEEP) -> LiveRun:
    """Go on from the message at which a run ended early."""

    def check_leaf(locked: Conversation) -> int:
        if not (locked.leaf and locked.leaf.pk == message_id and locked.leaf.notice):
            raise Refused("The conversation has moved on since that answer.")
        return message_id

    return await _start(conversation, check_leaf, switches)


async def compact(conversation: Conversation, switches: Switches = KEEP) -> LiveRun:
    """Summarise the older part of the current branch now."""

    def find_leaf(locked: Conversation) -> int:
        if locked.leaf_id is None:
            raise Refused(NOTHING_TO_COMPACT)
        return locked.leaf_id

    return await _start(conversation, find_leaf, replace(switches, only_compacts=True))


def check_text(text: str, may_be_empty: bool = False) -> str:
    if len(text) > (limit := limits.message_length()):
        raise TooLong(format_lazy(TOO_LONG, length=f"{len(text):,}", limit=f"{limit:,}"))
    if not (text.strip() or may_be_empty):
        raise Refused(EMPTY)
    return repair_text(text)


async def launch(begin: Callable[[str], Plan | None]) -> LiveRun | None:
    """Call `begin` in the database with this process's name, and drive the run that it plans."""

    async def start() -> LiveRun | None:
        if ticker().closing:
            raise ShuttingDown("The server is shutting down. Try again in a moment.")
        await connect_servers()
        if plan := await in_database(begin, ticker().holder):
            ticker().hold(live := LiveRun(plan))
            titles.follow(live)
            return live
        return None

    # A caller that goes away in between must not leave a stored run that nobody drives.
    ticker().starting.add(task := spawn(start()))
    task.add_done_callback(ticker().starting.discard)
    return await asyncio.shield(task)


async def _start(
    conversation: Conversation,
    find_parent: FindParent,
    switches: Switches,
    ticket: UUID | None = None,
) -> LiveRun:
    live = await launch(partial(_begin, conversation, find_parent, switches, ticket))
    assert live is not None
    return live


def _begin(
    conversation: Conversation,
    find_parent: FindParent,
    switches: Switches,
    ticket: UUID | None,
    holder: str,
) -> Plan:
    live = Run.objects.live().filter(conversation_id=conversation.pk)
    if is_occupied := not conversation._state.adding and live.exists():
        recover(live)
    try:
        with transaction.atomic():
            locked = lock(conversation)
            if is_occupied:
                end_wait(locked, MOVED_ON)
            parent_id = find_parent(locked)
            path = (tree := locked.tree()).path(parent_id)
            run = _new_run(locked, switches)
            run.question, run.ticket, run.holder = _question_of(path), ticket, holder
            provider = choose(run.model)
            run.model = provider.model_name
            run.save()
            locked.save(update_fields=["title", "model", "thinking", "effort"])
            admit(locked, switches.is_rerun)
            reply = add_reply(run, parent_id)
            tools = tools_for(locked, provider)
            if switches.wrap_tools:
                tools = switches.wrap_tools(tools)
            history, calibration = [message.value() for message in path], calibration_of(path)
            if not switches.only_compacts and (
                why := why_too_long(history, run, provider, tools.schemas)
            ):
                raise TooLong(why)
            recorder = Recorder(run, reply, provider, tools, tree.call_ids(), switches.raw)
    except IntegrityError:
        raise Busy from None
    conversation._state.adding = False
    model = Answerer(recorder, calibration)
    return Plan(recorder, model, ToolRunner(recorder), history, switches.only_compacts)


def lock(conversation: Conversation) -> Conversation:
    if conversation._state.adding:
        return Conversation.objects.bulk_create([copy(conversation)])[0]
    locked = Conversation.objects.select_for_update().filter(pk=conversation.pk).first()
    if locked is None:
        raise Refused("This conversation has been deleted.")
    return locked


def admit(conversation: Conversation, is_rerun: bool = False) -> None:
    """Hold its owner to their limits, in the transaction that has just set its run going."""
    if excess := (quota.overspent if is_rerun else quota.count_run)(conversation.owner_id):
        raise TooMany(excess)


def _new_run(conversation: Conversation, switches: Switches) -> Run:
    model = conversation.model if switches.model is None else switches.model
    thinking = conversation.thinking if switches.thinking is None else switches.thinking
    effort = conversation.effort if switches.effort is None else switches.effort
    if switches.remember:
        conversation.model, conversation.thinking, conversation.effort = model, thinking, effort
    return Run(
        conversation=conversation,
        model=model,
        thinking=thinks_by_default(choose(model)) if thinking is None else thinking,
        effort=effort,
        max_steps=min(conf.max_steps(), LARGEST_INTEGER),
        lease_expires_at=Now() + LEASE,
    )


def _question_of(path: list[Message]) -> Message:
    for message in reversed(path):
        if message.role == Message.Role.USER:
            return message
    raise Refused("There is no question before that message.")


def _is_used(ticket: UUID, conversation: Conversation, text: str, labels: Sequence[object]) -> bool:
    """Raises `AlreadySent` if it was used for this very message."""
    run = Run.objects.select_related("conversation", "question").filter(ticket=ticket).first()
    if run is None:
        return False
    is_same = run.question.content == text and all(each in run.question.files for each in labels)
    if is_same and run.conversation.owner_id == conversation.owner_id:
        raise AlreadySent(run.conversation)
    return True
