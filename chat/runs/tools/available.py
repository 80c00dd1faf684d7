"""Every tool that the settings give. This works where Django is not set up."""

from functools import lru_cache
from pathlib import Path

from django.apps import apps
from django.db import connections

from chat import conf
from chat.conf import limits
from chat.runs.tools.builtin import builtin_tools
from chat.runs.mcp_tools import mcp_tools
from chat.runs.tools.read_result import read_result
from chat.tools.loading import LoadError, load_tools
from chat.runtime.threads import tool_threads
from chat.tools.tool import AnyTool
from chat.tools.toolbox import Tools

# `chat.tools` knows no Django, so it is handed these.
Tools.default_timeout = conf.tool_timeout
Tools.max_depth = limits.json_depth
tool_threads.clean_up = connections.close_all  # no request ends there to close a connection


def available_tools() -> Tools:
    tools = python_tools()
    return Tools([*tools, *mcp_tools(taken=[tool.name for tool in tools])])


def python_tools() -> list[AnyTool]:
    """The built-in tools and the user's own. A fault in those raises `conf.OptionError`."""
    packages = tuple(app.name for app in apps.app_configs.values() if app.name != "chat")
    own = _own_tools(conf.option("AGENT_TOOLS"), conf.home(), packages)
    return [*builtin_tools(), read_result, *own]


@lru_cache(maxsize=1)
def _own_tools(names: str, home: Path, packages: tuple[str, ...]) -> list[AnyTool]:
    try:
        return load_tools(names, home, [*builtin_tools(), read_result], packages)
    except LoadError as error:
        raise conf.OptionError(f"{'AGENT_TOOLS' if names else 'tools.py'}: {error}") from error
