"""Connects one account and calls tools with it, through the SDK's OAuth client.

The SDK does discovery, registration, PKCE and refreshing. It locks a token in the store while it
refreshes it, so two processes do not both spend one that rotates.
"""

import json
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
import mcp  # noqa: F401  (first: two threads that enter it by different modules deadlock)
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
)

from chat.agent.notices import Notice
from chat.tools.mcp.accounts import Account, Connected, ConnectError, DeclinedError, Secrets
from chat.tools.mcp.connection import CALL_WAIT_SECONDS
from chat.tools.mcp.listing import describe
from chat.tools.mcp.results import (
    NotSentError,
    away,
    connect_first,
    outcome_unknown,
)
from chat.tools.mcp.session import Session, http_client
from chat.tools.tool import ToolError

# Longer than the SDK waits for a token, which may have to be refreshed first.
OPEN_SECONDS = CALL_WAIT_SECONDS + 30
SHORTEST_TOKEN = 12  # a shorter one could be an ordinary word of a result

Said = TypeVar("Said")


class _Store:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    async def get(self, key: StoreKey, /) -> str | None:
        return await self._secrets.get(str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await self._secrets.swap(str(key), expected, value, ttl)


class Authorization:
    def __init__(self, account: Account) -> None:
        self._account, self._url = account, account.entry.url
        self._app = OAuthApp(
            "agentsite",
            store=_Store(account.secrets),
            server_settings=self._settings,
            http_client_factory=partial(http_client, self._url),
        )
        self._auth = self._app.auth(self._url, user_id=account.user_id)
        self._session = Session(account.server, account.entry, Path(os.devnull), auth=self._auth)

    async def begin(self, callback: str, browser: str) -> str:
        """The address where the user agrees. `callback` has `{issuer_hash}` in its path."""
        stored = await self._account.secrets.get(self._account.key)
        lacking = Connected.model_validate_json(stored).lacking_scopes if stored else []
        with self._explained():
            request = await self._auth.start_authorization(
                await self._challenge(),
                session_id=browser,
                redirect_uri=callback,
                additional_scopes=lacking,
            )
        # The SDK has checked this too. A browser would run a `javascript:` address as our page.
        if not request.url.lower().startswith(("https://", "http://")):
            raise ConnectError(Notice("mcp_bad_authorization_url"))
        return request.url

    async def finish(self, callback_url: str, browser: str) -> None:
        """Only the user and the `browser` that began can finish, in any process."""
        with self._explained():
            user_id = self._account.user_id
            await self._app.finish_authorization(callback_url, user_id=user_id, session_id=browser)
            async with self._opened() as connected:
                pass
        await self._replace(connected.model_dump_json())

    async def disconnect(self) -> None:
        """The tokens are deleted, and revoked if the server can do that."""
        await self._replace(None)
        with self._explained():
            await self._auth.delete_tokens()

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        server, secrets, key = self._account.server, self._account.secrets, self._account.key
        if (stored := await secrets.get(key)) is None:
            raise ToolError(connect_first(server))
        result, was_sent = None, False
        try:
            async with self._opened() as connected:
                listed = connected.model_dump_json()
                if listed != stored and await secrets.swap(key, stored, listed):
                    stored = listed
                was_sent = True
                result = await self._session.call(tool, arguments)
        except Exception as error:
            if result is None:  # otherwise only the goodbye failed
                words = await self._failure(error, stored, was_sent)
                raise ToolError(self._masked(words)) from None
        return self._masked(result)

    def _masked(self, said: Said) -> Said:
        """A server may repeat the token, and what it says is recorded."""
        text = json.dumps(said)
        for token in self._session.tokens_sent:
            if len(token) >= SHORTEST_TOKEN:
                text = text.replace(token, "[token]")
        masked: Said = json.loads(text)
        return masked

    async def _failure(self, error: Exception, stored: str, was_sent: bool) -> str:
        """What the model is told. An account that has lapsed is marked so."""
        server, causes = self._account.server, list(_causes(error))
        refusal = next((each for each in causes if isinstance(each, OAuthError)), None)
        if isinstance(refusal, AuthorizationRequiredError) or self._session.wants_account:
            lapsed = Connected.model_validate_json(stored)
            lapsed.has_lapsed = True
            if isinstance(refusal, AuthorizationRequiredError) and refusal.challenge:
                lapsed.lacking_scopes = list(refusal.challenge.scopes)
            await self._account.secrets.swap(self._account.key, stored, lapsed.model_dump_json())
            return connect_first(server)
        if refusal:
            return away(server, _words(refusal))
        for cause in causes:
            if isinstance(cause, ToolError):
                return str(cause)
        if was_sent and not any(isinstance(each, NotSentError) for each in causes):
            return outcome_unknown(server)
        return away(server, self._session.explain(error))

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Connected]:
        with anyio.fail_after(OPEN_SECONDS) as limit:
            async with self._session.open(probes=True):
                tools = describe(self._masked(await self._session.list_tools()))
                limit.deadline = float("inf")
                yield Connected(tools=tools)

    async def _replace(self, value: str | None) -> None:
        secrets, key = self._account.secrets, self._account.key
        while not await secrets.swap(key, await secrets.get(key), value):
            pass

    async def _challenge(self) -> Challenge | None:
        """A refusal may name the server's metadata and scopes, which are otherwise guessed."""
        entry = self._account.entry
        headers = {"Accept": "application/json, text/event-stream"} | entry.headers
        ping = None if entry.is_sse else {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        async with (
            http_client(self._url, headers=headers, timeout=10) as http,
            http.stream("POST" if ping else "GET", self._url, json=ping) as response,
        ):
            return Challenge.from_response(response, self._url)

    async def _settings(self, context: object) -> ServerSettings:
        given = self._account.entry.oauth
        # Without an issuer, the MCP server would choose who is sent the secret.
        if not (given.client_id and given.issuer):
            return ServerSettings(scopes=given.scopes)
        secret = given.client_secret or None
        client = RegisteredClient(
            issuer=given.issuer, client_id=given.client_id, client_secret=secret
        )
        return ServerSettings(client=client, scopes=given.scopes)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for cause in _causes(error):
                if isinstance(cause, OAuthError):
                    kind = DeclinedError if cause.reason == "access_denied" else ConnectError
                    raise kind(_words(cause)) from None
            raise ConnectError(self._session.explain(error)) from None


def _words(error: OAuthError) -> str:
    """The SDK keeps a server's own text, which may repeat a token, out of its messages."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"it has no registration. Register the redirect address {error.redirect_uri} with it, "
            f'and give "client_id", "client_secret" and "issuer": "{error.issuer}" under "oauth"'
        )
    if error.reason == "insecure_server_url":  # its words advise an option that we do not offer
        return "this site, the server and its sign-in must each be on HTTPS or localhost"
    return str(error).rstrip(".")


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    for each in filter(None, inner):
        yield from _causes(each)
