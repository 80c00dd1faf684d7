"""Tests a recorded conversation against today's tools and system prompt. It needs no database."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from chat.agent.events import ToolResult
from chat.agent.loop import run_tools
from chat.agent.messages import ToolSchema, ToolUse
from chat.evaluation.difference import first_difference
from chat.evaluation.rebuild import History, SentRequest, request_difference
from chat.tools.tool import Tool
from chat.tools.toolbox import Tools

# The built-in tools that depend on the network, the clock or the database.
KEPT = frozenset({"current_time", "fetch_url", "get_weather", "read_result", "web_search"})


@dataclass(frozen=True, slots=True)
class Turn:
    """The requests for one reply, and those of its tool calls that ran, with their results."""

    requests: Sequence[SentRequest]
    calls: Sequence[ToolUse]


@dataclass(frozen=True, slots=True)
class Case:
    """`problems` are those of the recording itself, whatever the tools and the prompt are now."""

    title: str
    history: History
    turns: Sequence[Turn]
    problems: Sequence[str]


async def changes(case: Case, tools: Tools, system: str, keep: Collection[str]) -> list[str]:
    """The first request that differs, since the later ones repeat it, and each changed result."""
    if case.problems:
        return list(case.problems)
    found = _changed_request(case, tools, system)
    for turn in case.turns:
        calls = [call for call in turn.calls if call.name not in keep and _runs(call, tools)]
        results = {result.id: result async for result in run_tools(calls, tools)}
        found += filter(None, (_changed_result(call, results[call.id]) for call in calls))
    return found


def is_remote(name: str) -> bool:
    """Whether a tool of this name may need a server, which a test does not have to configure."""
    return name in KEPT or "__" in name  # as in an MCP tool's `server__tool`


def _runs(call: ToolUse, tools: Tools) -> bool:
    if not isinstance(tool := tools.get(call.name), Tool):
        return not is_remote(call.name)
    # A test has nobody to approve a call, and no user or conversation to tell a tool of.
    return not (tool.name in KEPT or tool.approval or tool.parameters.context_names)


def _changed_request(case: Case, tools: Tools, system: str) -> list[str]:
    requests = (sent for turn in case.turns for sent in turn.requests)
    for number, sent in enumerate(requests, 1):
        today = replace(sent, system=system, tools=list(_schemas_today(sent, tools)))
        if difference := request_difference(today, case.history):
            return [f"Request {number} differs {difference}"]
    return []


def _schemas_today(sent: SentRequest, tools: Tools) -> Iterator[ToolSchema]:
    """Only of the tools that were offered: the user, the conversation and the model chose those."""
    for schema in sent.tools:
        if tool := tools.get(schema.name):
            yield tool.schema
        elif is_remote(schema.name):
            yield schema


def _changed_result(call: ToolUse, now: ToolResult) -> str:
    assert call.result is not None
    recorded, today = ({"result": r.content, "is_error": r.is_error} for r in (call.result, now))
    difference = first_difference(recorded, today, "now")
    return difference and f"The call {call.name} {call.arguments} differs {difference}"
