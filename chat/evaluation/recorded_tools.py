"""The tools of a rerun: a call that the original made gets the result that it got then."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from chat.agent.events import ToolResult
from chat.agent.messages import ToolUse, canonical
from chat.models import ToolCall
from chat.tools.toolbox import Tools

NOT_RECORDED = (
    "This call was not run: the conversation is a rerun without live tools, and the original "
    "has no result for this tool with these arguments."
)
NOT_APPROVED = "This call was not run: it needs approval, and a rerun asks for none."

Signature = tuple[str, str]
Recorded = Mapping[Signature, list[ToolCall]]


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

    def __init__(self, tools: Tools, *, recorded: Recorded, live: bool) -> None:
        super().__init__(tools, tools.conditions)
        self._recorded = recorded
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
            return ToolResult(call.id, match.result, match.state != ToolCall.State.DONE)
        if self._live and super().needs_approval(call):
            return ToolResult(call.id, NOT_APPROVED, is_error=True)
        if self._live:
            return await super().run(call, *args)
        return ToolResult(call.id, NOT_RECORDED, is_error=True)
