"""Asks a conversation's questions again, of a live model and in a new conversation.

Its tools are those of `stand_ins`.
"""

import asyncio
import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any
from uuid import UUID, uuid5

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from chat.agent.notices import Notice, joined
from chat.agent.text import repair_text
from chat.calls import providers
from chat.evaluation.stand_ins import StandIns, recorded
from chat.evaluation.turns import current_branch, turns_to
from chat.models import Conversation, Run
from chat.models.conversation import title_from
from chat.runs import start
from chat.runs.live import LiveRun
from chat.runs.refusals import Refused, not_stored
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line

logger = logging.getLogger(__name__)

NAME_LENGTH = 200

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
            kind=Conversation.Kind.RERUN,
            rerun_of=original,
            rerun_leaf=list(tree.messages).index(leaf_id),
            title=name_of(original, model, system),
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
        if original.result and original.result.rating_id:
            self.copy.result = original.result  # so that it is deleted with the rating
        self._files = {turn.question.pk: turn.question.load_files() for turn in self.turns}
        self._recorded = [recorded(turn.tool_calls) for turn in self.turns]
        self._model = model
        self._live_tools = live_tools

    def questions(self) -> Iterator[Question]:
        """Each is asked as it was then. Its tools answer from the nearest turn that can."""
        for place, turn in enumerate(self.turns):
            others = chain(*reversed(self._recorded[:place]), *self._recorded[place + 1 :])
            # What the original has done, such as sending an e-mail, is not done a second time.
            stand_ins = StandIns(
                self._recorded[place], list(others), live=self._live_tools, repeats=False
            )
            switches = start.Switches(
                model=self._model or turn.model or None,
                thinking=turn.run.thinking if turn.run else None,
                effort=turn.run.effort if turn.run else None,
                temperature=(turn.run or self.copy).temperature,
                wrap_tools=stand_ins.wrap,
                files=self._files[turn.question.pk],
                is_rerun=True,
            )
            yield turn.question.content, switches.like(*turn.replies)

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


def name_of(original: Conversation, model: str | None, system: str) -> str:
    """It says what was changed. Not the original's title, which its owner may yet delete."""
    changes = [model] if model else []
    if system != original.system_prompt:
        changes.append(_("prompt “%s”") % title_from(system) if system.strip() else _("no prompt"))
    values = {"original": original, "changes": ", ".join(changes) or _("nothing changed")}
    name = _("Rerun with %(changes)s: %(original)s") % values
    return Truncator(name).chars(NAME_LENGTH)
