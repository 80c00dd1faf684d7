"""A run's first transaction, which stores the question, the run and its first request."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import takewhile

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from chat.agent.notices import Notice
from chat.agent.tree import Tree
from chat.models import Conversation, Message, Run
from chat.models.conversation import FROM_AGENT
from chat.providers.catalog import Provider
from chat.runs import attachments, quota
from chat.runs.live import Plan
from chat.runs.planning import plan_run
from chat.runs.progress import Stored
from chat.runs.refusals import (
    Busy,
    MovedOn,
    Refused,
    TooLong,
    TooMany,
    check_writable,
)
from chat.runs.switches import Switches, configure
from chat.runs.tools.available import available_tools
from chat.runs.tools.documents import read_document, search_documents
from chat.runs.tools.offer import narrowed, runs_code
from chat.runs.waiting import MOVED_ON, end_wait
from chat.runs.window import excess_tokens, room_for_searches, why_too_long
from chat.runs.writes import add_reply
from chat.runtime import Worker

# Given the locked conversation, this returns the message that the reply will follow.
FindParent = Callable[[Conversation, Tree[Message]], Message]
# What a start may change.
SETTINGS = ("title", "tools_off", "left_leaves", "own_settings", *FROM_AGENT)
LONG_MESSAGES = 1_000  # more than these are read before the conversation is locked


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
            if switches.compares:
                run.compared_with = _answer_to_compare(locked, tree, switches.repeats)
            else:
                locked.turn_to([message.pk for message in path])
            run.question = question_of(path)
            if switches.repeats is not None:
                turn = (each for each in tree.path(switches.repeats) if each.pk > run.question.pk)
                switches = switches.like(*turn)
            is_new = parent.pk not in tree.messages
            provider = configure(run, switches, agent := locked.usable_agent())
            run.save(force_insert=True)
            admit(locked, switches.is_rerun)
            settings = {
                name: now for name in SETTINGS if (now := getattr(locked, name)) != before[name]
            }
            locked.is_archived = False
            reply = add_reply(run, parent.pk, is_archived=False, **settings)
            if not switches.compares:
                locked.leaf = reply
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


def _answer_to_compare(locked: Conversation, tree: Tree[Message], id: int | None) -> Message:
    """Its last reply, whichever of them was named."""
    if id is None or tree.messages[id].role == Message.Role.USER:
        raise Refused(Notice("no_such_message"))
    ids = tree.branch(id, locked.leaf_id, locked.left_leaves)
    named, *later = (tree.messages[each] for each in ids[ids.index(id) :])
    rest = takewhile(lambda message: message.role != Message.Role.USER, later)
    return [named, *(each for each in rest if each.role == Message.Role.ASSISTANT)][-1]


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


def foresee(conversation: Conversation, switches: Switches) -> tuple[Provider, bool]:
    """Who would answer a question with files, and whether it could run code. Nothing is saved."""
    if conversation._state.adding:
        conversation = copy(conversation)
    else:
        conversation = _stored(Conversation.objects.all(), conversation)
    provider = configure(Run(conversation=conversation), switches, conversation.usable_agent())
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


def question_of(path: list[Message]) -> Message:
    for message in reversed(path):
        if message.role == Message.Role.USER:
            return message
    raise Refused(Notice("no_question_before"))
