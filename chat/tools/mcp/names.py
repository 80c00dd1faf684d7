"""Names for a server's tools that every provider accepts."""

import hashlib
import json
import re
from collections.abc import Container

MAX_LENGTH = 64
# Gemini wants a letter first. With no double or final underscore in the server's part, two
# different pairs cannot spell the same name.
PLAIN_SERVER = re.compile(r"[A-Za-z](_?[A-Za-z0-9-])*")
PLAIN_TOOL = re.compile(r"[A-Za-z0-9_-]+")


def tool_name(server: str, tool: str, taken: Container[str] = ()) -> str:
    """`server__tool`, or where that will not do, what fits of it and a digest of the pair."""
    name = f"{server}__{tool}"
    if not (PLAIN_SERVER.fullmatch(server) and PLAIN_TOOL.fullmatch(tool)) or name[MAX_LENGTH:]:
        name = _with_digest(server, tool, "")
    while name in taken:
        name = _with_digest(server, tool, name)
    return name


def may_be_of(server: str, name: str) -> bool:
    """Whether the server could have a tool of this name."""
    return name.startswith((f"{server}__", _with_digest(server, "", "").partition("__")[0] + "__"))


def slug(text: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", text))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:8]


def _with_digest(server: str, tool: str, salt: str) -> str:
    prefix = slug(server) if slug(server)[:1].isalpha() else f"mcp{slug(server)}"
    ending = f"_{digest(server, tool, salt)}"
    return f"{prefix[:20]}__{slug(tool)}"[: MAX_LENGTH - len(ending)] + ending
