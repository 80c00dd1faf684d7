"""For your own tests: a scripted model (docs/python.md), and replay (docs/replay.md)."""

import os
from collections.abc import Collection

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings

from agentsite.python_api.scripted import Call, Fail, Reply, scripted_model

__all__ = ["Call", "Fail", "Reply", "assert_replays", "scripted_model"]


def assert_replays(
    path: str | os.PathLike[str], *, keep: Collection[str] = (), system: str | None = None
) -> None:
    """Fail if today's tools or system prompt change a request or a result in an exported file.

    It needs no network, key, server or database, but it really runs the tools. They can use
    Django's ORM only under a test runner that gives them a database for tests.

    Args:
        path: A file from `agentsite export_chats`.
        keep: The names of tools that are not run, so that their recorded results stand.
            MCP tools and those that need approval are always kept. So is a call that takes a
            `ToolContext`, unless it returned files and does not use the context's user.
        system: The system prompt, for an application that does not use the configured one.
            Without it, a conversation with an agent keeps the instructions that it had.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not settings.configured:
        os.environ.setdefault(ENVIRONMENT_VARIABLE, "agentsite.settings")
    if not apps.ready:
        django.setup()  # a file of tools may import models
    from agentsite.python_api.replaying import replay_failure  # it needs Django to be set up

    if failure := replay_failure(path, [keep] if isinstance(keep, str) else keep, system):
        raise AssertionError(failure)
