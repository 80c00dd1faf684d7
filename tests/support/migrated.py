"""A home folder that is migrated already, for the tests that are not about the first start."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from hashlib import sha256
from pathlib import Path

import django
from filelock import FileLock

from tests.support.site import ROOT, command

DATABASE = "agentsite.sqlite3"
KEPT = ROOT / ".pytest_cache/d/migrated"


def migrated(home):
    """Gives `home` a database with its tables and no data, unless it has one."""
    home.mkdir(exist_ok=True)
    if not (home / DATABASE).exists():
        shutil.copy(_original(), home / DATABASE)
    return home


@cache
def _original():
    """All workers share it, and so do later runs until a migration changes."""
    digest = sha256(f"{django.__version__} {sqlite3.sqlite_version}".encode())
    for package in ("agentsite", "chat"):
        for path in sorted((ROOT / package).rglob("migrations/*.py")):
            digest.update(path.name.encode() + path.read_bytes())
    KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(KEPT / "lock"):
        if not (original := KEPT / digest.hexdigest()).exists():
            _migrate(original)
    return original


def _migrate(target):
    with tempfile.TemporaryDirectory(dir=KEPT) as home:
        done = command("migrate", "--skip-checks", AGENT_HOME=home)
        assert done.returncode == 0, done.stderr
        with closing(sqlite3.connect(made := Path(home, DATABASE))) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        made.chmod(0o600)
        made.replace(target)
