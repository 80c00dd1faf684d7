"""Tests a recorded conversation against today's tools and system prompt."""

from collections.abc import Collection, Iterator, Sequence

from chat.agent.events import ToolResult
from chat.agent.loop import run_tools
from chat.agent.messages import ToolSchema, ToolUse
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import DOCUMENT_TOOLS
from chat.evaluation.difference import first_difference
from chat.evaluation.files import comparable
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.verify import request_difference, verify
from chat.models import ToolCall
from chat.tools.tool import Tool
from chat.tools.toolbox import Tools

# The built-in tools that depend on the network, the clock, the database or the sandbox.
KEPT = frozenset(
    {"current_time", "fetch_url", "get_weather", "read_result", "web_search", RUN_PYTHON}
)
RAN = (ToolCall.State.DONE, ToolCall.State.ERROR)


async def changes(
    snapshot: Snapshot, tools: Tools, system: str | None, keep: Collection[str]
) -> list[str]:
    """The first request that differs, since the later ones repeat it, and each changed result.

    If the recording itself does not verify, these are its problems instead. Without
    `system`, each request keeps the prompt that it had.
    """
    if problems := verify(snapshot).problems():
        return problems
    found = _changed_request(snapshot, tools, system)
    for message in snapshot.messages:
        ran = (call.value() for call in message.tool_call_list if call.state in RAN)
        calls = [call for call in ran if call.name not in keep and _runs(call, tools)]
        # An imported reply's calls were those of another product's tools.
        if calls and message.own_calls:
            # One that was not on offer, such as one off the agent's list, did not run then either.
            offered = {tool.name for tool in snapshot.recordings.inputs(message.own_calls[-1])[1]}
            calls = [call for call in calls if call.name in offered]
            results = {result.id: result async for result in run_tools(calls, tools)}
            recorded = snapshot.step(message).results
            differences = (_changed_result(c, recorded[c.id], results[c.id]) for c in calls)
            found += filter(None, differences)
    return found


def is_remote(name: str) -> bool:
    """Whether a tool of this name may need a server, which a test does not have to configure."""
    return name in (*KEPT, *DOCUMENT_TOOLS) or "__" in name  # as in an MCP tool's `server__tool`


def _runs(call: ToolUse, tools: Tools) -> bool:
    if not isinstance(tool := tools.get(call.name), Tool):
        return not is_remote(call.name)
    # A test has nobody to approve a call, and no user or conversation to tell a tool of.
    return not (tool.name in KEPT or tool.approval or tool.parameters.context_names)


def _changed_request(snapshot: Snapshot, tools: Tools, system: str | None) -> list[str]:
    calls = (call for message in snapshot.messages for call in message.own_calls)
    for number, call in enumerate(calls, 1):
        recorded, offered = snapshot.recordings.inputs(call)
        inputs = recorded if system is None else system, list(_schemas_today(offered, tools))
        if difference := request_difference(snapshot, call, inputs):
            return [f"Request {number} differs {difference}"]
    return []


def _schemas_today(offered: Sequence[ToolSchema], tools: Tools) -> Iterator[ToolSchema]:
    """Only of the tools that were offered: the user, the conversation and the model chose those."""
    for schema in offered:
        if tool := tools.get(schema.name):
            yield tool.schema
        elif is_remote(schema.name):
            yield schema


def _changed_result(call: ToolUse, recorded: ToolResult, now: ToolResult) -> str:
    difference = first_difference(comparable(recorded), comparable(now), "now")
    return difference and f"The call {call.name} {call.arguments} differs {difference}"
