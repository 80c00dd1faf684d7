"""Reads `providers.toml`. An error never quotes a value, as it may be a key."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from chat.agent.notices import Notice, joined
from chat.files.settings.reading import parse_toml, read_table, read_toml
from chat.providers.catalog import ProviderSettingError

NO_KEYS = Notice("providers_no_keys")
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
            raise ValueError(Notice("providers_bad_models"))
        return models

    @field_validator("key_variable")
    @classmethod
    def _refuse_a_key(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(joined(Notice("providers_bad_variable"), NO_KEYS))
        return name

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if _SECRET.search(name):
                raise ValueError(NO_KEYS)
            if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError(Notice("providers_bad_header"))
            if name.lower().startswith(("content-", "transfer-")):
                raise ValueError(Notice("providers_body_header", name=name))
        return {name.lower(): value for name, value in headers.items()}


class _ProvidersFile(_Section):
    providers: dict[str, Entry] = {}

    @field_validator("providers")
    @classmethod
    def _check_names(cls, providers: dict[str, Entry]) -> dict[str, Entry]:
        for name in providers:
            if not NAME.fullmatch(name):
                raise ValueError(Notice("providers_bad_name", name=repr(name)))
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
        return Notice("providers_sections")
    if len(steps) == 3:
        return Notice("provider_settings", names=", ".join(Entry.model_fields))
    if len(steps) == 5:
        return Notice("model_settings", names=", ".join(ModelEntry.model_fields))
    return Notice("price_settings", names=", ".join(PriceEntry.model_fields))
