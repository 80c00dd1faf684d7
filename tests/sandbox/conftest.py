import json
import os
from dataclasses import replace

import pytest

from chat import conf
from chat.agent.files import File
from chat.agent.messages import ToolUse
from chat.runs.tools.sandbox import found_sandbox
from chat.runtime import runtime
from chat.tools.context import ToolContext
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.tool import python_tool
from chat.tools.toolbox import Tools


@pytest.fixture
def sandbox(monkeypatch):
    """The real one, switched on for this process and those that it starts."""
    monkeypatch.setenv("AGENT_SANDBOX", "auto")
    if isinstance(found := found_sandbox(conf.home()), str):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(found)
    if not (conf.home() / "sandbox").exists():
        found.run("", {}, Limits())  # lists the fonts, which no test should have to wait for
    return found


@pytest.fixture
def python(sandbox):
    """Calls `run_python` as a model does. Keywords change its limits."""

    async def call(code, files=(), **limits):
        tools = Tools([python_tool(sandbox, replace(Limits(), **limits), runtime.in_sandbox_turn)])
        context = ToolContext(None, "", [File(*each) for each in files])
        return await tools.run(ToolUse("1", "run_python", json.dumps({"code": code})), context)

    return call


def files_of(result):
    return {file.label.name: file.data for file in result.files}
