"""Brings the database up to date, one process at a time."""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from chat import conf
from chat.models import disk

MIGRATING = [crc32(b"agentsite migrate")]
CHILD = f"import django; django.setup(); from {__name__} import migrate; migrate()"


def migrate() -> None:
    """It leaves this thread no connection, since a server's main thread would never return it."""
    try:
        with _alone():
            if is_behind(connection):
                with _collecting_seldom():
                    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    finally:
        connection.close()


def migrate_in_child() -> None:
    """For a server, which would keep the 20 MB that migrating takes for as long as it runs."""
    try:
        with _alone():
            has_work = is_behind(connection)
    finally:
        connection.close()
    if has_work:
        # `-c` imports from the working directory, so that must be the one that holds this package.
        packages = Path(__file__).parents[2]
        child = subprocess.run([sys.executable, "-c", CHILD], cwd=packages, capture_output=True)
        if child.returncode:
            migrate()  # to meet the error here, where it is explained


def is_behind(database: Any) -> bool:
    executor = MigrationExecutor(database)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Django builds every model anew at each step, and collecting took a fifth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        disk.make_room(disk.OPENING_BYTES)
        with FileLock(conf.home() / "migrate.lock", mode=0o600):
            if not (path := Path(connection.settings_dict["NAME"])).exists():
                path.touch(0o600)  # SQLite gives its -wal and -shm files the same mode
            yield
        return
    # The processes of a team may share nothing but the database.
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        if (encoding := cursor.fetchone()[0]) != "UTF8":
            raise ImproperlyConfigured(
                f"The database in DATABASE_URL has the encoding {encoding}. Create one with UTF8."
            )
        cursor.execute("SELECT pg_advisory_lock(%s)", MIGRATING)
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", MIGRATING)
