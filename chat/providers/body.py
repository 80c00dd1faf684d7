"""Serialises a request body in parts: its options, its tools, and one part for each message."""

import json
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from chat.agent.context import Options
from chat.providers.profile import Profile

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def option_fields(profile: Profile, options: Options) -> dict[str, Any]:
    """The model and its switches, in the profile's words."""
    thinking = profile.thinking_on if options.thinking else profile.thinking_off
    fields = deepcopy({"model": options.model, "stream": True, **profile.always, **thinking})
    if options.thinking and options.effort in profile.efforts:
        *path, key = profile.effort_field
        parent: Any = fields
        for step in path:
            parent = parent.setdefault(step, {})
        parent[key] = options.effort
    if options.temperature is not None:
        fields["temperature"] = options.temperature
    if options.max_tokens:
        fields[profile.max_tokens_field] = options.max_tokens
    return fields


def split_body(
    options: Mapping[str, Any],
    stable: Mapping[str, Any],
    messages: Iterable[Mapping[str, Any]],
    messages_key: str = "messages",
) -> list[bytes]:
    """Parts that join to one JSON object. `stable` holds large fields that seldom change."""
    parts = [_encode(options)[:-1]]
    parts += (f",{_encode(key)}:{_encode(value)}" for key, value in stable.items() if value)
    separator = f',"{messages_key}":['
    for message in messages:
        parts.append(separator + _encode(message))
        separator = ","
    parts.append("]}")
    # Half of a surrogate pair, which a caller of `/v1/` can send, becomes its JSON escape again.
    return [part.encode(errors="backslashreplace") for part in parts]
