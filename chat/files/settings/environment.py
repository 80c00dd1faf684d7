"""Puts the values of `.env` files into the environment, and knows which came from there."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from chat.files.settings.env_file import read_env

# Child processes inherit the values. With this list they do not take them for the environment's.
LOADED = "AGENTSITE_LOADED"
_NEEDS_RESTART = re.compile(
    r"DATABASE_URL|REDIS_URL|"
    r"AGENT_(?!(PROVIDER|PROTOCOL|BASE_URL|MODEL|CONTEXT_WINDOW|MCP_CONFIG|\w*API_KEY)$).*"
)


def load(paths: Sequence[Path], refusal: type[Exception]) -> None:
    """At start-up. The environment wins over the files, and an earlier file over a later one."""
    values = _read(paths, refusal)
    for name, value in values.items():
        if _NEEDS_RESTART.fullmatch(name):
            os.environ.setdefault(name, value)
    _follow(values)


def reload(paths: Sequence[Path], refusal: type[Exception]) -> None:
    """As `load`, but for the options that need a restart. If it raises, nothing has changed."""
    _follow(_read(paths, refusal))


def is_from_outside(name: str) -> bool:
    """Whether the environment itself sets it. Even an empty value hides that of a file."""
    return name in os.environ and name not in _loaded()


def _read(paths: Sequence[Path], refusal: type[Exception]) -> dict[str, str]:
    values: dict[str, str] = {}
    for path in paths:
        for name, value in read_env(path, refusal).items():
            try:
                os.fsencode(name + value)
            except UnicodeEncodeError:
                raise refusal(
                    f"{path}: this system's locale cannot hold the text of {name}. "
                    "Set PYTHONUTF8=1."
                ) from None
            values.setdefault(name, value)
    return values


def _follow(values: Mapping[str, str]) -> None:
    loaded = _loaded()
    wanted = {
        name: value
        for name, value in values.items()
        if (name in loaded or name not in os.environ) and not _NEEDS_RESTART.fullmatch(name)
    }
    for name in loaded - wanted.keys():
        os.environ.pop(name, None)
    os.environ.update({k: value for k, value in wanted.items() if os.environ.get(k) != value})
    if wanted:
        os.environ[LOADED] = ",".join(f"{name}:{_digest(value)}" for name, value in wanted.items())
    else:
        os.environ.pop(LOADED, None)


def _loaded() -> set[str]:
    """Without those that have been given another value since, as for a child process."""
    pairs = (pair.partition(":") for pair in os.environ.get(LOADED, "").split(","))
    return {name for name, _, digest in pairs if digest == _digest(os.environ.get(name, ""))}


def _digest(value: str) -> str:
    return hashlib.sha256(os.fsencode(value)).hexdigest()[:8]
