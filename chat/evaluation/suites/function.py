"""Loads and calls the Python function with which a suite's author checks an answer."""

import asyncio
import inspect
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from chat.agent.notices import Notice, joined
from chat.agent.outcome import Answer, ToolCall
from chat.runtime import runtime
from chat.tools.loading import LoadError, explain, import_source, locate

Function = Callable[..., Any]
TIMEOUT_SECONDS = 60


class FunctionError(Exception):
    """The function said neither yes nor no."""


def load_function(name: str, folder: Path) -> Function:
    """From `file.py:function`, whose path starts at `folder`, or from `module:function`."""
    source, _, attribute = name.rpartition(":")
    if not (source and attribute.isidentifier()):
        raise LoadError(f'{name!r} should be "file.py:function" or "module:function".')
    function: object = getattr(import_source(locate(source, folder)), attribute, None)
    if not callable(function):
        raise LoadError(f"{source} has no function {attribute}.")
    if not (_takes(function, 1) or _takes(function, 2)):
        raise LoadError(f"{name} should take (answer) or (answer, calls).")
    return function


async def objection(function: Function, answer: Answer, calls: Sequence[ToolCall]) -> str:
    """Why the function fails the answer. Empty if it passes."""
    name = getattr(function, "__name__", type(function).__name__)
    arguments = (answer, list(calls)) if _takes(function, 2) else (answer,)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            said = await _call(function, arguments, name)
    except TimeoutError:
        raise FunctionError(Notice("check_timed_out", name=name, seconds=TIMEOUT_SECONDS)) from None
    if said is None or said is True:
        return ""
    if said is False or isinstance(said, str):
        return joined(Notice("check_failed", name=name), said or "")
    raise FunctionError(Notice("check_returned", name=name, kind=type(said).__name__))


async def _call(function: Function, arguments: Sequence[object], name: str) -> object:
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        said = await runtime.worker().run_sync_tool(partial(function, *arguments))
        return await said if inspect.isawaitable(said) else said
    except AssertionError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return str(error) or f"{Path(frame.filename).name}:{frame.lineno}: {frame.line}"
    except (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # sys.exit() and pytest.fail() must not end the evaluation
        raise FunctionError(Notice("check_raised", name=name, cause=explain(error, name))) from None


def _takes(function: Function, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True
