"""The toolbox of a live run: the real tools, with each start and each result written down."""

import time
from collections.abc import Collection
from typing import Any

from chat.agent.events import ToolResult
from chat.agent.messages import ToolUse
from chat.runs import telemetry, writes
from chat.runtime.database import in_database_first
from chat.runs.recorder import Recorder, milliseconds_since
from chat.tools.context import ToolContext


class ToolRunner:
    def __init__(self, recorder: Recorder, allowed_ids: Collection[str] = ()) -> None:
        # What is only in memory so far. If a write fails, the run's ending stores it.
        self.unsaved_results: list[tuple[ToolResult, int]] = []
        self.results: list[ToolResult] = []  # in the order in which their tools ended
        self._recorder = recorder
        self._conversation = recorder.row.conversation
        self._allowed_ids = allowed_ids

    def needs_approval(self, call: ToolUse) -> bool:
        tools = self._recorder.tools
        tool = tools.get(call.name)
        if tool is None or not tools.needs_approval(call) or call.id in self._allowed_ids:
            return False
        return not self._conversation.always_allows(tool.schema)

    async def run(self, call: ToolUse) -> ToolResult:
        recorder, tool = self._recorder, self._recorder.tools.get(call.name)
        permission = tool.permission if tool else ""
        user = await recorder.write(writes.start_tool, recorder.reply, call.id, permission)
        name = call.name if tool else "unknown"  # a name that the model made up is its text
        started = time.monotonic()
        with telemetry.within(telemetry.begin_tool(recorder.row, name, call.id), ends=True) as span:
            result = await self._call(call, user)
            timed = result, milliseconds_since(started)
            telemetry.end_tool(span, recorder.row, name, *timed)
        self.results.append(result)
        self.unsaved_results.append(timed)
        await in_database_first(writes.end_tool, recorder.row, recorder.reply, *timed)
        recorder.progress.rows_changed()
        self.unsaved_results.remove(timed)
        return result

    async def _call(self, call: ToolUse, user: Any) -> ToolResult:
        if user is None:
            refusal = f"The user is not permitted to use {call.name}, so it was not run."
            return ToolResult(call.id, refusal, is_error=True)
        return await self._recorder.tools.run(call, ToolContext(user, str(self._conversation.pk)))
