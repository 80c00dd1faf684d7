"""Asks a conversation's questions again, of a live model and in a new conversation."""

import asyncio
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from chat.agent.text import repair_text
from chat.calls import providers
from chat.evaluation.recorded_tools import RecordedTools, by_signature
from chat.evaluation.turns import turns_of
from chat.models import Conversation, Run
from chat.runs import start
from chat.runs.live import LiveRun
from chat.runs.refusals import Refused
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line

logger = logging.getLogger(__name__)

Question = tuple[str, start.Switches]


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
        self.turns = turns_of(original)
        if not self.turns:
            raise Refused("The conversation has no message to ask again.")
        if model:
            check_model(model)
        self.copy = Conversation(
            owner=owner,
            rerun_of=original,
            title=f"Rerun: {original}"[:200],
            system_prompt=original.system_prompt if system is None else repair_text(system),
            model=model or original.model,
            thinking=original.thinking,
            effort=original.effort,
            tools_off=original.tools_off,
        )
        self._files = {turn.question.pk: turn.question.load_files() for turn in self.turns}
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
                wrap_tools=partial(RecordedTools, recorded=recorded, live=self._live_tools),
                files=self._files[turn.question.pk],
                is_rerun=True,
            )
            yield turn.question.content, switches

    async def begin(self) -> None:
        """Return once the first run has started. The rest follow in a task of their own."""
        await asyncio.shield(runtime.spawn(self._begin()))

    async def _begin(self) -> None:
        questions = self.questions()
        runtime.spawn(self._go_on(await start.send(self.copy, *next(questions)), questions))

    async def _go_on(self, live: LiveRun, questions: Iterator[Question]) -> None:
        for question in questions:
            await live.wait()
            if live.run.state not in (Run.State.DONE, Run.State.INCOMPLETE):
                return
            try:
                live = await start.send(self.copy, *question)
            except (Refused, *DATABASE_ERRORS) as error:
                logger.warning("The rerun %s ended early: %s", self.copy.pk, first_line(error))
                return


def check_model(model: str) -> None:
    """Elsewhere the default stands in for a model that is gone. Here that would mislead."""
    if not model.isprintable():
        raise Refused(f"{model!r} is not the name of a model.")
    if name := providers.missing_provider(model):
        advice = providers.how_to_configure(name)
        raise Refused(f"The provider {name} is not configured. {advice}")
    provider = providers.choose(model)
    if providers.is_local(provider) and model not in (provider.model, provider.model_name):
        raise Refused("A rerun cannot choose the local model. Set AGENT_MODEL instead.")
