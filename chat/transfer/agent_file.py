"""An agent as a TOML file. Reading what was written gives the same agent, to the character."""

import re
from pathlib import Path
from typing import Any

import tomlkit
from django.core.exceptions import ValidationError
from pydantic import BaseModel, ConfigDict, field_validator
from tomlkit.items import Item

from chat.agent.text import is_hidden
from chat.files.settings.reading import read_toml
from chat.models import Agent, AgentVersion

LONGEST_INLINE_LIST = 80  # characters


class BadAgentFile(Exception):
    """The message names the file, and the line or the key."""


class _AgentFile(BaseModel):
    """The keys and their types, in the order in which they are written. The models have limits."""

    model_config = ConfigDict(strict=True, extra="forbid")

    name: str
    title: str = ""
    description: str = ""
    instructions: str
    model: str = ""
    thinking: bool | None = None
    effort: str = ""
    temperature: float | None = None
    tools: list[str] | None = None
    tools_off: list[str] = []
    tools_on: list[str] = []
    starters: list[str] = []
    groups: list[str] = []
    everyone: bool = False

    @field_validator("*")
    @classmethod
    def _refuse_nul(cls, value: Any) -> Any:
        texts = value if isinstance(value, list) else [value]
        if any(isinstance(text, str) and "\0" in text for text in texts):
            raise ValueError("A NUL character cannot be stored.")
        return value


def read_agent(path: Path) -> tuple[str, AgentVersion]:
    """The name and an unsaved version. It makes no query, so the groups may not exist."""
    values = read_toml(path, _AgentFile, BadAgentFile, _advice).model_dump()
    name, draft = values.pop("name"), AgentVersion(**values)
    try:
        Agent(name=name).clean_fields(exclude=["owner", "current"])
        draft.clean_content()
    except ValidationError as error:
        raise refusal_of(path, error) from None
    return name, draft


def refusal_of(path: Path, error: ValidationError) -> BadAgentFile:
    """A model's field has the name of its key."""
    faults = (f"{key}: {' '.join(messages)}" for key, messages in error.message_dict.items())
    return BadAgentFile(f"{path}: {' '.join(faults)}")


def _advice(steps: list[str]) -> str:
    return f"An agent has: {', '.join(_AgentFile.model_fields)}."


def write_agent(name: str, version: AgentVersion) -> str:
    """A key that has its default is left out."""
    values, document = {"name": name} | version.content, tomlkit.document()
    for key, field in _AgentFile.model_fields.items():
        if values[key] != field.default:
            document[key] = toml_item(values[key])
    return document.as_string()


def toml_item(value: Any) -> Item:
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, list):
        array = tomlkit.array()
        for each in value:
            array.append(_string(each))
        return array.multiline(len(array.as_string()) > LONGEST_INLINE_LIST)
    return tomlkit.item(value)  # type: ignore[no-any-return]


def _string(text: str) -> Item:
    """tomlkit's own escaping lets through C1 controls and what reorders or hides text."""
    is_multiline = "\n" in text
    # Between triple quotes, only a quote that touches another could end the string.
    special = r'\\|"(?="|\Z)' if is_multiline else r'\\|"'
    text = re.sub(special, r"\\\g<0>", text)
    text = "".join(_escape(each) if is_hidden(each) else each for each in text)
    # TOML drops a line break that follows the opening quotes.
    return tomlkit.string("\n" * is_multiline + text, multiline=is_multiline, escape=False)


def _escape(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
