"""The MCP servers that `AGENT_MCP_CONFIG` names. This works where Django is not set up."""

import asyncio
import threading
from collections.abc import Iterable

from chat import conf
from chat.agent.notices import Notice
from chat.conf.live import warn_of
from chat.files.settings.reading import stamp
from chat.tools.mcp.config import ConfigError, ServerEntry, read_config
from chat.tools.mcp.connection import ServerState
from chat.tools.mcp.servers import InBackground, Servers
from chat.tools.tool import AnyTool


class McpServers:
    def __init__(self, in_background: InBackground) -> None:
        self._in_background = in_background
        self._servers: Servers | None = None
        self._read_at: object = None
        self._problem = ""
        self._lock = threading.Lock()

    def configured(self) -> Servers | None:
        """As the file says, or last said without a fault. Nothing starts until it is needed."""
        path = conf.mcp_file()
        # The file's ${NAME} may stand for a value in a .env.
        state = path, path and stamp(path), conf.live_files().stamps
        with self._lock:
            if state != self._read_at:
                self._read(is_named=path is not None)
                self._read_at = state
            return self._servers if path else None

    def problem(self) -> str:
        """What is wrong with an edit by hand, which is therefore not in force."""
        self.configured()
        return self._problem

    def _read(self, is_named: bool) -> None:
        try:
            entries, self._problem = read_entries(), ""
        except conf.OptionError as error:
            if self._read_at is None:
                raise
            self._problem = warn_of(error)
            return
        if self._servers:
            self._servers.update(entries)
        elif is_named:
            self._servers = Servers(entries, conf.home() / "mcp", self._in_background)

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
        with self._lock:
            servers, self._servers, self._read_at = self._servers, None, None
        if servers:
            servers.close().result()


def read_entries() -> dict[str, ServerEntry]:
    """Raises an `OptionError` that names the file and what is wrong with it."""
    if not (path := conf.mcp_file()):
        return {}
    try:
        return read_config(path)
    except ConfigError as error:
        raise conf.OptionError(Notice("fault_at", place="AGENT_MCP_CONFIG", fault=error)) from None
