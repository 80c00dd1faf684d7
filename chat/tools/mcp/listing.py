"""The tools that a server last listed, kept on disk so that they outlast it and us."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from chat.agent.text import repair_text
from chat.tools.mcp.config import ServerEntry
from chat.tools.mcp.names import digest, slug
from chat.tools.mcp.schemas import portable_schema

logger = logging.getLogger(__name__)


class Listed(BaseModel):
    name: str
    about: str
    parameters: dict[str, Any]


_file = TypeAdapter(list[Listed])


def describe(found: list[dict[str, Any]]) -> list[Listed]:
    described = [
        {"name": t["name"], "about": t["about"], "parameters": portable_schema(t["schema"])}
        for t in sorted(found, key=lambda tool: tool["name"])
    ]
    return _file.validate_json(repair_text(json.dumps(described, ensure_ascii=False)))


class Listing:
    """`tools` is None until the server has been reached once."""

    def __init__(self, folder: Path, name: str, entry: ServerEntry) -> None:
        stem = f"{slug(name)[:40]}-{digest(name, entry.command, entry.args, entry.url)}"
        self._path, self.log = folder / f"{stem}.json", folder / f"{stem}.log"
        self.tools: list[Listed] | None
        try:
            self.tools = _file.validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            self.tools = None

    def update(self, found: list[dict[str, Any]]) -> None:
        if (tools := describe(found)) != self.tools:
            self.tools = tools
            self._save(_file.dump_json(tools).decode())

    def _save(self, text: str) -> None:
        draft = self._path.with_suffix(f".{os.getpid()}")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, "utf-8")
            draft.replace(self._path)
        except OSError as error:
            logger.warning("The tools of an MCP server cannot be saved: %s", error)
