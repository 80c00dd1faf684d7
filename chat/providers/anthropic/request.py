"""Writes a request in the Anthropic Messages form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chat.agent.argument_names import tools_as_sent
from chat.agent.context import Request
from chat.agent.messages import AnyMessage, AssistantMessage, ToolSchema
from chat.providers.anthropic.messages import (
    has_thinking,
    plain_name,
    starts_with_thinking,
    write_messages,
)
from chat.providers.body import option_fields, split_body
from chat.providers.profile import Profile
from chat.providers.schemas import strict_schema

VERSION = "2023-06-01"
BINDING_BETA = "thinking-binding-controls-2026-08-01"  # allows `block_binding`
DEFAULT_MAX_TOKENS = 8192  # the field is required, also where a profile names no limit
SMALLEST_BUDGET = 1024


def headers(profile: Profile, api_key: str) -> dict[str, str]:
    fields = {"anthropic-version": VERSION, **profile.headers}
    if controls_binding(profile):
        betas = (fields.get("anthropic-beta"), BINDING_BETA)
        fields["anthropic-beta"] = ",".join(filter(None, betas))
    return fields | ({"x-api-key": api_key} if api_key else {})


def body_parts(profile: Profile, request: Request) -> list[bytes]:
    options = option_fields(profile, request.options)
    if _mode(options) == "enabled":
        # The budget is part of `max_tokens`, which a small window lowers.
        most = options.get("max_tokens", DEFAULT_MAX_TOKENS) * 2 // 3
        options["thinking"]["budget_tokens"] = min(options["thinking"]["budget_tokens"], most)
        # With a thinking budget, such a loop gets 400 "Expected `thinking`", so it ends without.
        if _loop_began_without_thinking(request.messages) or most < SMALLEST_BUDGET:
            options = option_fields(profile, replace(request.options, thinking=False))
    with_thinking = _mode(options) != "disabled"
    if with_thinking and controls_binding(profile) and any(map(has_thinking, request.messages)):
        # A signature is tied to all before it, so a new system prompt or tool would get 400 for
        # ever. A model that made these blocks thinks by default if the request does not say.
        # https://platform.claude.com/docs/build-with-claude/preserved-thinking
        thinking = options.setdefault("thinking", {"type": "adaptive"})
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    options.setdefault("max_tokens", DEFAULT_MAX_TOKENS)
    if not profile.is_gateway:  # one in front of Bedrock or Vertex can answer 400 to this
        # At the top level the mark follows the last block, so no message changes as it gets older.
        options.setdefault("cache_control", {"type": "ephemeral"})
    if schema := request.options.enforced_schema:
        wanted = {"type": "json_schema", "schema": strict_schema(profile.schema_rules, schema)}
        options.setdefault("output_config", {})["format"] = wanted
    stable = _tool_fields(request) | {"system": request.system if request.system.strip() else ""}
    return split_body(options, stable, write_messages(request.messages, with_thinking))


def controls_binding(profile: Profile) -> bool:
    """A server that does not know the beta answers 400, so it goes only where it is needed."""
    return profile.binds_thinking and not profile.is_gateway


def _mode(options: dict[str, Any]) -> str | None:
    mode: str | None = options.get("thinking", {}).get("type")
    return mode


def _loop_began_without_thinking(messages: Sequence[AnyMessage]) -> bool:
    """Only an answer ends a tool loop. A user's words after the results join them."""
    first = None
    for message in messages:
        if isinstance(message, AssistantMessage):
            first = (first or message) if message.tool_calls else None
    return first is not None and not starts_with_thinking(first)


def _tool_fields(request: Request) -> dict[str, Any]:
    if tools := tools_as_sent(request):
        return {"tools": [_tool(schema) for schema in tools]}
    # A history with calls gets 400 "must define `tools`", so they are named and not allowed.
    replies = (each for each in request.messages if isinstance(each, AssistantMessage))
    names = dict.fromkeys(plain_name(call.name) for reply in replies for call in reply.tool_calls)
    gone = [_tool(ToolSchema(name, "Not available now.", {"type": "object"})) for name in names]
    return {"tools": gone, "tool_choice": {"type": "none"}} if gone else {}


def _tool(schema: ToolSchema) -> dict[str, Any]:
    return {
        "name": schema.name,
        "description": schema.description,
        "input_schema": schema.parameters,
    }
