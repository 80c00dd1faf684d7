"""Decides whether a new turn passes its case, and says why not. What costs money comes last."""

import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field

from chat.agent.citations import MARKERS
from chat.agent.files import File
from chat.agent.messages import AnyMessage, AssistantMessage, UserMessage
from chat.agent.notices import Notice, joined
from chat.agent.outcome import Answer, ToolCall
from chat.agent.tokens import READ_RESULT
from chat.evaluation.suites.function import FunctionError, objection
from chat.evaluation.suites.judge import Judge, Unreadable, room_of
from chat.evaluation.suites.judge_prompts import Answered, Asked, DoesNotFit
from chat.evaluation.suites.sample import Sample
from chat.evaluation.turns import Turn
from chat.models import Message, Result, Run
from chat.models.answer import answers_in
from chat.runtime import runtime

GIVING_UP = ("step_limit", "same_call_failed")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True, slots=True)
class Verdict:
    """One that passed has a reason only if the judge was in two minds."""

    outcome: Result.Outcome
    reasons: list[str] = field(default_factory=list)


async def check(
    sample: Sample,
    turn: Turn,
    ask_judge: Callable[[str, str], Awaitable[str]] | None,
    judge_model: str = "",
) -> Verdict:
    """What `ask_judge` raises is passed on."""
    if turn.has_failed and not gave_up(turn):
        return Verdict(Result.Outcome.ERROR, [turn.notice])
    if reasons := [*_unfinished(turn), *_wrong_calls(sample, turn), *_wrong_text(sample, turn)]:
        return Verdict(Result.Outcome.FAILED, reasons)
    try:
        if sample.function:
            answer = await runtime.read(_as_answer, turn)
            calls = [ToolCall(each.call_id, each.name, each.arguments) for each in turn.tool_calls]
            if reason := await objection(sample.function, answer, calls):
                return Verdict(Result.Outcome.FAILED, [reason])
        if ask_judge and (sample.rubric or sample.standard):
            room = await runtime.read(room_of, judge_model)
            return await _judged(sample, turn, Judge(ask_judge, room))
    except (FunctionError, Unreadable, DoesNotFit) as error:
        return Verdict(Result.Outcome.ERROR, [str(error)])
    if sample.rubric:
        return Verdict(Result.Outcome.ERROR, [Notice("rubric_not_judged")])
    return Verdict(Result.Outcome.PASSED)


def gave_up(turn: Turn) -> bool:
    """Whether the run failed by the agent's own doing, and not by the provider's."""
    return isinstance(turn.notice, Notice) and turn.notice.code in GIVING_UP


def _unfinished(turn: Turn) -> Iterator[str]:
    if turn.state != Run.State.DONE:
        yield joined(Notice("answer_unfinished"), turn.notice)
    elif not _plain(_final_text(turn)):
        yield Notice("answer_is_empty")


def _wrong_calls(sample: Sample, turn: Turn) -> Iterator[str]:
    """A call counts whatever became of it. What the case names overrules the recorded turn."""
    called = _names(turn)
    listed = ", ".join(called) or Notice("no_tool")
    for name in sample.calls:
        if name not in called:
            yield Notice("tool_not_called", name=name, called=listed)
    for name in sample.not_calls:
        if name in called:
            yield Notice("tool_forbidden", name=name)
    if sample.standard:
        recorded = _names(sample.standard)
        # Whether a result has to be read on depends on the model's window.
        settled = {READ_RESULT, *sample.calls, *sample.not_calls}
        for name in recorded:
            if name not in called and name not in settled:
                yield Notice("tool_no_longer_called", name=name, called=listed)
        for name in called:
            if name not in recorded and name not in settled:
                yield Notice("tool_newly_called", name=name)


def _names(turn: Turn) -> list[str]:
    return list(dict.fromkeys(call.name for call in turn.tool_calls))


def _wrong_text(sample: Sample, turn: Turn) -> Iterator[str]:
    answer = _plain(_final_text(turn))
    for text in sample.contains:
        if _plain(text) not in answer:
            yield Notice("text_missing", text=text)
    for text in sample.not_contains:
        if _plain(text) in answer:
            yield Notice("text_forbidden", text=text)


def _final_text(turn: Turn) -> str:
    """Without what the model said on its way to a tool."""
    return answers_in(turn.replies)[turn.answers[-1].pk].text if turn.answers else ""


def _plain(text: str) -> str:
    """Equal for texts that read the same. A citation's id would pass for any short number."""
    text = unicodedata.normalize("NFKC", MARKERS.sub("", text))
    text = unicodedata.normalize("NFKC", text.casefold()).translate(STRAIGHT_QUOTES)
    return " ".join("".join(each for each in text if unicodedata.category(each) != "Cf").split())


def _as_answer(turn: Turn) -> Answer:
    returned = (each for call in turn.tool_calls for each in call.load_files())
    files = tuple(File(each.label.name, each.data) for each in returned)
    return Answer(_final_text(turn), str(turn.question.conversation_id), files=files)


async def _judged(sample: Sample, turn: Turn, judge: Judge) -> Verdict:
    asked, new = await runtime.read(_asked, sample), _answered(turn)
    if sample.rubric and not (opinion := await judge.grade(asked, new, sample.rubric)).passes:
        return Verdict(Result.Outcome.FAILED, [opinion.reason])
    if not (sample.standard and sample.standard.answer.strip()):
        return Verdict(Result.Outcome.PASSED)
    opinion = await judge.compare(asked, _answered(sample.standard), new)
    outcome = Result.Outcome.PASSED if opinion.passes else Result.Outcome.FAILED
    return Verdict(outcome, [opinion.reason] if opinion.reason else [])


def _asked(sample: Sample) -> Asked:
    files = sample.load_files(sample.labels) if sample.labels else ()
    texts = (f"{each.label.name}:\n{each.text or '[It cannot be shown.]'}" for each in files)
    return Asked(sample.question, list(_said(sample.history)), "\n\n".join(texts))


def _said(history: Iterable[Message]) -> Iterator[AnyMessage]:
    for message in history:
        if message.role == Message.Role.USER:
            names = (f"[Attached: {label.name}]" for label in message.labels)
            yield UserMessage(" ".join([message.content, *names]))
        elif message.role == Message.Role.ASSISTANT:
            calls = tuple(call.value() for call in message.tool_call_list)
            yield AssistantMessage(message.content, tool_calls=calls)


def _answered(turn: Turn) -> Answered:
    return Answered(turn.answer, [call.value() for call in turn.tool_calls])
