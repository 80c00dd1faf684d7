"""The composer's list of tools, each of which a conversation can switch off."""

from collections import defaultdict
from collections.abc import Collection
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
from chat.models import Conversation
from chat.runs.tools import offer
from chat.runs.tools.available import available_tools
from chat.runtime import runtime
from chat.views.http.access import own_conversation


@require_safe
@login_required
@never_cache
def servers(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    """Opening the list starts the MCP servers. It asks again until each is ready or down."""
    conversation = own_conversation(request, id) if id else None
    context = tools_context(conversation, request.user, request.GET.getlist("listed"))
    states = {server.state for server in context["servers"]}
    if "idle" in states and (configured := runtime.mcp.configured()):
        configured.connect()
    context |= {"conversation": conversation, "asks_again": bool(states - {"ready", "down"})}
    return render(request, "chat/tool_groups.html", context)


def tools_context(
    conversation: Conversation | None, user: Any, listed: Collection[str] = ()
) -> dict[str, Any]:
    # The states first: once one says "ready", the tools read after it include that server's.
    states = runtime.mcp.states()
    # Not the tools themselves, which a template would call.
    groups: dict[str, list[ToolSchema]] = defaultdict(list)
    for tool in offer.usable_tools(user, available_tools()):
        if (source := PurePath(tool.source).name) not in listed:  # without the server's folders
            groups[source].append(tool.schema)
    return {
        "servers": states,
        "tool_groups": list(groups.items()),
        "tools_off": conversation.tools_off if conversation else [],
        "local_tools": offer.LOCAL_TOOLS,
    }


@transaction.atomic
def switch_tools(conversation: Conversation, shown: set[str], on: set[str]) -> None:
    this = Conversation.objects.select_for_update().filter(pk=conversation.pk)
    before = this.values_list("tools_off", flat=True).first() or []
    conversation.tools_off = offer.switched_off(before, shown, on)
    this.update(tools_off=conversation.tools_off)
