"""The page of a run, which draws to scale its model calls, its tool calls and the waits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from chat.models import Message, ModelCall, Run, ToolCall
from chat.models.model_call import Cost, total_usage

SHORTEST_IDLE_MS = 500  # a shorter gap is only the time that it takes to store things
MAX_TICKS = 6


class RunPage:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.calls = list(run.model_calls.all())
        self.tools = list(ToolCall.objects.filter(message__run=run).defer("arguments", "result"))
        self.timeline = Timeline(run, self.calls, self.tools)
        self.cost = Cost.of(self.calls)
        self.usage = total_usage(self.calls)

    @cached_property
    def messages(self) -> list[Message]:
        replies = self.run.replies.exclude(pk=self.run.question_id)
        return [self.run.question, *replies.prefetch_related("tool_calls")]


@dataclass(frozen=True, slots=True)
class Span:
    kind: str  # "model", "tool", "retry" or "idle"
    start: int  # milliseconds into the run
    length: int
    subject: ModelCall | ToolCall | None = None
    silence: int = 0  # how much of it came before the first token


@dataclass(frozen=True, slots=True)
class Bar:
    """A span with its SVG lengths."""

    span: Span
    x: str
    width: str
    output_x: str
    output_width: str


class Timeline:
    def __init__(self, run: Run, calls: Sequence[ModelCall], tools: Sequence[ToolCall]) -> None:
        self._origin = run.created_at
        self._end = self._offset(_end_of(run, [*calls, *tools]))
        spans = [span for call in calls for span in self._of_call(call)]
        spans += (self._of_tool(tool, tool.started_at) for tool in tools if tool.started_at)
        self.length = max([1, self._end, *(span.start + span.length for span in spans)])
        self.bars = [self._bar(span) for span in _with_gaps(spans, self._end)]

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """Each one's place and label."""
        steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
        step = next(step for step in steps if step * MAX_TICKS >= self.length)
        unit, size = ("s", 1000) if self.length >= 1000 else ("ms", 1)
        moments = range(0, self.length - self.length // 12, step)  # the last label needs room
        return [(self._share(moment), f"{moment / size:g} {unit}") for moment in moments]

    def _of_call(self, call: ModelCall) -> Iterator[Span]:
        start = self._offset(call.started_at)
        length = self._or_until_the_end(call.duration_ms, start)
        silence = length if call.first_token_ms is None else call.first_token_ms
        yield Span("model", start, length, call, silence)
        if call.retry_in_ms:
            left = max(self._end - start - length, 0)  # a Stop cuts the wait short
            yield Span("retry", start + length, min(call.retry_in_ms, left))

    def _of_tool(self, tool: ToolCall, started_at: datetime) -> Span:
        start = self._offset(started_at)
        return Span("tool", start, self._or_until_the_end(tool.duration_ms, start), tool)

    def _or_until_the_end(self, length: int | None, start: int) -> int:
        return max(self._end - start, 0) if length is None else length

    def _offset(self, moment: datetime) -> int:
        return max((moment - self._origin) // timedelta(milliseconds=1), 0)

    def _bar(self, span: Span) -> Bar:
        output = span.start + span.silence, span.length - span.silence
        return Bar(span, *map(self._share, (span.start, span.length, *output)))

    def _share(self, milliseconds: int) -> str:
        return f"{milliseconds / self.length:.2%}"


def _end_of(run: Run, steps: Sequence[ModelCall | ToolCall]) -> datetime:
    """A run whose process died is drawn to its last step, however much later that was noticed."""
    now = timezone.now()
    has_lapsed = run.lease_expires_at and run.lease_expires_at < now
    if has_lapsed or run.state == Run.State.INTERRUPTED:
        return max([run.created_at, *(step.started_at for step in steps if step.started_at)])
    return run.ended_at or now


def _with_gaps(spans: Sequence[Span], end: int) -> Iterator[Span]:
    reached = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start - reached >= SHORTEST_IDLE_MS:
            yield Span("idle", reached, span.start - reached)
        yield span
        reached = max(reached, span.start + span.length)
    if end - reached >= SHORTEST_IDLE_MS:
        yield Span("idle", reached, end - reached)
