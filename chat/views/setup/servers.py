"""The list of MCP servers, and the page of each that has a URL."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from chat.conf.edit_mcp import ServerInfo, list_servers, mcp_file, remove_server
from chat.conf.editing import Refused
from chat.runtime import runtime
from chat.tools.mcp.connection import ServerState
from chat.tools.tool import AnyTool
from chat.views.setup.access import changes_settings, page, shows_settings
from chat.views.setup.server_form import ServerForm


@dataclass(frozen=True, slots=True)
class Row:
    server: ServerInfo
    state: ServerState | None
    tools: list[AnyTool]


@shows_settings
def listing(request: HttpRequest) -> HttpResponse:
    """Opening it tries again the servers that are down. Its own polling does not."""
    is_poll = "HX-Request" in request.headers
    servers = runtime.mcp.configured()
    if servers and (not is_poll or any(each.state == "idle" for each in servers.states())):
        servers.connect()
    context: dict[str, Any] = {**_rows(), "form": ServerForm()}
    context["asks_again"] |= not is_poll
    return page(request, "server_list" if is_poll else "servers", context)


@changes_settings
def add(request: HttpRequest) -> HttpResponse:
    if (form := ServerForm(data=request.POST)).save():
        return _saved()
    return page(request, "servers", _rows() | {"form": form, "refused": form}, 400)


@shows_settings
def server(request: HttpRequest, server: str) -> HttpResponse:
    return page(request, "server", {"form": ServerForm(_find(server))})


@changes_settings
def save(request: HttpRequest, server: str) -> HttpResponse:
    if (form := ServerForm(_find(server), request.POST)).save():
        return _saved()
    return page(request, "server", {"form": form, "refused": form}, 400)


@changes_settings
def remove(request: HttpRequest, server: str) -> HttpResponse:
    found = _find(server)
    try:
        remove_server(found.name)
    except Refused as refusal:
        return page(request, "server", {"form": ServerForm(found), "alert": str(refusal)}, 400)
    return _saved()


def _find(name: str) -> ServerInfo:
    for each in _servers()[0]:
        if each.name == name and not each.is_command:
            return each
    raise Http404


def _servers() -> tuple[list[ServerInfo], str]:
    """And what is wrong with the file, if anything."""
    try:
        return list_servers(), runtime.mcp.problem()
    except Refused as refusal:
        return [], str(refusal)


def _saved() -> HttpResponse:
    return redirect(reverse("chat:setup_servers") + "?saved")


def _rows() -> dict[str, Any]:
    states, tools = {each.name: each for each in runtime.mcp.states()}, runtime.mcp.tools()
    servers, fault = _servers()
    rows = [
        Row(each, states.get(each.name), [tool for tool in tools if tool.source == each.name])
        for each in servers
    ]
    asks_again = any(each.state in ("idle", "connecting") for each in states.values())
    return {"rows": rows, "asks_again": asks_again, "file": mcp_file(), "fault": fault}
