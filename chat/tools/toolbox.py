"""Runs a model's tool calls. Whatever goes wrong becomes a result that the model can act on."""

import asyncio
import json
import logging
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from chat.agent.argument_names import with_real_names
from chat.agent.events import ToolResult
from chat.agent.files import File
from chat.agent.messages import ToolSchema, ToolUse
from chat.agent.nesting import SAFE_DEPTH, is_deeper
from chat.agent.threads import InThread
from chat.tools.context import ToolContext
from chat.tools.results import (
    MAX_RESULT_BYTES,
    Output,
    TooLargeError,
    output_of,
    storable_error,
    storable_result,
)
from chat.tools.tool import AnyTool, BadCall, ToolError

logger = logging.getLogger(__name__)

MAX_LOGGED_CHARACTERS = 10_000


@dataclass(frozen=True, slots=True)
class Conditions:
    """Where sync tools run, and the limits on a call."""

    in_thread: InThread = asyncio.to_thread
    seconds: float | None = None  # for a tool that has no limit of its own
    max_depth: int = SAFE_DEPTH  # of arguments
    in_reader_thread: InThread = asyncio.to_thread  # for the pictures that tools return


UNLIMITED = Conditions()


class Tools:
    def __init__(self, tools: Iterable[AnyTool], conditions: Conditions = UNLIMITED) -> None:
        self.conditions = conditions
        self._tools: dict[str, AnyTool] = {}
        # A stable order keeps the start of each request the same, for the prompt cache.
        for tool in sorted(tools, key=lambda tool: tool.name):
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"Two tools are named {tool.name}. Rename one of them.")

    @property
    def schemas(self) -> tuple[ToolSchema, ...]:
        return tuple(tool.schema for tool in self._tools.values())

    def __iter__(self) -> Iterator[AnyTool]:
        return iter(self._tools.values())

    def get(self, name: str) -> AnyTool | None:
        return self._tools.get(name)

    def needs_approval(self, call: ToolUse) -> bool:
        return bool((tool := self.get(call.name)) and tool.approval)

    def read(self, call: ToolUse) -> tuple[AnyTool, dict[str, Any]]:
        """Its tool and its arguments, or `BadCall`."""
        tool = self._find(call.name)
        return tool, _read_arguments(tool, call.arguments, self.conditions.max_depth)

    def refuse(self, call: ToolUse, why: str) -> ToolResult:
        """The result of a call that was not run."""
        return ToolResult(call.id, storable_error(why), is_error=True)

    async def run(self, call: ToolUse, context: ToolContext | None = None) -> ToolResult:
        """Run one call. Only cancellation is raised."""
        try:
            tool, arguments = self.read(call)
            value = await _invoke(tool, arguments, context, self.conditions)
            return await self._result(call, output_of(value))
        except BadCall as error:
            return self.refuse(call, str(error))
        except TooLargeError as size:
            message = (
                f"{call.name} ran, but its result of {size} bytes is over the limit of "
                f"{MAX_RESULT_BYTES:,} and was not kept. Ask it for less."
            )
        except ToolError as error:
            if any(isinstance(each, File) for each in error.args):
                return await self._failed_with_files(call, error)
            message = _words(error) or f"{call.name} failed."
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # A tool can also leak the CancelledError of a task of its own. That is no Stop.
            if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                raise
            message = _report(call.name, error)
        return ToolResult(call.id, storable_error(message), is_error=True)

    async def _failed_with_files(self, call: ToolUse, error: ToolError) -> ToolResult:
        files = [each for each in error.args if isinstance(each, File)]
        text = "\n".join(each for each in error.args if isinstance(each, str))
        return await self._result(call, replace(output_of(files), text=text), is_error=True)

    async def _result(self, call: ToolUse, output: Output, is_error: bool = False) -> ToolResult:
        files, lines = await output.files.read(self.conditions.in_reader_thread)
        text = "\n".join(filter(None, [output.text, *lines]))
        storable = storable_error if is_error else storable_result
        return ToolResult(call.id, storable(text), is_error, files)

    def _find(self, name: str) -> AnyTool:
        if tool := self.get(name):
            return tool
        known = ", ".join(self._tools)
        advice = f"The tools are: {known}." if known else "Answer without tools."
        raise BadCall(f"There is no tool named {name!r}. {advice}")


def _read_arguments(tool: AnyTool, text: str, depth: int) -> dict[str, Any]:
    advice = f"Call {tool.name} again with a JSON object that fits its parameters."
    if is_deeper(text, depth):
        why = f"The arguments are nested more than {depth} deep (AGENT_MAX_JSON_DEPTH)."
        raise BadCall(f"{why} {advice}")
    try:
        arguments = json.loads(text.strip() or "{}")
    except ValueError as error:
        raise BadCall(f"The arguments are not valid JSON: {error}. {advice}") from error
    if not isinstance(arguments, dict):
        raise BadCall(f"The arguments are not a JSON object. {advice}")
    return with_real_names(arguments, tool.schema)


async def _invoke(
    tool: AnyTool, arguments: dict[str, Any], context: ToolContext | None, conditions: Conditions
) -> object:
    seconds = tool.timeout or conditions.seconds
    try:
        async with asyncio.timeout(seconds) as limit:
            return await tool.invoke(arguments, context, conditions.in_thread)
    except TimeoutError:
        if not limit.expired():
            raise  # the tool's own
    # Nothing can stop a thread.
    fate = "was cancelled, perhaps partway" if tool.is_async else "may still be running"
    raise ToolError(
        f"{tool.name} timed out after {seconds:g} s and {fate}: outcome unknown. "
        "Check what it did before you call it again."
    )


def _report(name: str, error: BaseException) -> str:
    """Log the failure, and return what the model is told of it."""
    message = f"{name} failed with {type(error).__name__}: {_words(error)}".removesuffix(": ")
    if len(message) > MAX_LOGGED_CHARACTERS:
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("The tool %s…\n%s", message[:MAX_LOGGED_CHARACTERS], frames)
    else:
        logger.warning("The tool %s failed", name, exc_info=error)
    return message


def _words(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # its `__str__` is the tool's code too
        return ""


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
