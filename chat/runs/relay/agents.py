"""Has an agent answer a caller of `/v1/`, in the conversation that holds the caller's history."""

from dataclasses import replace
from functools import partial

from django.db import transaction

from chat.agent.messages import AssistantMessage
from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.models import Agent, ApiToken, Conversation, Message, Prefix, Run
from chat.providers.relay.history import History, read_history
from chat.providers.relay.request import CallerRequest
from chat.runs import start
from chat.runs.live import LiveRun, Plan
from chat.runs.opening import store_run
from chat.runs.refusals import Refused
from chat.runs.relay.history import place_history
from chat.runs.relay.prefixes import scope_of
from chat.runtime import Worker, runtime


async def ask_agent(
    token: ApiToken, asked: CallerRequest, agent: Agent, switches: start.Switches = start.KEEP
) -> LiveRun:
    """An ordinary run, whose question is the caller's last message."""
    history = await runtime.read(read_history, asked)
    if not history.turns or (question := history.turns[-1]).role != "user":
        raise Refused(Notice("no_question_before"))
    start.check_text(question.message.content, may_be_empty=bool(question.message.pictures))
    switches = replace(switches, is_relayed=True)
    live = await start.launch(partial(_begin, token, history, agent, switches))
    assert live is not None
    return live


async def remember_answer(token: ApiToken, asked: CallerRequest, live: LiveRun, text: str) -> None:
    """Let the next request find the run by `text`, which is all that the caller saw of it."""
    history = await runtime.read(read_history, asked)
    digest = history.reply_digest(AssistantMessage(repair_text(text)))
    await runtime.write(
        _index, live.run, scope_of(token.pk, live.run.conversation.agent_id) + digest
    )


@transaction.atomic
def _index(run: Run, digest: str) -> None:
    Conversation.objects.lock_one(run.conversation_id)
    if last := Message.objects.filter(run=run.pk, conversation__hidden_at=None).last():
        Prefix.objects.create(message=last, digest=digest)


@transaction.atomic
def _begin(
    token: ApiToken,
    history: History,
    agent: Agent,
    switches: start.Switches,
    worker: Worker,
    holder: str,
) -> Plan:
    fresh = Conversation()
    fresh.begin_with(agent)
    conversation, path = place_history(token, scope_of(token.pk, agent.pk), history, fresh)
    return store_run(
        worker,
        conversation,
        conversation.tree(),
        lambda locked, tree: tree.messages[path[-1].pk],
        switches,
        Run(holder=holder),
        ends_wait=True,
    )
