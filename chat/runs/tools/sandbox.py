"""`run_python` as the settings configure it, or why there is none."""

import os
from functools import lru_cache
from pathlib import Path

from django.conf import settings

import chat
from chat import conf
from chat.conf import limits
from chat.runtime import runtime
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.sandbox import Sandbox, Unavailable
from chat.tools.sandbox.tool import python_tool
from chat.tools.tool import AnyTool


def sandbox_tools() -> list[AnyTool]:
    """The first call tries the sandbox, which `serve` does before it listens."""
    if not conf.sandbox_is_wanted() or isinstance(sandbox := found_sandbox(conf.home()), str):
        return []
    own = Limits(conf.tool_timeout(), limits.sandbox_memory(), file_bytes=limits.attachment_bytes())
    return [_build(sandbox, own)]


def sandbox_problem() -> str:
    """What to install or allow. Empty if it works, or is switched off."""
    return (
        found
        if conf.sandbox_is_wanted() and isinstance(found := found_sandbox(conf.home()), str)
        else ""
    )


@lru_cache(maxsize=1)
def _build(sandbox: Sandbox, own: Limits) -> AnyTool:
    return python_tool(sandbox, own, runtime.in_sandbox_turn)


@lru_cache(maxsize=1)
def found_sandbox(home: Path) -> Sandbox | str:
    try:
        return Sandbox([home, *_private_folders()], cache=home / "sandbox")
    except Unavailable as why:
        return str(why)


def _private_folders() -> list[Path]:
    """Where else keys and data may lie: the user's home, the checkout and a host project."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (`Path.home` raises for a user with none)
    folders = [home, Path(chat.__file__).parents[1], Path(getattr(settings, "BASE_DIR", home))]
    sqlite = (each for each in settings.DATABASES.values() if "sqlite" in each["ENGINE"])
    return [*folders, *(Path(str(each["NAME"])).parent for each in sqlite)]
