"""Decides the calls that wait. The last decision takes the run up again, in this process."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from chat.agent.events import ToolResult
from chat.agent.messages import ToolSchema
from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.models import Agent, Conversation, Message, Recording, Run, ToolCall
from chat.models.run import LEASE
from chat.providers.catalog import Provider
from chat.runs.agents import provider_for
from chat.runs.approvers import may_decide
from chat.runs.live import LiveRun, Plan
from chat.runs.opening import admit, lock
from chat.runs.planning import plan_run
from chat.runs.progress import Stored
from chat.runs.quota import Excess
from chat.runs.refusals import Refused, TooLong, TooMany
from chat.runs.settle import Ending
from chat.runs.start import Switches, launch
from chat.runs.tools.available import available_tools
from chat.runs.waiting import DENIED, DENIED_BY_APPROVER, end_wait, store_decision, waiting_calls
from chat.runtime import Worker

MAX_REASON_LENGTH = 10_000
ALLOWING = (ToolCall.Decision.ALLOWED, ToolCall.Decision.ALWAYS)
ASKER_INACTIVE = Ending(Run.State.STOPPED, Notice("asker_inactive"))


class NoSuchCall(Refused):
    status = 404


class NotApprover(Refused):
    status = 403


class AlreadyDecided(Refused):
    status = 409


@dataclass(frozen=True, slots=True)
class Verdict:
    call_id: str
    decision: ToolCall.Decision
    user: Any  # None denies a call for a user who cannot be asked
    reason: str = ""  # for the model, with a denial


async def decide(conversation: Conversation, verdict: Verdict, raw: bool = False) -> LiveRun | None:
    """Returns the run if it goes on. Saying the same thing twice does nothing the second time."""
    if len(verdict.reason) > MAX_REASON_LENGTH:
        raise TooLong(Notice("reason_too_long", limit=f"{MAX_REASON_LENGTH:,}"))
    return await launch(partial(_decide, conversation, verdict, raw))


def always_allowed(conversation: Conversation) -> list[ToolCall]:
    """For each "Always allow" that has not been taken back, a call at which it was given."""
    if not conversation.always_allowed:
        return []
    calls = ToolCall.objects.filter(
        message__conversation=conversation, decision=ToolCall.Decision.ALWAYS
    )
    given = ((call, _schema_of(call)) for call in calls)
    standing = (call for call, schema in given if schema and conversation.always_allows(schema))
    return list({call.name: call for call in standing}.values())


@transaction.atomic
def take_back(conversation: Conversation, name: str) -> Conversation:
    """Let the tool ask again, whichever of its schemas were always allowed."""
    locked = lock(conversation)
    calls = ToolCall.objects.filter(
        message__conversation=locked, name=name, decision=ToolCall.Decision.ALWAYS
    )
    for schema in filter(None, map(_schema_of, calls)):
        locked.ask_again(schema)
    return locked


def _decide(
    conversation: Conversation, verdict: Verdict, raw: bool, worker: Worker, holder: str
) -> Plan | None:
    with transaction.atomic():
        locked = lock(conversation)
        calls = ToolCall.objects.filter(
            message__conversation=locked, call_id=repair_text(verdict.call_id)
        )
        call = _checked(calls.first(), locked, verdict)
        if call.state != ToolCall.State.WAITING:
            _check_repeat(call, verdict)
            return None
        if locked.owner and locked.owner.is_active:
            denial = DENIED_BY_APPROVER if call.approver else DENIED
            reason = repair_text(verdict.reason).strip()
            store_decision(calls, verdict.decision, verdict.user, reason, denial)
            if verdict.decision == ToolCall.Decision.ALWAYS and (schema := _schema_of(call)):
                locked.allow_always(schema)
            if waiting_calls(locked).exists():
                return None
            return _take_up(locked, verdict.user, raw, worker, holder)
        store_decision(waiting_calls(locked), ToolCall.Decision.DENIED, None, ASKER_INACTIVE.notice)
        end_wait(locked, ASKER_INACTIVE)
    if verdict.decision in ALLOWING:  # only now, or the ending would be rolled back
        raise AlreadyDecided(ASKER_INACTIVE.notice)
    return None


def _checked(call: ToolCall | None, conversation: Conversation, verdict: Verdict) -> ToolCall:
    if call is None:
        raise NoSuchCall(Notice("no_such_call"))
    if verdict.user is None:
        is_entitled = not call.approver and verdict.decision not in ALLOWING
    else:
        is_entitled = may_decide(verdict.user, call, conversation)
    if not is_entitled:
        if verdict.user is None or verdict.user.pk == conversation.owner_id:
            raise NotApprover(Notice("not_approver", permission=call.approver))
        raise NoSuchCall(Notice("no_such_call"))
    if call.approver and verdict.decision == ToolCall.Decision.ALWAYS:
        raise Refused(Notice("no_always_with_approver"))
    return call


def _schema_of(call: ToolCall) -> ToolSchema | None:
    """As it was when the call was made, since that is the tool that the user was asked about."""
    recording = Recording.objects.filter(call__message=call.message_id).last()
    owner_id = call.message.conversation.owner_id
    schemas = recording.inputs()[1] if recording else available_tools(owner_id).schemas
    return next((schema for schema in schemas if schema.name == call.name), None)


def _check_repeat(call: ToolCall, verdict: Verdict) -> None:
    if not call.decision:
        raise AlreadyDecided(Notice("call_not_waiting"))
    was_denied = call.decision == ToolCall.Decision.DENIED
    if was_denied != (verdict.decision == ToolCall.Decision.DENIED):
        raise AlreadyDecided(
            Notice("call_denied_already" if was_denied else "call_allowed_already")
        )


def _take_up(
    conversation: Conversation, decider: Any, raw: bool, worker: Worker, holder: str
) -> Plan:
    """The run goes on as the conversation's owner, whoever has decided."""
    waiting = conversation.runs.filter(state=Run.State.WAITING)
    run = waiting.get()
    waiting.update(state=Run.State.RUNNING, holder=holder, lease_expires_at=Now() + LEASE)
    provider = _provider_of(run, conversation)
    _admit(conversation, decider)
    _keep_to_agent(conversation, agent := conversation.usable_agent())
    run.state, run.holder = Run.State.RUNNING, holder
    run.conversation = conversation
    stored = Stored.load(run.pk)
    path = (tree := conversation.tree()).path(stored.replies[-1].pk)
    calls = path[-1].tool_call_list
    approvers = {tool.name: tool.approver for tool in available_tools(conversation.owner_id)}
    allowed = {
        call.call_id
        for call in calls
        if call.decision in ALLOWING and call.approver == approvers.get(call.name)
    }
    switches = Switches(raw=raw).like(path[-1])
    return replace(
        plan_run(worker, run, agent, provider, tree, stored, path, switches, allowed),
        steps_taken=sum(reply.role == Message.Role.ASSISTANT for reply in stored.replies),
        denials=[
            ToolResult(call.call_id, call.result, is_error=True)
            for call in calls
            if call.state == ToolCall.State.DENIED
        ],
    )


def _provider_of(run: Run, conversation: Conversation) -> Provider:
    try:
        return provider_for(conversation, run.model)
    except Refused:  # which names the agent and its model, and an approver may learn neither
        raise Refused(Notice("run_model_missing")) from None


def _admit(conversation: Conversation, decider: Any) -> None:
    try:
        admit(conversation)
    except TooMany as error:
        if decider is None or decider.pk == conversation.owner_id:
            raise
        is_overspent = error.args[0].code == "daily_limit"
        why = Notice("asker_overspent" if is_overspent else "asker_busy")
        raise TooMany(Excess(why, error.retry_after)) from None


def _keep_to_agent(conversation: Conversation, agent: Agent | None) -> None:
    """The run keeps its version, but not a tool that the agent has lost since. Nothing is saved."""
    if agent:
        (current := copy(conversation)).follow(agent.current)
        available = available_tools(conversation.owner_id)
        lost = [tool.name for tool in available if not current.allows_tool(tool.name)]
        conversation.tools_barred = [*conversation.tools_barred, *lost]
