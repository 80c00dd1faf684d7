"""Asks the agent and the judge, each in a new conversation and as an ordinary recorded run."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from chat.agent.messages import ToolUse
from chat.agent.notices import Notice, joined
from chat.evaluation.stand_ins import CallerTool, StandIns, recorded
from chat.evaluation.suites import judge
from chat.evaluation.suites.checking import gave_up
from chat.evaluation.suites.history import store_with_history
from chat.evaluation.suites.sample import Sample
from chat.evaluation.turns import Turn
from chat.models import Conversation, Evaluation, ModelCall, Result, Run, ToolCall
from chat.models.conversation import FROM_AGENT, title_from
from chat.runs import quota, start
from chat.runs.live import LiveRun
from chat.runs.refusals import Refused, ShuttingDown
from chat.runs.settle import STOPPED
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.tools.toolbox import Tools


class NotAnswered(Exception):
    """A run was refused or has failed. The message says why."""


class Asker:
    """For one attempt at one case. It notes on `result` what answered, and how long that took."""

    def __init__(self, evaluation: Evaluation, result: Result, sample: Sample) -> None:
        self.model_calls: list[ModelCall] = []  # the agent's and the judge's
        self._evaluation, self._result, self._sample = evaluation, result, sample

    async def ask_agent(self) -> Turn:
        evaluation, sample = self._evaluation, self._sample
        conversation = self._conversation()
        conversation.agent_id, conversation.agent_name = evaluation.agent_id, evaluation.agent_name
        conversation.follow(evaluation.version())
        conversation.own_settings = list(FROM_AGENT)  # so that no later version reaches it
        conversation.agent_version, conversation.model = evaluation.agent_version, evaluation.model
        conversation.system_prompt = conversation.system_prompt or sample.caller_system
        switches = await runtime.read(self._switches, conversation)
        if sample.history:
            await runtime.write(store_with_history, conversation, sample)
        began = time.monotonic()
        turn = await self._ask(conversation, sample.question, switches)
        self._result.conversation_id = conversation.pk
        self._result.duration_ms = round((time.monotonic() - began) * 1000)
        if turn.state not in (Run.State.DONE, Run.State.INCOMPLETE) and not gave_up(turn):
            raise NotAnswered(turn.notice or Notice("case_not_answered"))
        return turn

    async def ask_judge(self, instructions: str, text: str) -> str:
        conversation = self._conversation()
        conversation.system_prompt, conversation.tools_allowed = instructions, []
        conversation.model = self._evaluation.judge_model
        turn = await self._ask(conversation, text, judge.SWITCHES)
        if turn.state != Run.State.DONE:
            raise NotAnswered(joined(Notice("judge_not_answered"), turn.notice))
        return turn.answer

    def _conversation(self) -> Conversation:
        return Conversation(
            owner=self._evaluation.owner,
            kind=Conversation.Kind.EVALUATION,
            result_id=self._result.pk,
            title=title_from(self._sample.name),
        )

    def _switches(self, conversation: Conversation) -> start.Switches:
        sample = self._sample
        if sample.history and (excess := quota.overspent(conversation.owner_id)):
            raise NotAnswered(excess.why)  # before the history is copied in vain
        files = sample.load_files(sample.labels) if sample.labels else ()
        return start.Switches(
            temperature=conversation.temperature,
            is_rerun=True,
            files=files,
            wrap_tools=_stand_ins(sample, self._evaluation.live_tools),
        )

    async def _ask(self, conversation: Conversation, text: str, switches: start.Switches) -> Turn:
        try:
            live = await _run(conversation, text, switches)
        except ShuttingDown:
            raise
        except Refused as error:
            raise NotAnswered(str(error)) from None
        turn = Turn(live.run.question, list(live.progress.stored.replies))
        for reply in turn.replies:
            reply.run = live.run
        self.model_calls += turn.model_calls
        if live.run.state == Run.State.INTERRUPTED and runtime.worker().is_stopping:
            raise ShuttingDown(Notice("shutting_down"))
        return turn


def _stand_ins(sample: Sample, live: bool) -> Callable[[Tools], Tools]:
    def uses(calls: list[ToolCall]) -> list[ToolUse]:
        return recorded(calls, lambda call: sample.load_files(call.labels) if call.files else ())

    own = sample.recorded.tool_calls if sample.recorded else []
    earlier = [call for message in reversed(sample.history) for call in message.tool_call_list]
    live = live and sample.caller_tools is None
    wrap = StandIns(turn=uses(own), others=uses(earlier), results=sample.results, live=live).wrap
    if sample.caller_tools is None:
        return wrap
    theirs = {schema.name: CallerTool(schema) for schema in sample.caller_tools}
    return lambda ours: wrap(Tools(theirs.values(), ours.conditions))


async def _run(conversation: Conversation, text: str, switches: start.Switches) -> LiveRun:
    """To its end. If the caller is cancelled, the run is stopped first."""
    starting = runtime.spawn(start.send(conversation, text, switches))
    try:
        live = await asyncio.shield(starting)
        await live.wait()
    except asyncio.CancelledError:
        with suppress(Refused, *DATABASE_ERRORS):
            live = await starting
            live.end_early(STOPPED)
            await live.wait()
        raise
    return live
