"""The tools of an evaluation or a rerun: a few run for real, and a stand-in answers the rest.

Each result says in its `source` what really happened.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any

from chat.agent.events import ToolResult
from chat.agent.files import ReadFile
from chat.agent.messages import ToolSchema, ToolUse
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import DOCUMENT_TOOLS
from chat.agent.threads import InThread
from chat.agent.tokens import READ_RESULT
from chat.models import ToolCall
from chat.runs.tools.reuse import (
    BAD_CALL,
    REAL_SOURCES,
    WITHHELD,
    EarlierResults,
    Signature,
    signature,
)
from chat.runs.tools.searchable import NOTHING_TO_SEARCH
from chat.tools.context import ToolContext
from chat.tools.results import storable_result
from chat.tools.tool import BUILT_IN, BadCall
from chat.tools.toolbox import Tools

Source = ToolCall.Source

# They change nothing outside the conversation. A user's tool of the same name might.
HARMLESS = frozenset({*DOCUMENT_TOOLS, READ_RESULT, RUN_PYTHON})
COMPARED_CHARACTERS = 300  # of the arguments, to find the nearest recorded call

NOT_RECORDED = "This call was not run: this is a test without live tools, and it has no result."
NOT_APPROVED = "This call was not run: it needs approval, and a test asks for none."


@dataclass(frozen=True, slots=True)
class CallerTool:
    """A tool of a program that called `/v1/`. We know its schema, and cannot run it."""

    schema: ToolSchema
    is_async = True
    approval = False
    approver = ""
    permission = ""
    timeout = None
    source = "/v1/"

    @property
    def name(self) -> str:
        return self.schema.name

    async def invoke(
        self, arguments: dict[str, Any], context: ToolContext | None, in_thread: InThread
    ) -> object:
        raise BadCall(NOT_RECORDED)


@dataclass(frozen=True, slots=True)
class StandIns:
    """What answers the calls of one turn. `wrap` is for `Switches.wrap_tools`."""

    turn: Sequence[ToolUse] = ()  # as `recorded` gives them
    others: Sequence[ToolUse] = ()  # of the other turns, the nearest first
    results: Mapping[str, str] = field(default_factory=dict)  # by the tool's name
    live: bool = False
    repeats: bool = True  # whether `live` also runs a call that was recorded

    def wrap(self, tools: Tools) -> Tools:
        return StandInTools(tools, self)


def recorded(
    calls: Iterable[ToolCall],
    load_files: Callable[[ToolCall], tuple[ReadFile, ...]] = ToolCall.load_files,
) -> list[ToolUse]:
    """Those whose result is the tool's own for their arguments, with the files that came too."""
    return [
        ToolUse(call.call_id, call.name, call.arguments, call.result_with(load_files(call)))
        for call in calls
        if is_recorded(call)
    ]


def is_recorded(call: ToolCall) -> bool:
    if call.source not in REAL_SOURCES:
        return False
    if call.state == ToolCall.State.ERROR:
        return not call.result.startswith(WITHHELD)
    return call.state == ToolCall.State.DONE


class StandInTools(Tools):
    """Offers the model today's tools, whichever of them would run."""

    def __init__(self, tools: Tools, stand_ins: StandIns) -> None:
        super().__init__(tools, tools.conditions)
        self._stand_ins = stand_ins
        self._own = EarlierResults(stand_ins.turn).results
        self._recorded = EarlierResults(stand_ins.turn, stand_ins.others)

    def needs_approval(self, call: ToolUse) -> bool:
        return False  # nobody is there to ask, so `run` leaves such a tool alone

    def refuse(self, call: ToolUse, why: str) -> ToolResult:
        return replace(super().refuse(call, why), source=Source.NOT_RUN)

    async def run(self, call: ToolUse, context: ToolContext | None = None) -> ToolResult:
        if (given := self._stand_ins.results.get(call.name)) is not None:
            return ToolResult(call.id, storable_result(given), source=Source.GIVEN)
        if not self._runs_for_real(call):
            return self._stand_in(call) or self.refuse(call, self._why_not(call))
        result = await super().run(call, context)
        if result.content == NOTHING_TO_SEARCH and (earlier := self._stand_in(call)):
            return earlier
        return replace(result, source=result.source or Source.LIVE)

    def _runs_for_real(self, call: ToolUse) -> bool:
        if (tool := self.get(call.name)) is None or tool.approval:
            return False
        if tool.source == BUILT_IN and tool.name in HARMLESS:
            return True
        is_wanted = self._stand_ins.repeats or call not in self._recorded
        return self._stand_ins.live and is_wanted

    def _stand_in(self, call: ToolUse) -> ToolResult | None:
        if call in self._recorded:
            return self._recorded.take(call)
        if not self._fault_of(call) and (nearest := self._nearest(signature(call))):
            return self._recorded.take(call, like=nearest)
        return None

    def _nearest(self, key: Signature) -> Signature | None:
        """Of this turn's calls that reached the same tool, the one with the closest arguments."""

        def closeness(other: Signature) -> tuple[float, int]:
            a, b = (arguments[:COMPARED_CHARACTERS] for _name, arguments in (key, other))
            return SequenceMatcher(None, a, b, autojunk=False).ratio(), -self._recorded.uses[other]

        candidates = (
            other
            for other, (first, *_rest) in self._own.items()
            if other[0] == key[0] and not (first.is_error and first.content.startswith(BAD_CALL))
        )
        return max(candidates, key=closeness, default=None)

    def _fault_of(self, call: ToolUse) -> str:
        """What the model would be told in any run, without a line of the tool's own code."""
        try:
            self.read(call)
        except BadCall as error:
            return str(error)
        return ""

    def _why_not(self, call: ToolUse) -> str:
        return self._fault_of(call) or (NOT_APPROVED if self._stand_ins.live else NOT_RECORDED)
