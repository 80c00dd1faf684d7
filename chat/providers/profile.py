"""What can differ between providers, and between the models of one provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from chat.providers.schemas import SchemaRules

MB = 1_000_000


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    label: str
    protocol: str = "openai"
    base_url: str = ""
    key_name: str = ""
    default_model: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    lists_models: bool = True
    is_gateway: bool = False  # another server that speaks the vendor's dialect, but may lag behind

    # Fields added to every request, and to those with thinking on or off.
    always: Mapping[str, Any] = field(default_factory=dict)
    thinking_on: Mapping[str, Any] = field(default_factory=dict)
    thinking_off: Mapping[str, Any] = field(default_factory=dict)
    efforts: tuple[str, ...] = ()
    effort_field: tuple[str, ...] = ("reasoning_effort",)  # the keys that lead to it
    max_temperature: float | None = 2.0  # None for a model that takes none
    temperature_with_thinking: bool = True  # whether it takes one beside `thinking_on`
    asks_for_usage: bool = True  # with `stream_options`
    needs_cache_mark: bool = False  # whether it caches a prompt only for `cache_control`
    needs_plain_arguments: bool = False  # whether it refuses a name such as `$filter`
    max_tools: int | None = None
    schema_rules: SchemaRules | None = None  # of its JSON schema mode, if it has one
    can_require_tool: bool = False  # whether it takes `tool_choice: "required"`, unless it thinks
    pictures: bool = False
    # In one request. Base64 adds a third to the bytes, and the text needs room beside them.
    max_pictures: int = 20
    picture_bytes: int = 12 * MB  # for a body of 20 MB

    # The key under which past reasoning goes back. Empty where the provider refuses it.
    reasoning_key: str = ""
    no_reasoning: str = ""  # sent under that key for a reply that had none
    thinking_parts: bool = False  # whether it goes back as a part of the content instead
    passback: tuple[str, ...] = ()  # the kinds of `Passback` that go back
    # The `extra_content` for tool calls that came without any, such as another model's.
    unsigned_calls: Mapping[str, Any] = field(default_factory=dict)
    encrypts_reasoning: bool = True  # whether the Responses protocol may ask it to
    binds_thinking: bool = False  # whether a signature also covers all that precedes it
    call_id: str = ".+"  # a pattern for the ids that it accepts
    takes_blank_content: bool = True  # beside tool calls
    needs_turns: bool = False  # whether a user message may only follow an answer

    window: int = 32_768
    max_tokens: int | None = None
    max_tokens_field: str = "max_tokens"
    overflow: str = ""  # a pattern that finds, in an error, that the request was too long
    may_drop_history: bool = False  # whether it may leave old messages out instead, unannounced

    # What differs for models whose name a pattern finds. Later entries win.
    models: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def recorded_name(self) -> str:
        """Its key in `RECORDED_PROFILES`. The name comes first."""
        return f"{self.name}+responses" if self.protocol == "responses" else self.name

    def for_model(self, model: str) -> "Profile":
        profile = self
        for pattern, changes in self.models.items():
            if re.search(pattern, model):
                profile = replace(profile, **changes)
        return profile
