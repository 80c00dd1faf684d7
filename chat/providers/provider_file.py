"""Reads `providers.toml`. An error never quotes a value, as it may be a key."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from chat.files.settings_file import parse_toml, read_table, read_toml
from chat.providers.catalog import ProviderSettingError

NO_KEYS = "Keys do not belong in this file. Put it in .env, and name its variable in key_variable."
NAME = re.compile(r"[a-z0-9_-]{1,40}")
_SECRET = re.compile(r"auth|api.?key|secret|password|^key$|^token$", re.I)

Dollars = Annotated[Decimal, Field(strict=False, ge=0, le=1_000_000)]
Count = Annotated[int, Field(gt=0)]


class _Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, str_strip_whitespace=True)


class PriceEntry(_Section):
    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_written: Dollars | None = None


class ModelEntry(_Section):
    window: Count | None = None
    max_tokens: Count | None = None
    max_tools: Count | None = None
    pictures: bool | None = None
    max_pictures: Count | None = None
    picture_bytes: Count | None = None
    price: PriceEntry | None = None


class Entry(_Section):
    profile: str = ""
    protocol: str = ""
    base_url: str = ""
    key_variable: str = ""
    model: str = ""
    models: dict[Annotated[str, Field(min_length=1)], ModelEntry] = {}
    offered: list[Annotated[str, Field(min_length=1)]] | None = None
    headers: dict[str, str] = {}

    @field_validator("models", mode="before")
    @classmethod
    def _allow_a_list(cls, models: Any) -> Any:
        if isinstance(models, list) and all(isinstance(name, str) for name in models):
            return {name: {} for name in models}
        if not isinstance(models, dict):
            raise ValueError("It must be a list of names, or a table for each model.")
        return models

    @field_validator("key_variable")
    @classmethod
    def _refuse_a_key(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(f"It must be a name in capitals, such as WORK_API_KEY. {NO_KEYS}")
        return name

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if _SECRET.search(name):
                raise ValueError(NO_KEYS)
            if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError("A header must be one line of ASCII, with no space in its name.")
            if name.lower().startswith(("content-", "transfer-")):
                raise ValueError(f"{name} describes the body, and cannot be changed.")
        return {name.lower(): value for name, value in headers.items()}


class _ProvidersFile(_Section):
    providers: dict[str, Entry] = {}

    @field_validator("providers")
    @classmethod
    def _check_names(cls, providers: dict[str, Entry]) -> dict[str, Entry]:
        for name in providers:
            if not NAME.fullmatch(name):
                raise ValueError(f"Spell {name!r} with up to 40 of a-z, 0-9, - and _.")
        return providers


def read_entries(path: Path) -> dict[str, Entry]:
    return read_toml(path, _ProvidersFile, ProviderSettingError, _advice, missing_ok=True).providers


def parse_entries(text: str, path: Path) -> dict[str, Entry]:
    """Of a text that is to be written to `path`."""
    table = parse_toml(text, path, ProviderSettingError)
    return read_table(table, str(path), _ProvidersFile, ProviderSettingError, _advice).providers


def _advice(steps: list[str]) -> str:
    if _SECRET.search(steps[-1]):
        return NO_KEYS
    if len(steps) == 1:
        return "Each provider's settings go under a line such as [providers.work]."
    if len(steps) == 3:
        return f"A provider has: {', '.join(Entry.model_fields)}."
    if len(steps) == 5:
        known = ", ".join(ModelEntry.model_fields)
        return f"A model has: {known}. Put its name in quotes if it holds a dot."
    return f"A price has: {', '.join(PriceEntry.model_fields)}."
