"""Keeps one server connected. All that is async here runs on the loop in `servers`."""

import asyncio
import logging
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import anyio

from chat.tools.mcp.config import ServerEntry
from chat.tools.mcp.listing import Listing
from chat.tools.mcp.results import (
    NotSentError,
    OutcomeUnknownError,
    UnauthorizedError,
    away,
    connect_first,
    outcome_unknown,
)
from chat.tools.tool import ToolError

if TYPE_CHECKING:
    from chat.tools.mcp.session import Session

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 120  # npx and uvx download a server when it is first started
CALL_WAIT_SECONDS = 20
CHECK_SECONDS = 30
MAX_PAUSE_SECONDS = 60

State = Literal["idle", "connecting", "ready", "down", "personal"]


@dataclass(frozen=True, slots=True)
class ServerState:
    """`idle` means that nothing has needed the server yet, and `personal` that it answers only
    to a user's own account. `problem` holds no secret.
    """

    name: str
    state: State
    problem: str
    tool_count: int


class Connection:
    def __init__(self, name: str, entry: ServerEntry, listing: Listing) -> None:
        self.name, self.entry, self.listing = name, entry, listing
        self._state: State = "idle"
        self._problem = ""
        self._session: Session | None = None
        self._task: asyncio.Task[None] | None = None
        self._calls = 0
        self._probes = True

    def state(self) -> ServerState:
        return ServerState(self.name, self._state, self._problem, len(self.listing.tools or ()))

    def start(self) -> None:
        """Begin to connect or, if the server is down, try again at once."""
        if self._task is None:
            self._wake, self._settled = asyncio.Event(), asyncio.Event()
            # Not Task.cancel(), which would cut short the SDK's ending of the child process.
            self._scope = anyio.CancelScope()
            self._state = "connecting"
            self._task = asyncio.create_task(self._keep_connected())
        elif self._state == "down":
            self._settled.clear()
            self._wake.set()

    async def settle(self, seconds: float) -> None:
        """Wait until the present attempt to connect has succeeded or failed."""
        with anyio.move_on_after(seconds):
            await self._settled.wait()

    async def close(self) -> None:
        if self._task:
            self._scope.cancel()
            await self._task
            self._settled.set()
            self._task, self._session, self._state, self._problem = None, None, "idle", ""

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        for _ in range(2):
            self.start()
            await self.settle(CALL_WAIT_SECONDS)
            if not (session := self._session):
                break
            try:
                return await self._send(session, tool, arguments)
            except NotSentError:
                self._retire(session)
        if self._state == "personal":
            raise ToolError(connect_first(self.name))
        raise ToolError(away(self.name, self._problem or "it is still connecting"))

    async def _send(
        self, session: "Session", tool: str, arguments: dict[str, Any]
    ) -> dict[str, Any]:
        self._calls += 1
        try:
            return await session.call(tool, arguments)
        except OutcomeUnknownError:
            self._wake.set()
            raise ToolError(outcome_unknown(self.name)) from None
        except UnauthorizedError:  # some servers list their tools to anyone
            raise ToolError(connect_first(self.name)) from None
        finally:
            self._calls -= 1

    def _retire(self, session: "Session") -> None:
        if self._session is session:
            self._session, self._state = None, "connecting"
            self._settled.clear()
            self._wake.set()

    async def _keep_connected(self) -> None:
        from chat.tools.mcp.session import Session

        pause = 1.0
        with self._scope:
            while True:
                session = Session(self.name, self.entry, self.listing.log, self._wake.set)
                began = anyio.current_time()
                try:
                    await self._hold(session)
                    if self._state == "connecting":  # a call retired the session, and is waiting
                        continue
                except Exception as error:
                    if self._switch_handshake(session, error):
                        continue
                    if session.wants_account:
                        self.listing.update([])
                        self._rest("personal", "")
                    else:
                        self._fail(session.explain(error))
                if anyio.current_time() - began > MAX_PAUSE_SECONDS:
                    pause = 1
                await self._pause(pause)
                pause = min(pause * 2, MAX_PAUSE_SECONDS)

    def _switch_handshake(self, failed: "Session", error: Exception) -> bool:
        """Whether to try again at once. The handshake that works is kept for later processes.

        A program on an older SDK, such as mcp 1.9.2, exits at the `server/discover` probe, so
        the SDK's own fallback to `initialize` finds nobody there.
        """
        if self.entry.url or failed.has_opened:
            return False
        self._probes = not self._probes
        return not (self._probes or isinstance(error, TimeoutError))

    async def _hold(self, session: "Session") -> None:
        """Connect, and return or raise when the session is of no more use."""
        with anyio.fail_after(CONNECT_SECONDS) as limit:
            async with session.open(self._probes):
                self.listing.update(await session.list_tools())
                limit.deadline = math.inf
                self._session, self._state, self._problem = session, "ready", ""
                self._settled.set()
                try:
                    await self._watch(session)
                except Exception:
                    self._retire(session)  # whether it is down, the next attempt will show
                # Calls that were sent together each learn for themselves that they did not run.
                with anyio.move_on_after(2):
                    while self._calls:  # noqa: ASYNC110
                        await asyncio.sleep(0.02)

    async def _watch(self, session: "Session") -> None:
        """List the tools now and then, which also shows that the server still answers."""
        while self._session is session:
            await self._sleep(CHECK_SECONDS)
            if self._session is not session:
                return
            if session.has_ended:
                self._fail(session.explain(EOFError()))
            elif not self._calls:
                # A server that does one thing at a time may be busy with a call begun meanwhile.
                with anyio.move_on_after(CHECK_SECONDS) as limit:
                    self.listing.update(await session.list_tools())
                if limit.cancelled_caught and not self._calls:
                    self._fail(session.explain(TimeoutError()))

    def _fail(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("The MCP server %r is down: %s.", self.name, problem)
        self._rest("down", problem)

    def _rest(self, state: State, problem: str) -> None:
        self._session, self._state, self._problem = None, state, problem
        self._wake.clear()
        self._settled.set()

    async def _pause(self, seconds: float) -> None:
        if self._settled.is_set():  # otherwise a call or a run has asked for another attempt
            await self._sleep(seconds)
        self._settled.clear()

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError), anyio.fail_after(seconds):
            await self._wake.wait()
        self._wake.clear()
