"""Reads the `mcpServers` file that MCP clients have in common."""

import json
import os
import re
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    field_validator,
    model_validator,
)

from chat.agent.notices import Notice

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
TYPES = ("", "stdio", "http", "streamablehttp", "sse")


class ConfigError(Exception):
    pass


def _expand(text: str) -> str:
    def look_up(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in os.environ:
            raise ValueError(Notice("mcp_file_variable_unset", name=name))
        return os.environ.get(name) or default or ""

    return VARIABLE.sub(look_up, text)


def _spell(value: object) -> object:
    """People write a port or a switch without quotes."""
    return json.dumps(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_spell), AfterValidator(_expand)]
Trimmed = Annotated[Text, AfterValidator(str.strip)]


class OAuthClient(BaseModel):
    """For a server that does not let clients register themselves, or suggests the wrong scopes."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    client_id: Trimmed = Field(default="", validation_alias=AliasChoices("client_id", "clientId"))
    client_secret: Trimmed = Field(
        default="", validation_alias=AliasChoices("client_secret", "clientSecret"), repr=False
    )
    issuer: Trimmed = ""
    scopes: list[Trimmed] | None = None

    @model_validator(mode="before")
    @classmethod
    def _ignore_switch(cls, value: object) -> object:
        """Other clients have `"oauth": true`. Here the server's answer decides."""
        return {} if isinstance(value, bool) else value

    @field_validator("scopes", mode="before")
    @classmethod
    def _split_scopes(cls, value: object) -> object:
        return value.split() if isinstance(value, str) else value


class ServerEntry(BaseModel):
    """One server. Keys that only other clients know are ignored."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    type: str = ""
    command: Trimmed = ""
    args: list[Text] = Field([], repr=False)
    env: dict[str, Text] = Field({}, repr=False)
    cwd: Trimmed = ""
    url: Trimmed = Field(
        "", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False
    )
    headers: dict[str, Trimmed] = Field({}, repr=False)
    oauth: OAuthClient = OAuthClient()
    approval: bool | frozenset[str] = True  # a set holds the exceptions
    permission: str = Field("", pattern=r"^(\w+\.\S+)?$")

    @field_validator("approval", mode="plain")
    @classmethod
    def _read_approval(cls, value: object) -> bool | frozenset[str]:
        match value:
            case bool():
                return value
            case {"except": list(names)} if all(isinstance(name, str) for name in names):
                return frozenset(names)
        # A bare list could as well mean the tools that do need approval.
        raise ValueError(Notice("mcp_file_bad_approval"))

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if re.sub(r"[-_]", "", self.type.lower()) not in TYPES:
            raise ValueError(Notice("mcp_file_bad_type", type=repr(self.type)))
        if bool(self.command) == bool(self.url):
            raise ValueError(Notice("mcp_file_command_or_url"))
        try:
            if self.url:
                HttpUrl(self.url)
        except ValueError:
            raise ValueError(Notice("mcp_file_bad_url")) from None
        return self

    @property
    def is_sse(self) -> bool:
        return self.type.lower() == "sse"

    @property
    def takes_accounts(self) -> bool:
        """Whether users may connect their own, should the server ask for that."""
        return bool(self.url) and "authorization" not in map(str.lower, self.headers)

    def needs_approval(self, tool: str) -> bool:
        return self.approval if isinstance(self.approval, bool) else tool not in self.approval


def read_config(path: Path) -> dict[str, ServerEntry]:
    """The servers that are switched on, by name. Errors never quote a value: it may be a key."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_refuse_repeats)
        return {
            name: _read_entry(name, fields, path.parent)
            for name, fields in sorted(_find_servers(document).items())
            if not _is_disabled(name, fields)
        }
    except OSError as error:
        raise ConfigError(Notice("settings_unreadable", path=path, cause=error.strerror)) from None
    except json.JSONDecodeError as error:
        line, column = error.lineno, error.colno
        fault = Notice("mcp_file_bad_json", path=path, line=line, column=column, cause=error.msg)
        raise ConfigError(fault) from None
    except UnicodeDecodeError:
        raise ConfigError(Notice("mcp_file_not_utf8", path=path)) from None
    except (ValueError, RecursionError) as error:
        fault = Notice("fault_at", place=path, fault=error)
        raise ConfigError(Notice("sentence", text=fault)) from None


def first_fault(error: ValidationError) -> str:
    """In our validator's words, or else in pydantic's."""
    detail = error.errors()[0]
    return str(detail["ctx"]["error"]) if detail["type"] == "value_error" else detail["msg"]


def _fault_in(server: str, fault: str) -> ValueError:
    return ValueError(Notice("mcp_file_in_server", name=repr(server), fault=fault))


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(Notice("mcp_file_repeat", key=repr(key)))
    return dict(pairs)


def _find_servers(document: object) -> dict[str, Any]:
    match document:
        case {"mcpServers": dict(servers)} | {"servers": dict(servers)}:  # the second is VS Code's
            return servers
    raise ValueError(Notice("mcp_file_form"))


def _is_disabled(name: str, fields: object) -> bool:
    if not isinstance(fields, dict):
        raise ValueError(Notice("mcp_file_not_an_object", name=repr(name)))
    if not isinstance(disabled := fields.get("disabled") or False, bool):
        raise _fault_in(name, Notice("mcp_file_bad_switch"))
    return disabled


def _read_entry(name: str, fields: dict[str, Any], folder: Path) -> ServerEntry:
    # Ignored like other unknown keys, a misspelling would open the server to every user.
    if typos := get_close_matches("permission", fields.keys() - {"permission"}, cutoff=0.85):
        raise _fault_in(name, Notice("mcp_file_misspelt", key=repr(typos[0])))
    try:
        entry = ServerEntry.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        fault = first_fault(error)
        if place := ".".join(map(str, error.errors()[0]["loc"])):
            fault = Notice("fault_at", place=place, fault=fault)
        raise _fault_in(name, fault) from None
    return entry.model_copy(update={"cwd": str(folder / os.path.expanduser(entry.cwd))})  # noqa: PTH111
