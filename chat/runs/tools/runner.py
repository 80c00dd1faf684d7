"""The toolbox of a live run: the real tools, with each start and each result written down."""

import asyncio
import time
from collections.abc import Collection, Sequence
from typing import Any

from chat.agent.events import ToolResult
from chat.agent.files import File
from chat.agent.messages import ToolUse
from chat.calls.call import milliseconds_since
from chat.models import Attachment, Message, ToolCall
from chat.models.message import branch_labels
from chat.runs import telemetry, writes
from chat.runs.recorder import Recorder
from chat.tools.context import ToolContext
from chat.tools.toolbox import Tools


class ToolRunner:
    def __init__(
        self,
        recorder: Recorder,
        tools: Tools,
        path: Sequence[Message],
        allowed_ids: Collection[str] = (),
    ) -> None:
        self.tools = tools
        # What is only in memory so far. If a write fails, the run's ending stores it.
        self.unsaved_results: list[tuple[ToolCall, ToolResult, int]] = []
        self.results: list[ToolResult] = []  # in the order in which their tools ended
        self._recorder = recorder
        self._conversation = recorder.run.conversation
        self._before_run = [message for message in path if message.run_id != recorder.run.pk]
        self._allowed_ids = allowed_ids
        self._files: dict[int, tuple[File, ...]] = {}  # of one step, by its number
        self._loading = asyncio.Lock()

    def needs_approval(self, call: ToolUse) -> bool:
        tool = self.tools.get(call.name)
        if tool is None or not self.tools.needs_approval(call) or call.id in self._allowed_ids:
            return False
        return bool(tool.approver) or not self._conversation.always_allows(tool.schema)

    async def run(self, call: ToolUse) -> ToolResult:
        recorder, tool = self._recorder, self.tools.get(call.name)
        run, database = recorder.run, recorder.worker.database
        row = next(each for each in recorder.reply.tool_call_list if each.call_id == call.id)
        row, user = await database.write(
            writes.start_tool, run, row, tool.permission if tool else ""
        )
        recorder.show_tool_call(row)
        name = call.name if tool else "unknown"  # a name that the model made up is its text
        started = time.monotonic()
        with telemetry.within(telemetry.begin_tool(run, name, call.id), ends=True) as span:
            result = await self._call(call, user)
            timed = result, milliseconds_since(started)
            telemetry.end_tool(span, run, name, *timed)
        self.results.append(result)
        self.unsaved_results.append(unsaved := (row, *timed))
        recorder.show_tool_call(await database.write_first(writes.end_tool, run, *unsaved))
        self.unsaved_results.remove(unsaved)
        return result

    async def _call(self, call: ToolUse, user: Any) -> ToolResult:
        if user is None:
            refusal = f"The user is not permitted to use {call.name}, so it was not run."
            return self.tools.refuse(call, refusal)
        context = ToolContext(user, str(self._conversation.pk), load_files=self._files_of_step)
        return await self.tools.run(call, context)

    async def _files_of_step(self) -> tuple[File, ...]:
        """Its calls share one copy, however many they are."""
        step = len(self._recorder.progress.stored.replies)
        async with self._loading:
            if step not in self._files:
                self._files = {step: await self._recorder.worker.database.read(self._load_files)}
            return self._files[step]

    def _load_files(self) -> tuple[File, ...]:
        """Without those of this step's other calls, whose order is a matter of chance."""
        labels = branch_labels([*self._before_run, *self._recorder.progress.stored.replies[:-1]])
        return Attachment.objects.originals(self._conversation.pk, labels)
