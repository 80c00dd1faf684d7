"""Starts runs. One transaction stores the question and the request; then a task takes over."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID, uuid5

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from chat import conf
from chat.agent.files import ReadFile
from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.agent.tree import Tree
from chat.calls.providers import choose, thinks_by_default
from chat.conf import limits
from chat.models import Agent, Attachment, Conversation, Message, Run
from chat.models.conversation import FROM_AGENT, TooManyMessages, title_from
from chat.models.fields import LARGEST_INTEGER
from chat.models.message import branch_labels, call_ids
from chat.models.run import LEASE
from chat.providers.catalog import Provider
from chat.runs import attachments, quota
from chat.runs.agents import provider_for
from chat.runs.answerer import NOTHING_TO_COMPACT, Answerer
from chat.runs.held import HeldRuns
from chat.runs.live import LiveRun, OneCall, Plan
from chat.runs.progress import Stored
from chat.runs.recorder import Recorder
from chat.runs.refusals import (
    AlreadySent,
    Busy,
    MovedOn,
    Refused,
    ShuttingDown,
    TooLong,
    TooMany,
    check_writable,
)
from chat.runs.settle import recover
from chat.runs.titles import Titles
from chat.runs.tools.available import available_tools, conditions
from chat.runs.tools.documents import read_document, search_documents
from chat.runs.tools.offer import can_search, narrowed, runs_code, switched_off, tools_for
from chat.runs.tools.runner import ToolRunner
from chat.runs.tools.searchable import large_files
from chat.runs.waiting import MOVED_ON, end_wait
from chat.runs.window import excess_tokens, room_for_searches, why_too_long
from chat.runs.writes import add_reply
from chat.runtime import Worker, runtime
from chat.tools.toolbox import Tools


@dataclass(frozen=True, slots=True)
class Switches:
    """Settings for one run. None keeps the conversation's; `remember` makes them its own."""

    model: str | None = None
    thinking: bool | None = None
    effort: str | None = None
    temperature: float | None = None
    remember: bool = False
    from_agent: Set[str] = frozenset()  # those of them that a page showed as the agent's
    raw: bool = False  # whether the provider's lines come as events too
    wrap_tools: Callable[[Tools], Tools] | None = None  # gives the run other tools
    only_compacts: bool = False
    is_rerun: bool = False  # these come in batches, and only the spending limit holds them
    is_relayed: bool = False  # it comes through /v1/, whose conversations nobody else may write
    # The tools that a page showed, and those of them that were on.
    tools: tuple[Set[str], Set[str]] = frozenset(), frozenset()
    files: tuple[ReadFile, ...] = ()  # attached to the question, if the run begins with one
    # The last message that the caller knows. The branch through it becomes the current one.
    leaf: int | None = None
    only_tools: Sequence[str] | None = None  # of those that the run would have had
    output_schema: Mapping[str, Any] | None = None  # the JSON Schema that the answer must fit
    repeats: int | None = None  # a message, whose turn's tools and output this run keeps

    def like(self, *replies: Message) -> "Switches":
        """With the tools and the output that the last of these was asked for."""
        calls = [call for reply in replies for call in reply.own_calls if not call.excerpt]
        asked = calls[-1].options if calls else {}
        tools, schema = asked.get("only_tools"), asked.get("output_schema")
        return replace(self, only_tools=tools, output_schema=schema)


# Given the locked conversation, this returns the message that the reply will follow.
FindParent = Callable[[Conversation, Tree[Message]], Message]
# What a start may change.
SETTINGS = ("title", "tools_off", "left_leaves", "own_settings", *FROM_AGENT)
SWITCHED = ("model", "thinking", "effort", "temperature")
KEEP = Switches()
LONG_MESSAGES = 1_000  # more than these are read before the conversation is locked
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
        return _question_of(tree.path(message_id))

    switches = replace(switches, repeats=message_id)
    return await _start_once(conversation, find_question, switches, ticket)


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
        return store(new, ends_wait=True)

    try:
        live = await launch(partial(begin, None))
    except TooManyMessages:
        live = await launch(partial(begin, await runtime.read(conversation.tree)))
    assert live is not None
    return live


def store_run(
    worker: Worker,
    conversation: Conversation,
    earlier: Tree[Message] | None,
    find_parent: FindParent,
    switches: Switches,
    run: Run,
    ends_wait: bool = False,
) -> Plan:
    try:
        with transaction.atomic():
            run.conversation = locked = lock(conversation)
            if not (switches.is_rerun or switches.is_relayed):
                check_writable(locked)
            before = {name: getattr(locked, name) for name in SETTINGS}
            if ends_wait:
                end_wait(locked, MOVED_ON)
            tree = Tree([]) if conversation._state.adding else _tree_of(locked, earlier)
            if switches.leaf is not None:
                if switches.leaf not in tree.messages:
                    raise MovedOn
                locked.turn_through(tree, switches.leaf)
            parent = find_parent(locked, tree)
            path = [*tree.path(parent.parent_id), parent]
            locked.turn_to([message.pk for message in path])
            run.question = _question_of(path)
            if switches.repeats is not None:
                turn = (each for each in tree.path(switches.repeats) if each.pk > run.question.pk)
                switches = switches.like(*turn)
            is_new = parent.pk not in tree.messages
            provider = _configure(run, switches, agent := locked.usable_agent())
            run.save(force_insert=True)
            admit(locked, switches.is_rerun)
            settings = {
                name: now for name in SETTINGS if (now := getattr(locked, name)) != before[name]
            }
            locked.leaf = reply = add_reply(run, parent.pk, **settings)
            tree = Tree([*tree.messages.values(), parent, reply])
            stored = Stored([reply], tree.siblings(reply.pk))
            make_plan = partial(
                plan_run, worker, run, agent, provider, tree, stored, path, switches
            )
            plan = make_plan()
            if not switches.only_compacts:
                if is_new and parent.files and _describe_files(parent, plan, run, provider):
                    plan = make_plan()
                if why := why_too_long(plan.history, run, provider, plan.model.schemas):
                    raise TooLong(why)
                if earlier is None:
                    plan.model.open_first_call(plan.history)
    except IntegrityError:
        raise Busy from None
    conversation._state.adding = False
    return plan


def _describe_files(question: Message, plan: Plan, run: Run, provider: Provider) -> bool:
    """If the question does not fit, have the model search as many of them as that takes."""
    if excess_tokens(plan.history, run, provider, plan.model.schemas) <= 0:
        return False
    tools = [*plan.model.schemas, search_documents.schema, read_document.schema]
    excess = excess_tokens(plan.history, run, provider, tools) + room_for_searches(run, provider)
    labels = attachments.make_room(question.load_files(as_sent=True), excess)
    question.files = [label.as_json() for label in labels]
    Message.objects.filter(pk=question.pk).update(files=question.files)
    return True


def plan_run(
    worker: Worker,
    run: Run,
    agent: Agent | None,
    provider: Provider,
    tree: Tree[Message],
    stored: Stored,
    path: Sequence[Message],
    switches: Switches,
    allowed_ids: Collection[str] = (),
) -> Plan:
    """Put together the model and the toolbox that the loop is given."""
    tools_of = partial(_tools_of, worker, run, agent, path, switches)
    recorder = Recorder(worker, run, stored, call_ids(tree), switches.raw)
    runner = ToolRunner(recorder, tools := tools_of(provider), path, allowed_ids)

    def hand_over(successor: Provider) -> tuple[Tools, bool]:
        runner.tools = tools_of(successor)
        is_chosen = switches.thinking is not None or run.conversation.thinking is not None
        return runner.tools, run.thinking if is_chosen else thinks_by_default(successor)

    asked = switches.only_tools, switches.output_schema
    model = Answerer(recorder, provider, tools, tree, *asked, hand_over=hand_over)
    history = [message.value() for message in path]
    return Plan(recorder, model, runner, tree, history, switches.only_compacts)


def _tools_of(
    worker: Worker,
    run: Run,
    agent: Agent | None,
    path: Sequence[Message],
    switches: Switches,
    provider: Provider,
) -> Tools:
    available, searched = available_tools(run.conversation.owner_id), large_files(path)
    conversation = narrowed(run.conversation, switches.only_tools)
    if searched and runs_code(conversation, provider, available):
        # Code can count and sum a table, and a search would only tempt the model to guess.
        searched = [label for label in searched if not label.is_for_code]
    searches = can_search(run.conversation, agent, searched)
    offered = tools_for(conversation, provider, available, searches, bool(branch_labels(path)))
    tools = Tools(offered, conditions(worker.run_sync_tool))
    return switches.wrap_tools(tools) if switches.wrap_tools else tools


def foresee(conversation: Conversation, switches: Switches) -> tuple[Provider, bool]:
    """Who would answer a question with files, and whether it could run code. Nothing is saved."""
    if conversation._state.adding:
        conversation = copy(conversation)
    else:
        conversation = _stored(Conversation.objects.all(), conversation)
    provider = _configure(Run(conversation=conversation), switches, conversation.usable_agent())
    return provider, runs_code(
        narrowed(conversation, switches.only_tools),
        provider,
        available_tools(conversation.owner_id),
    )


def lock(conversation: Conversation) -> Conversation:
    """As it is stored now. Of a stored `conversation`, only its id and its owner are used."""
    if conversation._state.adding:
        return Conversation.objects.bulk_create([copy(conversation)])[0]
    return _stored(Conversation.objects.select_for_update(), conversation)


def _stored(rows: QuerySet[Conversation], conversation: Conversation) -> Conversation:
    try:
        return rows.get(pk=conversation.pk, owner_id=conversation.owner_id)
    except Conversation.DoesNotExist:
        raise Refused(Notice("conversation_deleted")) from None


def admit(conversation: Conversation, is_rerun: bool = False) -> None:
    """Hold its owner to their limits, in the transaction that has just set its run going."""
    if excess := (quota.overspent if is_rerun else quota.count_run)(conversation.owner_id):
        raise TooMany(excess)


def _tree_of(locked: Conversation, earlier: Tree[Message] | None) -> Tree[Message]:
    return locked.tree_since(earlier) if earlier else locked.tree(at_most=LONG_MESSAGES)


def _configure(run: Run, switches: Switches, agent: Agent | None) -> Provider:
    conversation = run.conversation
    chosen = {name: getattr(switches, name) for name in SWITCHED if name not in switches.from_agent}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if switches.remember:
        conversation.leave_to_agent(*switches.from_agent)
        conversation.choose(**chosen)
    if agent:
        conversation.follow(agent.current)
    conversation.tools_off = switched_off(conversation.tools_off, *switches.tools)
    used = {name: getattr(conversation, name) for name in SWITCHED} | chosen
    if switches.is_rerun:  # it shows which model answered, and a turn may have had no temperature
        provider, run.temperature = choose(used["model"]), switches.temperature
    else:
        provider, run.temperature = provider_for(conversation, used["model"]), used["temperature"]
    run.model, run.effort = provider.model_name, used["effort"]
    run.thinking = thinks_by_default(provider) if used["thinking"] is None else used["thinking"]
    run.agent_name, run.agent_version = conversation.agent_name, conversation.agent_version
    run.max_steps = min(conf.max_steps(), LARGEST_INTEGER)
    run.lease_expires_at = Now() + LEASE
    return provider


def _question_of(path: list[Message]) -> Message:
    for message in reversed(path):
        if message.role == Message.Role.USER:
            return message
    raise Refused(Notice("no_question_before"))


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
