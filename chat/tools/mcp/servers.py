"""The configured servers and their tools, for callers on any thread or event loop.

The connections live on the runtime's background loop. The terminal's loop runs only during a
turn, and daphne's cannot start processes on Windows.
"""

import asyncio
import gc
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from chat.agent.messages import ToolSchema
from chat.agent.threads import InThread
from chat.tools.context import ToolContext
from chat.tools.mcp.config import ServerEntry
from chat.tools.mcp.connection import MAX_PAUSE_SECONDS, Connection, ServerState
from chat.tools.mcp.listing import Listed, Listing
from chat.tools.mcp.names import tool_name
from chat.tools.mcp.results import read_result

InBackground = Callable[[Coroutine[Any, Any, Any]], Future[Any]]

FIRST_WAIT_SECONDS = 8


class ListedTool(ABC):
    is_async = True
    approver = ""

    def __init__(self, name: str, listed: Listed, server: str, entry: ServerEntry) -> None:
        self.name, self.source = name, server
        self.schema = ToolSchema(name, listed.about, listed.parameters)
        self.approval = entry.needs_approval(listed.name)
        self.permission = entry.permission
        self.timeout: float | None = None
        self._listed = listed

    async def invoke(
        self, arguments: dict[str, Any], context: ToolContext | None, in_thread: InThread
    ) -> object:
        shapes = self._listed.parameters["properties"]
        arguments = {key: _unwrap(value, shapes.get(key, {})) for key, value in arguments.items()}
        result = await self._call(arguments, context)
        return await asyncio.to_thread(read_result, result, self._listed.name)

    @abstractmethod
    async def _call(
        self, arguments: dict[str, Any], context: ToolContext | None
    ) -> dict[str, Any]: ...


class ServerTool(ListedTool):
    """Called over the connection that all users share."""

    def __init__(
        self, name: str, listed: Listed, connection: Connection, in_background: InBackground
    ) -> None:
        super().__init__(name, listed, connection.name, connection.entry)
        self._connection, self._in_background = connection, in_background

    async def _call(self, arguments: dict[str, Any], context: ToolContext | None) -> dict[str, Any]:
        call = self._in_background(self._connection.call(self._listed.name, arguments))
        result: dict[str, Any] = await asyncio.wrap_future(call)
        return result


def _unwrap(value: object, shape: dict[str, Any]) -> object:
    """Models sometimes send a list or an object as a string of JSON."""
    if isinstance(value, str) and shape.get("type") in ("array", "object"):
        with suppress(ValueError):
            return json.loads(value)
    return value


class Servers:
    def __init__(
        self, entries: dict[str, ServerEntry], folder: Path, in_background: InBackground
    ) -> None:
        self._folder = folder
        self._connections: list[Connection] = []
        self._removed: set[Connection] = set()
        self._held: WeakKeyDictionary[ServerTool, Connection] = WeakKeyDictionary()
        self._lock = threading.Lock()
        self._started_at: float | None = None
        self._submit = in_background
        self._is_used = False
        self.update(entries)

    def entries(self) -> dict[str, ServerEntry]:
        return {connection.name: connection.entry for connection in self._connections}

    def states(self) -> list[ServerState]:
        return [connection.state() for connection in self._connections]

    def tools(self, taken: Iterable[str] = ()) -> list[ServerTool]:
        names, tools = set(taken), []
        with self._lock:
            for connection in self._connections:
                for listed in connection.listing.tools or ():
                    names.add(name := tool_name(connection.name, listed.name, names))
                    tools.append(tool := ServerTool(name, listed, connection, self._in_background))
                    self._held[tool] = connection
        return tools

    def update(self, entries: dict[str, ServerEntry]) -> None:
        """An unchanged server stays connected, and so does an old one while a run has its tools."""
        with self._lock:
            kept = {c.name: c for c in self._connections if c.entry == entries.get(c.name)}
            removed = set(self._connections) - set(kept.values())
            self._connections = [
                kept.get(name) or Connection(name, entry, Listing(self._folder, name, entry))
                for name, entry in entries.items()
            ]
            self._removed |= removed
            if len(kept) < len(entries):
                self._started_at = None
        for connection in removed:
            self._in_background(self._close_when_unused(connection))

    def connect(self) -> Future[None]:
        """Done at once, unless a server's tools are unknown and it has only just been started."""
        connecting = self._in_background(self._connect())
        # The first attempt imports the SDK, which holds up the loop for a second or so.
        return connecting if self._unknown() else _done()

    def check(self, seconds: float) -> Future[None]:
        """Done when each server is ready or down, or after `seconds`."""
        return self._in_background(self._check(seconds))

    def close(self) -> Future[None]:
        """Done when every child process has ended. The servers can be connected again."""
        return self._in_background(self._close()) if self._is_used else _done()

    def _in_background(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        self._is_used = True
        return self._submit(work)

    async def _connect(self) -> None:
        now = asyncio.get_running_loop().time()
        self._started_at = started_at = self._started_at or now
        unknown = self._unknown()
        for connection in {*self._connections, *unknown}:
            connection.start()
        seconds = started_at + FIRST_WAIT_SECONDS - now
        await asyncio.gather(*(each.settle(seconds) for each in unknown))

    def _unknown(self) -> list[Connection]:
        return [each for each in self._connections if each.listing.tools is None]

    async def _check(self, seconds: float) -> None:
        connections = self._connections
        for connection in connections:
            connection.start()
        await asyncio.gather(*(each.settle(seconds) for each in connections))

    async def _close_when_unused(self, connection: Connection) -> None:
        pause = 1
        while self._is_held(connection):
            await asyncio.sleep(pause)
            pause = min(pause * 2, MAX_PAUSE_SECONDS)
            if self._is_held(connection):
                gc.collect()  # an ended run may be a cycle, which an idle process never collects
        await connection.close()
        with self._lock:
            self._removed.discard(connection)

    def _is_held(self, connection: Connection) -> bool:
        with self._lock:
            return connection in self._removed and connection in self._held.values()

    async def _close(self) -> None:
        with self._lock:
            connections, self._removed = [*self._connections, *self._removed], set()
        await asyncio.gather(*(each.close() for each in connections))
        self._started_at = None


def _done() -> Future[None]:
    future: Future[None] = Future()
    future.set_result(None)
    return future
