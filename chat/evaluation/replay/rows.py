"""What a replay takes from the rows: tool results, and a reply that has no recording."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from chat.agent.events import (
    Done,
    Event,
    Failure,
    ReasoningDelta,
    StopReason,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
)
from chat.evaluation.replay.script import Step
from chat.models import Message, ToolCall

ANSWERED = (ToolCall.State.DONE, ToolCall.State.ERROR, ToolCall.State.DENIED)


def events_from_row(step: Step) -> Iterator[Event]:
    message, calls = step.message, step.message.tool_calls.all()
    if message.reasoning_content:
        yield ReasoningDelta(message.reasoning_content)
    if message.content:
        yield TextDelta(message.content)
    for call in calls:
        yield ToolUseStart(call.call_id, call.name)
        if call.arguments:
            yield ToolUseArgsDelta(call.call_id, call.arguments)
    if message.state == Message.State.COMPLETE:
        yield Done(StopReason.TOOL_USE if calls else StopReason.END_TURN, message.usage)
    elif message.state == Message.State.INCOMPLETE:
        reason = StopReason((step.last and step.last.call.stop_reason) or StopReason.OTHER)
        yield Done(reason, message.usage, message.notice)
    elif message.state == Message.State.FAILED:
        yield Failure(message.notice, message.usage)


def results_as_they_came(calls: Sequence[ToolCall]) -> list[tuple[float, ToolResult]]:
    """What the tools returned, and how many seconds after the first of them started.

    The notes that stand in for a missing result are left out.
    """
    ran = [call for call in calls if call.state in ANSWERED]
    if not ran:
        return []
    start = min(map(_started_at, ran))
    return [
        (
            (_finished_at(call) - start).total_seconds(),
            ToolResult(call.call_id, call.result, is_error=call.state != ToolCall.State.DONE),
        )
        for call in sorted(ran, key=_finished_at)
    ]


def waiting_ids(calls: Sequence[ToolCall]) -> set[str]:
    """The calls that the run is waiting on now. An allowed one waits for the rest of its batch."""
    if all(call.state != ToolCall.State.WAITING for call in calls):
        return set()
    return {call.call_id for call in calls if not call.has_result}


def _started_at(call: ToolCall) -> datetime:
    return call.started_at or call.decided_at or call.message.created_at


def _finished_at(call: ToolCall) -> datetime:
    return _started_at(call) + timedelta(milliseconds=call.duration_ms or 0)
