"""Asks a conversation's questions again, of a live model and in a new conversation.

A tool call that the original made gets the result that it got then.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID, uuid5

from django.utils.translation import gettext as _

from chat.agent.events import ToolResult
from chat.agent.files import ReadFile
from chat.agent.messages import ToolUse, canonical
from chat.agent.notices import Notice, joined
from chat.agent.text import repair_text
from chat.calls import providers
from chat.evaluation.turns import current_branch, turns_to
from chat.models import Conversation, Run, ToolCall
from chat.runs import start
from chat.runs.live import LiveRun
from chat.runs.refusals import Refused, not_stored
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line
from chat.tools.toolbox import Tools

logger = logging.getLogger(__name__)

NOT_RECORDED = (
    "This call was not run: the conversation is a rerun without live tools, and the original "
    "has no result for this tool with these arguments."
)
NOT_APPROVED = "This call was not run: it needs approval, and a rerun asks for none."

Question = tuple[str, start.Switches]
Signature = tuple[str, str]
Recorded = Mapping[Signature, list[ToolCall]]
Returned = Mapping[int, tuple[ReadFile, ...]]  # by the tool call's row


class Rerun:
    """The plan. `copy` is stored with its first question, so a refusal leaves nothing behind."""

    def __init__(
        self,
        original: Conversation,
        owner: Any,
        *,
        model: str | None = None,
        system: str | None = None,
        live_tools: bool = False,
    ) -> None:
        tree, leaf_id = current_branch(original)
        self.turns = turns_to(tree, leaf_id)
        if not self.turns:
            raise Refused(Notice("nothing_to_rerun"))
        if model:
            check_model(model)
        system = original.system_prompt if system is None else repair_text(system)
        # It names the agent and is not attached to it, so no later version reaches it.
        self.copy = Conversation(
            owner=owner,
            rerun_of=original,
            rerun_leaf=list(tree.messages).index(leaf_id),
            title=_("Rerun: %s") % original,
            agent_name=original.agent_name,
            agent_title=original.agent_title,
            agent_version=original.agent_version if system == original.system_prompt else None,
            system_prompt=system,
            model=model or original.model,
            thinking=original.thinking,
            effort=original.effort,
            temperature=original.temperature,
            tools_allowed=original.tools_allowed,
            tools_barred=original.tools_barred,
            tools_off=original.tools_off,
        )
        self._files = {turn.question.pk: turn.question.load_files() for turn in self.turns}
        calls = (call for turn in self.turns for call in turn.tool_calls)
        self._returned = {call.pk: call.load_files() for call in calls}
        self._model = model
        self._live_tools = live_tools

    def questions(self) -> Iterator[Question]:
        """Each is asked as it was then. Its tools answer from the nearest turn that can."""
        results = [by_signature(turn.tool_calls) for turn in self.turns]
        recorded = {key: calls for later in reversed(results) for key, calls in later.items()}
        for turn, own in zip(self.turns, results, strict=True):
            recorded = recorded | own
            switches = start.Switches(
                model=self._model or turn.model or None,
                thinking=turn.run.thinking if turn.run else None,
                effort=turn.run.effort if turn.run else None,
                temperature=(turn.run or self.copy).temperature,
                wrap_tools=partial(
                    RecordedTools, recorded=recorded, files=self._returned, live=self._live_tools
                ),
                files=self._files[turn.question.pk],
                is_rerun=True,
            )
            yield turn.question.content, switches

    async def begin(self, ticket: UUID | None = None) -> None:
        """Return once the first run has started. The rest follow in a task of their own.

        A `ticket` that has begun the same rerun before raises `AlreadySent`.
        """
        copy = self.copy
        plan = repr((copy.rerun_of_id, copy.rerun_leaf, self._model, copy.system_prompt))
        await asyncio.shield(runtime.spawn(self._begin(ticket and uuid5(ticket, plan))))

    def end_early(self, why: str) -> None:
        """Keep why the next question was refused, which leaves no run to say so."""
        try:
            Conversation.objects.filter(pk=self.copy.pk).update(rerun_notice=why)
        except DATABASE_ERRORS as error:
            logger.warning("The rerun %s ended early: %s", self.copy.pk, first_line(error))

    async def _begin(self, ticket: UUID | None) -> None:
        questions = self.questions()
        first = await start.send(self.copy, *next(questions), ticket=ticket)
        runtime.spawn(self._go_on(first, questions))

    async def _go_on(self, live: LiveRun, questions: Iterator[Question]) -> None:
        for question in questions:
            await live.wait()
            if live.run.state not in (Run.State.DONE, Run.State.INCOMPLETE):
                return
            try:
                live = await start.send(self.copy, *question)
            except (Refused, *DATABASE_ERRORS) as error:
                why = str(error) if isinstance(error, Refused) else not_stored(error)
                await runtime.write(self.end_early, why)
                return


def check_model(model: str) -> None:
    """Elsewhere the default stands in for a model that is gone. Here that would mislead."""
    if not model.isprintable():
        raise Refused(Notice("not_a_model_name", name=repr(model)))
    if name := providers.missing_provider(model):
        advice = providers.how_to_configure(name)
        raise Refused(joined(Notice("provider_not_configured", name=name), advice))
    provider = providers.choose(model)
    if providers.is_local(provider) and model not in (provider.model, provider.model_name):
        raise Refused(Notice("rerun_of_local_model"))


def signature(call: ToolCall | ToolUse) -> Signature:
    return call.name, canonical(call.arguments)


def by_signature(calls: Iterable[ToolCall]) -> dict[Signature, list[ToolCall]]:
    """Only results that a tool gave, and not our notes on calls that were stopped or not run."""
    recorded = defaultdict(list)
    for call in calls:
        has_ended = call.state in (ToolCall.State.DONE, ToolCall.State.ERROR)
        if has_ended and call.result not in (NOT_RECORDED, NOT_APPROVED):
            recorded[signature(call)].append(call)
    return dict(recorded)


class RecordedTools(Tools):
    """Offers the model today's tools, but runs one only if `live` and nothing was recorded."""

    def __init__(
        self, tools: Tools, *, recorded: Recorded, live: bool, files: Returned | None = None
    ) -> None:
        super().__init__(tools, tools.conditions)
        self._recorded = recorded
        self._files = files or {}
        self._live = live
        self._uses: dict[Signature, int] = defaultdict(int)

    def needs_approval(self, call: ToolUse) -> bool:
        return False  # nobody is there to ask, so `run` leaves such a tool alone

    async def run(self, call: ToolUse, *args: Any) -> ToolResult:
        key = signature(call)
        if matches := self._recorded.get(key):
            # A repeated call gets its results in their order, and then the last one again.
            match = matches[min(self._uses[key], len(matches) - 1)]
            self._uses[key] += 1
            return replace(match.result_with(self._files.get(match.pk, ())), id=call.id)
        if self._live and super().needs_approval(call):
            return ToolResult(call.id, NOT_APPROVED, is_error=True)
        if self._live:
            return await super().run(call, *args)
        return ToolResult(call.id, NOT_RECORDED, is_error=True)
