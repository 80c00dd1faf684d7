"""The composer's list of tools, each of which a conversation can switch off."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.agent.messages import ToolSchema
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.tokens import READ_RESULT
from chat.models import Agent, Conversation
from chat.models.users import is_permitted
from chat.runs.refusals import check_writable
from chat.runs.tools import offer
from chat.runs.tools.accounts import accounts_of, connected_of
from chat.runs.tools.available import available_tools
from chat.runs.tools.sandbox import sandbox_problem
from chat.runtime import runtime
from chat.tools.mcp.connection import ServerState
from chat.views.http.access import own_or_new_conversation


@require_safe
@login_required
@never_cache
def servers(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    """Opening the list starts the MCP servers. It asks again until each is ready or down."""
    conversation = own_or_new_conversation(request, id)
    if agent := conversation.usable_agent():
        conversation.follow(agent.current)
    context = tools_context(conversation, request.user, request.GET.getlist("listed"), agent)
    is_idle = any(server.state == "idle" for server in context["servers"])
    if is_idle and (configured := runtime.mcp.configured()):
        configured.connect()
    context |= {
        "conversation": id and conversation,
        "asks_again": _is_connecting(context["servers"]),
    }
    return render(request, "chat/tool_groups.html", context)


def tools_context(
    conversation: Conversation | None,
    user: Any,
    listed: Collection[str] = (),
    agent: Agent | None = None,
) -> dict[str, Any]:
    conversation = conversation or Conversation()
    # The states first: once one says "ready", the tools read after it include that server's.
    states = runtime.mcp.states()
    # Not the tools themselves, which a template would call.
    groups: dict[str, list[ToolSchema]] = defaultdict(list)
    usable = offer.usable_tools(user, available_tools(user.pk))
    inside = [tool for tool in usable if conversation.allows_tool(tool.name)]
    for tool in inside:
        if (source := PurePath(tool.source).name) not in listed:  # without the server's folders
            groups[source].append(tool.schema)
    wanted = {*(conversation.tools_allowed or ()), *(agent.current.tools_on if agent else ())}
    lacking = wanted - {READ_RESULT, *(tool.name for tool in usable)}
    is_known = not _is_connecting(states)
    lacks_python = conversation.allows_tool(RUN_PYTHON) and all(
        t.name != RUN_PYTHON for t in usable
    )
    return {
        "sandbox_problem": sandbox_problem() if lacks_python else "",
        "lacking_tools": sorted(filter(conversation.allows_tool, lacking)) if is_known else [],
        "has_no_tools": is_known and not inside,
        "servers": states,
        "accounts": _accounts(user, states),
        "tool_groups": list(groups.items()),
        "tools_off": conversation.tools_off,
        "local_tools": offer.LOCAL_TOOLS,
    }


def _accounts(user: Any, states: Iterable[ServerState]) -> list[dict[str, str]]:
    """Those that the user has connected, and those that a server asks for."""
    accounts = accounts_of(user.pk)
    shown = {server.name: "" for server in states if server.state == "personal"}
    for name, connected in connected_of(accounts).items():
        shown[name] = "lapsed" if connected.has_lapsed else "connected"
    return [
        {"name": name, "state": shown[name]}
        for name, account in accounts.items()
        if name in shown and is_permitted(user, account.entry.permission)
    ]


def _is_connecting(servers: Iterable[ServerState]) -> bool:
    return any(server.state in ("idle", "connecting") for server in servers)


@transaction.atomic
def switch_tools(conversation: Conversation, shown: set[str], on: set[str]) -> None:
    check_writable(conversation)
    this = Conversation.objects.select_for_update().filter(pk=conversation.pk)
    before = this.values_list("tools_off", flat=True).first() or []
    conversation.tools_off = offer.switched_off(before, shown, on)
    this.update(tools_off=conversation.tools_off)
