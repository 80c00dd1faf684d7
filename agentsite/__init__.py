"""agentsite: the Django project that hosts the `chat` app, and its public Python names.

Only the names in `__all__`, here and in `agentsite.api` and `agentsite.testing`, are promised.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chat.agent.files import File
    from chat.tools.context import ToolContext
    from chat.tools.tool import tool

__all__ = ["File", "ToolContext", "tool"]


def __getattr__(name: str) -> Any:
    # On demand, as every command imports this package and few of them need pydantic.
    if name == "tool":
        from chat.tools.tool import tool

        return tool
    if name == "ToolContext":
        from chat.tools.context import ToolContext

        return ToolContext
    if name == "File":
        from chat.agent.files import File

        return File
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
