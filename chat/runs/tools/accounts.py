"""A user's accounts at the MCP servers, kept in the database."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.apps import apps

from chat.runtime import runtime
from chat.tools.mcp.accounts import Account, AccountTool, Connected
from chat.tools.mcp.names import tool_name
from chat.tools.tool import AnyTool


def _rows() -> Any:
    """Not imported, as tools are also listed where Django is not set up."""
    return apps.get_model("chat", "McpSecret").objects


@dataclass(frozen=True, slots=True)
class StoredSecrets:
    user_id: Any

    async def get(self, key: str) -> str | None:
        values: dict[str, str] = await runtime.read(_rows().read, [key])
        return values.get(key)

    async def swap(
        self, key: str, expected: str | None, value: str | None, seconds: int | None = None
    ) -> bool:
        return bool(await runtime.write(_rows().swap, self.user_id, key, expected, value, seconds))


def accounts_of(user_id: Any) -> dict[str, Account]:
    """By server, whether connected or not."""
    servers = runtime.mcp.configured()
    return {
        name: Account(name, entry, str(user_id), StoredSecrets(user_id))
        for name, entry in (servers.entries() if servers else {}).items()
        if entry.takes_accounts
    }


def connected_of(accounts: dict[str, Account]) -> dict[str, Connected]:
    """By server. It takes one query, or none if no server takes accounts."""
    stored = _rows().read([account.key for account in accounts.values()])
    return {
        name: Connected.model_validate_json(stored[account.key])
        for name, account in accounts.items()
        if account.key in stored
    }


def mcp_tools(user_id: Any, taken: Iterable[str]) -> list[AnyTool]:
    """Where the user has connected an account, its tools take the place of the shared ones."""
    names = set(taken)
    accounts = {} if user_id is None else accounts_of(user_id)
    connected = connected_of(accounts) if accounts else {}
    tools = [tool for tool in runtime.mcp.tools(names) if tool.source not in connected]
    names.update(tool.name for tool in tools)
    for server, each in connected.items():
        for listed in each.tools:
            names.add(name := tool_name(server, listed.name, names))
            tools.append(AccountTool(name, listed, accounts[server]))
    return tools
