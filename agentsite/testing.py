"""For your own tests: a scripted model (docs/python.md), and replay (docs/replay.md)."""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from unittest import mock

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.core import mail
from django.db.backends.base.base import BaseDatabaseWrapper

from agentsite.scripted import Call, Fail, Reply, scripted_model
from chat import conf
from chat.evaluation.regression import Case, changes, is_remote
from chat.runs.tools.available import conditions, python_tools
from chat.tools.toolbox import Tools

__all__ = ["Call", "Fail", "Reply", "assert_replays", "scripted_model"]

NO_DATABASE = (
    "assert_replays does not let a tool use your real database. Name the tool in keep, or run "
    "the test with pytest-django or Django's test runner, which make a database for tests."
)


def assert_replays(
    path: str | os.PathLike[str], *, keep: Collection[str] = (), system: str | None = None
) -> None:
    """Fail if today's tools or system prompt change a request or a result in an exported file.

    It needs no network, key, server or database, but it really runs the tools. They can use
    Django's ORM only under a test runner that gives them a database for tests.

    Args:
        path: A file from `agentsite export_chats`.
        keep: The names of tools that are not run, so that their recorded results stand.
            MCP tools, and those that need approval or a `ToolContext`, are always kept.
        system: The system prompt, for an application that does not use the configured one.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not settings.configured:
        os.environ.setdefault(ENVIRONMENT_VARIABLE, "agentsite.settings")
    if not apps.ready:
        django.setup()  # a file of tools may import models
    with _no_real_database():
        prompt, tools = conf.system_prompt(), Tools(python_tools(), conditions())
    keep = [keep] if isinstance(keep, str) else keep
    if unknown := [name for name in keep if not (tools.get(name) or is_remote(name))]:
        known = ", ".join(tool.name for tool in tools)
        raise ValueError(f"keep names {unknown[0]!r}, but the tools are: {known}.")
    cases, found = _read(path), []
    # An async test's own thread has a loop already.
    with _no_real_database(), ThreadPoolExecutor(1) as thread:
        for case in cases:
            work = changes(case, tools, prompt if system is None else system, keep)
            if changed := thread.submit(asyncio.run, work).result():
                found += [f"In {case.title!r}:", *changed]
    if found:
        raise AssertionError("\n\n".join([f"{os.fspath(path)} does not replay.", *found]))


@contextmanager
def _no_real_database() -> Iterator[None]:
    # Django's test environment adds the outbox. Its runners swap the database, or block it.
    is_guarded = hasattr(mail, "outbox")
    refusal = RuntimeError(NO_DATABASE)
    blocked = mock.patch.object(BaseDatabaseWrapper, "ensure_connection", side_effect=refusal)
    with nullcontext() if is_guarded else blocked:
        yield


def _read(path: str | os.PathLike[str]) -> list[Case]:
    __tracebackhide__ = True
    child = subprocess.run(
        [sys.executable, "-P", "-m", "agentsite.exported", path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if child.returncode:
        raise AssertionError(child.stderr.decode(errors="replace").strip())
    cases: list[Case] = pickle.loads(child.stdout)
    if not cases:
        raise AssertionError(f"{os.fspath(path)} holds no conversation.")
    return cases
