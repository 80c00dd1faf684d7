"""Follows a run to its outcome, and asks again while its answer does not fit the caller's model."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from agentsite.python_api.outcomes import Answer, Error, Event, Failed, NeedsApproval, ToolCall
from agentsite.python_api.structured import Invalid, validate
from chat import models
from chat.agent import events
from chat.agent.accumulator import Accumulator
from chat.agent.output import RETRIES, correction, listed
from chat.agent.text import repair_text
from chat.models import Attachment, Message, Run
from chat.models.model_call import Cost, total_usage
from chat.runs import control, refusals, start
from chat.runs.held import held_runs
from chat.runs.live import LiveRun
from chat.runtime import runtime

STOPPED = "The run was stopped."
NOT_VALIDATED = "The answer was not validated. Give approve the same output as ask."


@dataclass(frozen=True, slots=True)
class Correction:
    """The message that shows the model what was wrong, and how to ask it as before."""

    text: str
    switches: start.Switches


async def follow(
    run: Run, live: LiveRun | None, output: type[BaseModel] | None
) -> AsyncIterator[Event | Error]:
    """The last is an `Answer` or an `Error`. Without `live`, the run has ended already."""
    runs, id = [run], str(run.conversation_id)
    while True:
        if live:
            async for event in _events_of(live):
                yield event
            # This may be that the database is away, so it is not asked.
            if isinstance(last := live.progress.events[-1], events.Failure):
                yield Failed(last.message, id)
                return
        outcome = await runtime.read(_outcome, runs, output)
        if not isinstance(outcome, Correction):
            yield outcome
            return
        if not live and (retry := await _earlier_retry(run, outcome)):
            runs.append(retry)
            continue
        try:
            live = await start.send(run.conversation, outcome.text, outcome.switches)
        except refusals.Refused as refusal:
            yield Failed(f"The answer is not valid, and cannot be asked for again. {refusal}", id)
            return
        runs.append(live.run)


async def wait_for(run: Run) -> None:
    """In whichever process it runs."""
    with control.watch(run.pk, held_runs().runs.get(run.pk)) as progress:
        while not progress.ended:
            await progress.changed_since(progress.version)


async def _earlier_retry(run: Run, asked: Correction) -> Run | None:
    """A decision that is repeated must not ask, and pay, for the same correction again."""
    retries = run.conversation.runs.filter(
        question__parent=asked.switches.leaf, question__content=repair_text(asked.text)
    )
    while (retry := await runtime.read(retries.order_by("pk").first)) and retry.is_running:
        await wait_for(retry)
    return retry


async def _events_of(live: LiveRun) -> AsyncIterator[Event]:
    reply = Accumulator()
    async for batch in live.progress.follow():
        for event in batch:
            reply.add(event)
            if isinstance(event, events.RefusalDelta):  # which is not one of the public events
                yield events.TextDelta(event.text)
            elif isinstance(event, events.TextDelta | events.ReasoningDelta | events.ToolResult):
                yield event
            elif isinstance(event, events.Done):
                for call in reply.message().tool_calls:
                    yield ToolCall(call.id, call.name, call.arguments)
                reply = Accumulator()


def _outcome(runs: Sequence[Run], output: type[BaseModel] | None) -> Answer | Error | Correction:
    run, id = runs[-1], str(runs[-1].conversation_id)
    rows = Message.objects.filter(run__in=runs).prefetch_related("tool_calls", "model_calls")
    if not (replies := list(rows)):  # the conversation has been deleted
        return Failed(STOPPED, id)
    last = replies[-1]
    if run.state == Run.State.WAITING:
        return _needs_approval(last)
    if run.state == Run.State.FAILED:
        return Failed(last.notice, id)
    if run.state not in (Run.State.DONE, Run.State.INCOMPLETE):
        return Failed(STOPPED, id)
    try:
        return _answer(replies, validate(output, last.content) if output else None)
    except Invalid as invalid:
        assert output is not None
        if last.notice:  # cut off or refused, as it would be again
            return Failed(f"The answer is not a valid {output.__name__}. {last.notice}", id)
        if len(runs) <= RETRIES:
            return _correction(run, last, invalid.problems)
        problems = "; ".join(listed(invalid.problems))
        return Failed(f"No valid {output.__name__} came in {len(runs)} tries: {problems}", id)


def _needs_approval(reply: Message) -> NeedsApproval:
    waiting = (each for each in reply.tool_call_list if each.state == models.ToolCall.State.WAITING)
    calls = tuple(ToolCall(each.call_id, each.name, each.arguments) for each in waiting)
    tools = ", ".join(dict.fromkeys(call.name for call in calls))
    message = f"The run waits for someone to allow {tools}."
    return NeedsApproval(message, str(reply.conversation_id), calls)


def _answer(replies: Sequence[Message], output: BaseModel | None) -> Answer:
    last, calls = replies[-1], [call for reply in replies for call in reply.own_calls]
    labels = [each for reply in replies for call in reply.tool_call_list for each in call.labels]
    cost, warnings = Cost.of(calls), [call.warning for call in calls if call.warning]
    if output is None and start.KEEP.like(last).output_schema:
        warnings.append(NOT_VALIDATED)
    return Answer(
        last.content,
        str(last.conversation_id),
        last.notice,
        tuple(warnings),
        Attachment.objects.originals(last.conversation_id, labels) if labels else (),
        output=output,
        usage=total_usage(calls) or events.Usage(),
        cost=cost.dollars if cost.is_whole else None,
    )


def _correction(run: Run, reply: Message, problems: Sequence[str]) -> Correction:
    switches = start.Switches(run.model, run.thinking, run.effort, run.temperature)
    tool = reply.own_calls[-1].options.get("output_tool", "")
    return Correction(correction(problems, tool), replace(switches.like(reply), leaf=reply.pk))
