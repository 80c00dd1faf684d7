"""Checking for the packages of the `[local]` extra without the cost of importing them."""

from importlib.util import find_spec

from chat.agent.notices import Notice
from chat.providers.local.errors import LocalModelError


def require(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise LocalModelError(Notice("no_local_extra", names=", ".join(missing)))
