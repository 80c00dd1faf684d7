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

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
TYPES = ("", "stdio", "http", "streamablehttp", "sse")


class ConfigError(Exception):
    pass


def _expand(text: str) -> str:
    def look_up(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in os.environ:
            raise ValueError(f"the variable {name} is not set")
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
        raise ValueError('write true, false or {"except": ["a_tool_that_needs_none"]}')

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if re.sub(r"[-_]", "", self.type.lower()) not in TYPES:
            raise ValueError(f"the type {self.type!r} is not supported; use stdio, http or sse")
        if bool(self.command) == bool(self.url):
            raise ValueError('give either a "command" or a "url"')
        try:
            if self.url:
                HttpUrl(self.url)
        except ValueError:
            raise ValueError('"url" must be an address like https://example.com/mcp') from None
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
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON has no comments or trailing commas, and a backslash is written twice."
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}.") from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} is given twice; remove or rename one")
    return dict(pairs)


def _find_servers(document: object) -> dict[str, Any]:
    match document:
        case {"mcpServers": dict(servers)} | {"servers": dict(servers)}:  # the second is VS Code's
            return servers
    raise ValueError('it must have the form {"mcpServers": {"a name": {...}}}')


def _is_disabled(name: str, fields: object) -> bool:
    if not isinstance(fields, dict):
        raise ValueError(f'the server {name!r} must be an object with a "command" or a "url"')
    if not isinstance(disabled := fields.get("disabled") or False, bool):
        raise ValueError(f"in the server {name!r}, disabled: write true or false, without quotes")
    return disabled


def _read_entry(name: str, fields: dict[str, Any], folder: Path) -> ServerEntry:
    # Ignored like other unknown keys, a misspelling would open the server to every user.
    if typos := get_close_matches("permission", fields.keys() - {"permission"}, cutoff=0.85):
        raise ValueError(f"in the server {name!r}, write {typos[0]!r} as 'permission'")
    try:
        entry = ServerEntry.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        detail = error.errors()[0]
        parts = [".".join(map(str, detail["loc"])), detail["msg"].removeprefix("Value error, ")]
        raise ValueError(f"in the server {name!r}, {': '.join(filter(None, parts))}") from None
    return entry.model_copy(update={"cwd": str(folder / os.path.expanduser(entry.cwd))})  # noqa: PTH111
