"""The MCP servers that `AGENT_MCP_CONFIG` names. This works where Django is not set up."""

import asyncio
import threading
from collections.abc import Iterable
from pathlib import Path

from chat import conf
from chat.tools.mcp.config import ConfigError, ServerEntry, read_config
from chat.tools.mcp.connection import ServerState
from chat.tools.mcp.servers import InBackground, Servers
from chat.tools.tool import AnyTool


class McpServers:
    def __init__(self, in_background: InBackground) -> None:
        self._in_background = in_background
        self._servers: dict[tuple[str, Path], Servers] = {}
        self._lock = threading.Lock()

    def configured(self) -> Servers | None:
        """The file is read once. Nothing is started until it is needed."""
        if not (path := conf.option("AGENT_MCP_CONFIG")):
            return None
        with self._lock:
            if (key := (path, conf.home())) not in self._servers:
                self._servers[key] = Servers(read_entries(), key[1] / "mcp", self._in_background)
            return self._servers[key]

    async def connect(self) -> None:
        """Called before each run. It waits, briefly, only for a server that was never reached."""
        if servers := self.configured():
            await asyncio.wrap_future(servers.connect())

    def tools(self, taken: Iterable[str] = ()) -> list[AnyTool]:
        """As last listed, under names that are not `taken`. It never waits for a server."""
        servers = self.configured()
        return list(servers.tools(taken)) if servers else []

    def states(self) -> list[ServerState]:
        servers = self.configured()
        return servers.states() if servers else []

    def close(self) -> None:
        """Block until the child processes have ended. The next use reads the file again."""
        while self._servers:
            self._servers.popitem()[1].close().result()


def read_entries() -> dict[str, ServerEntry]:
    """Raises an `OptionError` that names the file and what is wrong with it."""
    if not (path := conf.option("AGENT_MCP_CONFIG")):
        return {}
    try:
        return read_config((conf.home() / Path(path).expanduser()).absolute())
    except ConfigError as error:
        raise conf.OptionError(f"AGENT_MCP_CONFIG: {error}") from None
