"""Asks a judge model whether an answer meets a rubric, or is worse than a recorded one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from chat.agent.notices import Notice, quoting
from chat.agent.tokens import count_tokens
from chat.agent.window import MESSAGE_TOKENS
from chat.calls import providers
from chat.conf import limits
from chat.evaluation.suites import judge_prompts as prompts
from chat.evaluation.suites.judge_prompts import Answered, Asked, Prompt, Room, Ruling
from chat.runs.start import Switches
from chat.runs.window import window_of

REASON_LENGTH = 600  # the rest is in the judge's conversation
# So that a verdict repeats. Several models ignore or refuse a temperature while they think.
SWITCHES = Switches(thinking=False, temperature=0, is_rerun=True)


class Unreadable(Exception):
    """The judge's reply holds no verdict, or several."""


@dataclass(frozen=True, slots=True)
class Opinion:
    passes: bool
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Judge:
    ask: Callable[[str, str], Awaitable[str]]  # from instructions and a text to the whole reply
    room: Room

    async def grade(self, asked: Asked, answer: Answered, rubric: str) -> Opinion:
        ruling = await self._rule(prompts.rubric_prompt(asked, answer, rubric, self.room))
        if ruling.choice == prompts.PASS:
            return Opinion(True)
        return Opinion(False, Notice("rubric_not_met", reason=_brief(ruling.reason)))

    async def compare(self, asked: Asked, recorded: Answered, new: Answered) -> Opinion:
        """It is worse only if it loses in both orders: a judge leans to one place, given equals."""
        if recorded.says_the_same_as(new):
            return Opinion(True)
        one = prompts.comparison_prompt(asked, recorded, new, self.room)
        other = prompts.comparison_prompt(asked, new, recorded, self.room)
        first, second = await self._rule(one), await self._rule(other)
        losses = first.choice == prompts.FIRST, second.choice == prompts.SECOND
        if all(losses):
            return Opinion(False, Notice("answer_worse", reason=_brief(first.reason)))
        return Opinion(True, Notice("judge_undecided") if any(losses) else "")

    async def _rule(self, prompt: Prompt) -> Ruling:
        reply = await self.ask(prompts.SYSTEM, prompt.text)
        if ruling := prompt.read(reply):
            return ruling
        raise Unreadable(quoting(Notice("verdict_unreadable"), _brief(reply)))


def room_of(model: str) -> Room:
    """It may query the database. Room is left for thinking, which some models always do."""
    window = window_of(providers.choose(model), thinking=True)
    tokens = window.threshold - count_tokens(prompts.SYSTEM) - 2 * MESSAGE_TOKENS
    return Room(tokens, limits.message_length())


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= REASON_LENGTH else f"{text[:REASON_LENGTH]}…"
