"""Tests a recorded conversation against today's tools and system prompt."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from typing import NoReturn

from django.utils.functional import SimpleLazyObject

from chat.agent.difference import first_difference
from chat.agent.files import File
from chat.agent.messages import ToolSchema, ToolUse
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import DOCUMENT_TOOLS
from chat.evaluation.files import comparable
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.verify import request_difference, verify
from chat.files.names import name_without_path
from chat.models import Message, ToolCall
from chat.models.message import branch_labels
from chat.tools.context import ToolContext
from chat.tools.tool import Tool, ToolError
from chat.tools.toolbox import Tools

# The built-in tools that depend on the network, the clock or the database.
KEPT = frozenset({"current_time", "fetch_url", "get_weather", "read_result", "web_search"})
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
            differences = (_changed_result(snapshot, message, call, tools) for call in calls)
            found += filter(None, await asyncio.gather(*differences))
    return found


def is_remote(name: str) -> bool:
    """Whether a tool of this name may need a server, which a test does not have to configure."""
    is_mcp = "__" in name  # as in `server__tool`
    return is_mcp or name in (*KEPT, *DOCUMENT_TOOLS, RUN_PYTHON)


def _runs(call: ToolUse, tools: Tools) -> bool:
    if not isinstance(tool := tools.get(call.name), Tool):
        return not is_remote(call.name)
    # A test has nobody to approve a call. Tests rely on a tool with a context not being run,
    # so one is run only if there are files to compare, which version 0.1 never recorded.
    has_files = bool(call.result and call.result.files)
    is_kept = tool.name in KEPT or tool.approval
    return not is_kept and (has_files or not tool.parameters.context_names)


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


async def _changed_result(snapshot: Snapshot, reply: Message, call: ToolUse, tools: Tools) -> str:
    """A test has no user to tell a tool of, so for one that asks, the recorded result stands."""
    needs_user = False

    def user() -> NoReturn:
        nonlocal needs_user
        needs_user = True
        raise ToolError("A test has no user.")

    async def files() -> tuple[File, ...]:
        held = snapshot.files(branch_labels(snapshot.tree.path(reply.parent_id)))
        return tuple(File(name_without_path(each.label.name), each.data) for each in held)

    context = ToolContext(SimpleLazyObject(user), str(snapshot.conversation.pk), load_files=files)
    now = await tools.run(call, context)
    if needs_user:
        return ""
    recorded = snapshot.step(reply).results[call.id]
    difference = first_difference(comparable(recorded), comparable(now), "now")
    return difference and f"The call {call.name} {call.arguments} differs {difference}"
