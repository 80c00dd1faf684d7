"""A user's own account at a server, and the tools that it gives them.

A process keeps nothing of an account. Each call opens a session of its own from what is stored,
so none is shared between users, and a change made in one process holds in all.
"""

import asyncio
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel

from chat.tools.context import ToolContext
from chat.tools.mcp.config import ServerEntry
from chat.tools.mcp.listing import Listed
from chat.tools.mcp.servers import ListedTool
from chat.tools.tool import ToolError

if TYPE_CHECKING:
    from chat.tools.mcp.oauth import Authorization


class ConnectError(Exception):
    """Why an account was not connected. The words hold no secret."""


class DeclinedError(ConnectError):
    pass


class Secrets(Protocol):
    """Encrypted values that all processes share. Those that it stores belong to one user."""

    async def get(self, key: str) -> str | None: ...
    async def swap(
        self, key: str, expected: str | None, value: str | None, seconds: int | None = None
    ) -> bool: ...


class Connected(BaseModel):
    """What is stored beside an account's tokens, from connecting to disconnecting."""

    tools: list[Listed]
    has_lapsed: bool = False
    lacking_scopes: list[str] = []


@dataclass(frozen=True, slots=True)
class Account:
    server: str
    entry: ServerEntry
    user_id: str
    secrets: Secrets

    @property
    def key(self) -> str:
        """Of its `Connected`. Like the tokens' key, it changes with the server's address."""
        return f"account/{sha256(f'{self.entry.url} {self.user_id}'.encode()).hexdigest()}"

    async def authorization(self) -> "Authorization":
        module = await asyncio.to_thread(import_module, "chat.tools.mcp.oauth")  # a second or so
        authorization: Authorization = module.Authorization(self)
        return authorization


class AccountTool(ListedTool):
    def __init__(self, name: str, listed: Listed, account: Account) -> None:
        super().__init__(name, listed, account.server, account.entry)
        self._account = account

    async def _call(self, arguments: dict[str, Any], context: ToolContext | None) -> dict[str, Any]:
        if context is None or str(context.user.pk) != self._account.user_id:
            raise ToolError(f"{self.name} uses the account of another user, so it was not run.")
        return await (await self._account.authorization()).call(self._listed.name, arguments)
