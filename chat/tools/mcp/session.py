"""One connection to a server, through the SDK. It is opened and closed in the same task."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from chat import net
from chat.agent.notices import Notice
from chat.tools.mcp.config import ServerEntry
from chat.tools.mcp.repairs import repair_listing
from chat.tools.mcp.results import NotSentError, OutcomeUnknownError, UnauthorizedError
from chat.tools.tool import ToolError

# The SDK's 1 MB is less than a screenshot.
MAX_EVENT_BYTES = 32 * 1024 * 1024
MAX_PAGES = 100

# The SDK logs a traceback for each stray line that a server prints, and may quote addresses that
# hold keys. What matters is reported as the server's state.
if not logging.getLogger("mcp").level:
    logging.getLogger("mcp").setLevel(logging.CRITICAL)


def http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    """It goes through the environment's proxy, unless `url` is on this machine."""
    # On a kept connection, a restart before the call would look like a death during it.
    limits = httpx2.Limits(max_keepalive_connections=0)
    is_direct = net.is_loopback(httpx2.URL(url).host)
    transport = httpx2.AsyncHTTPTransport(limits=limits) if is_direct else None
    return httpx2.AsyncClient(limits=limits, transport=transport, **options)


class Session:
    """`on_change` is called when the server ends, or says that its tools have changed."""

    def __init__(
        self,
        name: str,
        entry: ServerEntry,
        log: Path,
        on_change: Callable[[], None] = lambda: None,
        auth: httpx2.Auth | None = None,
    ) -> None:
        self._auth = auth
        self._name, self._entry, self._log, self._on_change = name, entry, log, on_change
        self._status = 0  # of the latest POST; the SDK's errors leave it out
        self.has_opened = self.has_ended = False
        self.tokens_sent: set[str] = set()
        self.wants_account = False  # by the latest answer

    @asynccontextmanager
    async def open(self, probes: bool) -> AsyncIterator[None]:
        """With `probes` it begins with `server/discover`, and otherwise with `initialize`."""
        if not self._entry.url:
            transport = self._over_stdio()
        elif self._entry.is_sse:
            transport, probes = self._over_sse(), False  # it is older than the probe
        else:
            transport = self._over_http()
        self._client = Client(
            transport,
            mode="auto" if probes else "legacy",
            cache=None,
            # A result that breaks its own schema is still the result of a call that ran.
            validate_tool_results=False,
            message_handler=self._on_message,
            middleware=[partial(repair_listing, self._name)],
        )
        async with self._client:
            self.has_opened = True
            yield

    async def list_tools(self) -> list[dict[str, Any]]:
        tools, cursor = {}, None
        for _ in range(MAX_PAGES if self._client.server_capabilities.tools else 0):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                about = tool.description or tool.title or tool.name
                tools[tool.name] = {"name": tool.name, "about": about, "schema": tool.input_schema}
            if not (cursor := page.next_cursor):
                break
        return list(tools.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.has_ended:
            raise NotSentError
        try:
            result = await self._client.call_tool(name, arguments)
        except SessionNotFoundError as error:
            raise NotSentError from error
        except ConnectionClosedError as error:
            # The SDK also fails to connect when it resumes a broken stream, with other words.
            could_not_connect = isinstance(error.__cause__, httpx2.ConnectError)
            if could_not_connect and error.message.startswith("HTTP request failed"):
                raise NotSentError from error
            raise OutcomeUnknownError from error
        except MCPError as error:
            if self.wants_account:
                raise UnauthorizedError from error
            # A gateway answers so when the server behind it dies in the middle of a call.
            if self._status >= 500 or error.message.startswith("SSE stream failed"):
                raise OutcomeUnknownError from error
            raise ToolError(f"The MCP server answered with an error: {error.message}") from error
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    def explain(self, error: BaseException) -> str:
        """Why the connection failed, in words of our own: the error's may quote a key."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return Notice("mcp_timed_out")
        if isinstance(error, ValidationError):
            place = ".".join(map(str, error.errors()[0]["loc"]))
            return Notice("mcp_breaks_protocol", message=error.title, place=repr(place))
        if self._entry.url:
            if self._status == 405 and not self._entry.is_sse:
                return Notice("mcp_wrong_type")
            if self._status >= 300:
                key = "headers" if self._status in (401, 403) else "url"
                return Notice("mcp_status", status=self._status, key=key)
            cause = type(error.__cause__ or error).__name__
            return Notice("mcp_unreachable", cause=cause)
        if isinstance(error, OSError):
            return Notice("mcp_not_started", cause=error.strerror)
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
            return Notice("mcp_error_code", number=error.code, log=self._log)
        return Notice("mcp_ended", log=self._log)

    async def _on_message(self, message: object) -> None:
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            self._on_change()

    async def _on_response(self, response: httpx2.Response) -> None:
        if self._auth and (header := response.request.headers.get("Authorization")):
            self.tokens_sent.add(header.removeprefix("Bearer "))
        if response.request.method == "POST" or self._entry.is_sse:
            self._status = response.status_code
            # With headers of its own and no challenge, the likelier cause is a wrong key in them.
            is_challenge = "www-authenticate" in response.headers or not self._entry.headers
            self.wants_account = self._status == 401 and self._entry.takes_accounts and is_challenge

    def _http_client(self) -> httpx2.AsyncClient:
        return http_client(
            self._entry.url,
            headers=self._entry.headers,
            auth=self._auth,
            timeout=httpx2.Timeout(10, read=None),
            event_hooks={"response": [self._on_response]},
        )

    @asynccontextmanager
    async def _over_sse(self) -> AsyncIterator[Any]:
        async with (
            sse_client(
                self._entry.url,
                httpx_client_factory=lambda *_, **__: self._http_client(),
                max_sse_event_size=MAX_EVENT_BYTES,
            ) as (read, write),
            self._watched(read) as receive,
        ):
            yield receive, write

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        async with (
            self._http_client() as http,
            streamable_http_client(
                self._entry.url,
                http_client=http,
                max_sse_event_size=MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        entry = self._entry
        command = os.path.expanduser(entry.command)  # noqa: ASYNC240, PTH111
        # To `env` the SDK adds only PATH, HOME and the like, so none of our keys is inherited.
        child = StdioServerParameters(
            command=command, args=entry.args, env=entry.env, cwd=entry.cwd
        )
        async with AsyncExitStack() as stack:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            log = stack.enter_context(self._log.open("w", encoding="utf-8"))
            read, write = await stack.enter_async_context(stdio_client(child, log))
            yield await stack.enter_async_context(self._watched(read)), write

    @asynccontextmanager
    async def _watched(self, read: Any) -> AsyncIterator[Any]:
        send, receive = anyio.create_memory_object_stream[Any]()
        relay = asyncio.create_task(self._relay(read, send))
        try:
            yield receive
        finally:
            relay.cancel()

    async def _relay(self, read: Any, send: Any) -> None:
        """The SDK does not tell an idle client that the process or stream has ended. This does."""
        with send:
            try:
                async for message in read:
                    await send.send(message)
            except (anyio.ClosedResourceError, anyio.BrokenResourceError):
                return
            self.has_ended = True
            self._on_change()
