"""Lists the MCP servers, and changes those that have a URL. Commands stay in the file."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables
from pydantic import ValidationError

from chat import conf
from chat.conf.editing import Refused, changing, one_line
from chat.files.settings.rewriting import read_text
from chat.providers.configured import is_http_address
from chat.tools.mcp.config import ConfigError, ServerEntry, first_fault, read_config

DEFAULT_FILE = "mcp.json"
TRANSPORTS = ("http", "sse")
URL_KEYS = ("url", "serverUrl", "httpUrl")
SECRET_KEYS = ("headers", "oauth")  # what was meant for one address


@dataclass(frozen=True, slots=True)
class ServerInfo:
    """Nothing that may be a secret: no header's value, no command, and not all of a URL."""

    name: str
    url: str
    transport: str
    header_names: tuple[str, ...]
    is_command: bool
    is_disabled: bool


def mcp_file() -> Path:
    return conf.mcp_file() or conf.home() / DEFAULT_FILE


@sensitive_variables()
def list_servers() -> list[ServerInfo]:
    """Raises `Refused` if the file is faulty."""
    servers = _servers(_read(path)) if (path := conf.mcp_file()) else {}
    return [_describe(name, fields) for name, fields in sorted(servers.items())]


@sensitive_variables()
def save_server(
    name: str, *, url: str = "", transport: str = "", headers: Mapping[str, str] | None = None
) -> None:
    """Add or change one. What is left out stays, as does a URL as `list_servers` gave it."""
    name, url = one_line(name, "name"), one_line(url, "url")
    if transport not in ("", *TRANSPORTS):
        raise Refused(_("This protocol is not known."), "transport")
    with _editing(name) as servers:
        if name not in servers and not re.fullmatch(r"[\w-]{1,40}", name):
            raise Refused(_("Use up to 40 letters, digits, - and _ for the name."), "name")
        fields = servers.setdefault(name, {})
        if not (old := _url(fields)) or url not in ("", old, shown_url(old)):
            _move(fields, url, has_new_headers=headers is not None)
        if transport and transport != _transport(fields):
            fields["type"] = transport
        if headers:
            fields["headers"] = dict(map(_header, headers.items()))
        elif headers is not None:
            fields.pop("headers", None)
        if not fields.get("disabled"):
            _check(fields)


@sensitive_variables()
def remove_server(name: str) -> None:
    with _editing(name) as servers:
        if servers.pop(name, None) is None:
            raise Refused(_("There is no such MCP server."), "name")


@contextmanager
def _editing(name: str) -> Iterator[dict[str, Any]]:
    with changing() as change:
        path = mcp_file()
        if not conf.mcp_file():
            # Naming a file that is there would start the commands in it.
            if _servers(_read(path)):
                message = _("%(path)s is not in use. Name it in AGENT_MCP_CONFIG, or move it.")
                raise Refused(message % {"path": path})
            change.set("AGENT_MCP_CONFIG", DEFAULT_FILE)
        servers = _servers(document := _read(path))
        if servers.get(name, {}).get("command"):
            raise Refused(_("A server with a command is changed only in the file."), "name")
        yield servers
        found = re.search(r'\n([ \t]+)"', read_text(path))
        text = json.dumps(document, ensure_ascii=False, indent=found[1] if found else 2)
        change.texts[path] = text.encode(errors="backslashreplace").decode() + "\n"


def _read(path: Path) -> Any:
    if not path.exists():
        return {"mcpServers": {}}
    try:
        read_config(path)
        return json.loads(read_text(path))
    except ConfigError as error:
        raise Refused(str(error)) from None
    except ValueError:  # UTF-16, which `read_config` takes
        raise Refused(_("Save %(path)s as UTF-8 first.") % {"path": path}) from None


def _servers(document: dict[str, Any]) -> dict[str, Any]:
    servers = document.get("mcpServers")
    return servers if isinstance(servers, dict) else document["servers"]


def _move(fields: dict[str, Any], url: str, has_new_headers: bool) -> None:
    if not is_http_address(url) or "…" in url:
        raise Refused(_("Give an address that begins with http:// or https://."), "url")
    if fields.get("headers") and not has_new_headers:
        raise Refused(_("The address has changed, so enter the headers again."), "headers")
    key = next((key for key in URL_KEYS if key in fields), "url")
    for old in {*URL_KEYS, *SECRET_KEYS} - {key}:
        fields.pop(old, None)
    fields[key] = url


def _header(header: tuple[str, str]) -> tuple[str, str]:
    name, value = (one_line(part, "headers") for part in header)
    if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and value.isascii()):
        raise Refused(_("A header must be ASCII, with no space in its name."), "headers")
    return name, value


def _check(fields: dict[str, Any]) -> None:
    try:
        ServerEntry.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise Refused(first_fault(error)) from None


def _describe(name: str, fields: dict[str, Any]) -> ServerInfo:
    is_command, headers = bool(fields.get("command")), fields.get("headers")
    return ServerInfo(
        name=name,
        url=shown_url(_url(fields)),
        transport="stdio" if is_command else _transport(fields),
        header_names=tuple(headers) if isinstance(headers, dict) else (),
        is_command=is_command,
        is_disabled=bool(fields.get("disabled")),
    )


def _url(fields: dict[str, Any]) -> str:
    return next((str(fields[key]) for key in URL_KEYS if fields.get(key)), "")


def _transport(fields: dict[str, Any]) -> str:
    return "sse" if str(fields.get("type")).lower() == "sse" else "http"


def shown_url(url: str) -> str:
    """Some services put the key in the query, and some in the path."""
    if not is_http_address(url):
        return url and "…"
    parts = urlsplit(url)
    steps = [s if re.fullmatch(r"[a-z-]{0,12}|v\d+", s) else "…" for s in parts.path.split("/")]
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{host}{'/'.join(steps)}{'?…' if parts.query else ''}"
