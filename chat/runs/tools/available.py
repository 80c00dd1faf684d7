"""Every tool that the settings give. This works where Django is not set up."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.checks import Error

from chat import conf
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import DOCUMENT_TOOLS
from chat.agent.threads import InThread
from chat.conf import limits
from chat.conf.checks import errors_of
from chat.runs.tools.accounts import mcp_tools
from chat.runs.tools.builtin import builtin_tools
from chat.runs.tools.read_result import read_result
from chat.runs.tools.sandbox import sandbox_tools
from chat.runtime import runtime
from chat.runtime.mcp import read_entries
from chat.tools.loading import LoadError, load_tools
from chat.tools.mcp.names import may_be_of
from chat.tools.tool import AnyTool
from chat.tools.toolbox import Conditions, Tools

WAIT_SECONDS = 20  # for an MCP server to start


def available_tools(user_id: Any = None) -> Tools:
    """With a user, also the tools of their own accounts, which may take a query."""
    tools = python_tools()
    if all(tool.name != RUN_PYTHON for tool in tools):  # the user's own wins
        tools += sandbox_tools()
    return Tools([*tools, *mcp_tools(user_id, taken=[tool.name for tool in tools])], conditions())


def unknown_tools(names: Iterable[str]) -> set[str]:
    """Those that no tool has. It waits for MCP servers only if a name may be theirs."""
    unknown = set(names) - {*DOCUMENT_TOOLS, *(tool.name for tool in python_tools())}
    if unknown and (servers := runtime.mcp.configured()):
        servers.check(WAIT_SECONDS).result()
        # What these have is known only for each user.
        personal = [each.name for each in servers.states() if each.state == "personal"]
        unknown = {name for name in unknown if not any(may_be_of(each, name) for each in personal)}
    return unknown and unknown - {tool.name for tool in available_tools()}


def conditions(in_thread: InThread | None = None) -> Conditions:
    in_thread = in_thread or runtime.tool_threads.run
    return Conditions(in_thread, conf.tool_timeout(), limits.json_depth(), runtime.parse)


def check_tools() -> list[Error]:
    return errors_of(python_tools, read_entries)


def python_tools() -> list[AnyTool]:
    """The built-in tools that need no sandbox, and the user's own. Raises `conf.OptionError`."""
    packages = tuple(app.name for app in apps.app_configs.values() if app.name != "chat")
    own = _own_tools(conf.option("AGENT_TOOLS"), conf.home(), packages)
    return [*builtin_tools(), read_result, *own]


@lru_cache(maxsize=1)
def _own_tools(names: str, home: Path, packages: tuple[str, ...]) -> list[AnyTool]:
    try:
        return load_tools(names, home, [*builtin_tools(), read_result], packages)
    except LoadError as error:
        raise conf.OptionError(f"{'AGENT_TOOLS' if names else 'tools.py'}: {error}") from error
