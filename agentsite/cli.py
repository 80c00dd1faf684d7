"""The `agentsite` command: Django's own, on a home folder that is made ready first."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

# These work on an empty home, as do `serve` and `runserver`, which migrate it themselves.
# Django's other commands, such as `migrate`, get it as it is.
NEED_TABLES = {
    "agents",
    "changepassword",
    "chat",
    "createsuperuser",
    "documents",
    "eval",
    "export_chats",
    "import_chats",
    "login",
    "prune",
    "replay",
    "token",
    "tools",
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
    # httpx would import its own command line, with click and rich, wherever those are installed.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows has a legacy encoding, which cannot hold every answer.
            stream.reconfigure(errors="replace", line_buffering=True)
    try:
        import_module("agentsite.settings")  # Django would put off, or hide, a mistake in them
        if NEED_TABLES.intersection(sys.argv[1:2]) and not {"-h", "--help"} & set(sys.argv):
            _set_up()
            from agentsite.database.migrating import migrate

            migrate()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        _fail(str(error))
    except DatabaseError as error:
        from chat.models import disk

        advice = f". {disk.WAY_OUT}" if disk.is_to_blame(error) else ""
        _fail(f"the database cannot be used: {error}{advice}")
    except KeyboardInterrupt:
        sys.exit(130)


def _set_up() -> None:
    """What it makes stays, so no collection need walk it: not now, during the work or at exit."""
    gc.disable()
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


def _fail(why: str) -> NoReturn:
    print(f"agentsite: {why}", file=sys.stderr)
    sys.exit(2 if sys.argv[1:2] == ["eval"] else 1)  # its 1 says that a case failed
