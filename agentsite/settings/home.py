"""The home folder: its `.env` file and its secret key. The settings use it, so it uses none."""

import os
import secrets
import stat
import sys
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

from chat.files.settings import environment

SHORTEST_KEY = 50  # as `check --deploy` demands
OWN_FILES = (
    ".env",
    "agentsite.sqlite3*",
    "chat-history",
    "last_address",
    "local-model.log",
    "mcp",
    "mcp.json",
    "migrate.lock",
    "models",
    "secret_key*",
)


def prepare(checkout: Path | None) -> tuple[Path, list[Path]]:
    """Load the `.env` files into the environment. Returns the home, and where those files go.

    The working directory is never read: someone else's folder could then redirect a key.
    """
    env_files = [checkout / ".env"] if checkout else []
    # A relative AGENT_HOME in the checkout's .env is relative to that file, for the same reason.
    base = checkout if checkout and "AGENT_HOME" not in os.environ else Path()
    environment.load(env_files, ImproperlyConfigured)
    named = os.environ.get("AGENT_HOME", "").strip()
    try:
        folder = Path(named or user_data_path("agentsite", appauthor=False)).expanduser()
        home = (base / folder).absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise ImproperlyConfigured(f"AGENT_HOME cannot be used as a folder: {error}") from None
    for path in (home, *(path for pattern in OWN_FILES for path in home.glob(pattern))):
        _keep_from_others(path)
    os.environ["AGENT_HOME"] = str(home)  # child processes must find the same folder
    env_files.append(home / ".env")
    environment.load(env_files, ImproperlyConfigured)
    return home, env_files


def _keep_from_others(path: Path) -> None:
    """Not by a umask, which would also apply to whatever tools and MCP servers write elsewhere."""
    if sys.platform != "win32":
        with suppress(OSError):  # such as a file that is mounted read-only
            status = path.stat()
            is_shared = status.st_mode & stat.S_ISVTX or status.st_uid != os.geteuid()  # as /tmp is
            if status.st_mode & 0o077 and not is_shared:
                path.chmod(stat.S_IMODE(status.st_mode) & ~0o077)


def secret_key(home: Path) -> str:
    if key := os.environ.get("AGENT_SECRET_KEY", "").strip():
        if len(key) < SHORTEST_KEY:
            raise ImproperlyConfigured(
                f"AGENT_SECRET_KEY needs at least {SHORTEST_KEY} random characters."
            )
        return key
    path = home / "secret_key"
    try:
        with FileLock(home / "secret_key.lock", mode=0o600):
            path.touch(mode=0o600)
            if not (key := path.read_text("utf-8", "replace").strip()):
                path.write_text(key := secrets.token_urlsafe(50), "utf-8")
            return key
    except OSError as error:
        raise ImproperlyConfigured(f"AGENT_HOME cannot be written: {error}") from None
