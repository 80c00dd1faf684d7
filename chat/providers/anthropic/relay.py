"""Translates a caller's options for Anthropic. What has no translation is refused by name."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from chat.agent.messages import AssistantMessage
from chat.providers.anthropic.messages import THINKING
from chat.providers.anthropic.relay_messages import check_known, translate_messages, untranslatable
from chat.providers.anthropic.request import DEFAULT_MAX_TOKENS, SMALLEST_BUDGET, controls_binding
from chat.providers.profile import Profile
from chat.providers.relay.errors import invalid, unsupported
from chat.providers.relay.request import (
    DELIVERY,
    CallerRequest,
    Json,
    in_parts,
    objects,
    optional,
    required,
    token_limit,
)
from chat.providers.relay.translation import asked_for

# Anthropic's own fields, which a caller can send as `extra_body`, and those that both have.
AS_WRITTEN = ("temperature", "top_p", "top_k", "thinking", "output_config", "cache_control")
TRANSLATED = (
    *("model", "messages", "n", "max_tokens", "max_completion_tokens", "stop", "reasoning_effort"),
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "service_tier"),
    *("user", "safety_identifier"),
)
# These too ask for nothing here.
DEFAULTS: Json = {"verbosity": "medium", "temperature": 1, "top_p": 1}
CHOICES = {"auto": "auto", "none": "none", "required": "any"}
TIERS = {"auto": "auto", "default": "standard_only"}
BUDGETS = {"minimal": SMALLEST_BUDGET, "low": 2048, "medium": 8192, "high": 16_384}


def relay_parts(
    profile: Profile, model: str, request: CallerRequest, replies: Mapping[int, AssistantMessage]
) -> list[bytes]:
    sent = asked_for(request.body, DEFAULTS)
    check_known(sent, "", (*AS_WRITTEN, *TRANSLATED, *DELIVERY))
    limit = token_limit(sent) or profile.max_tokens or DEFAULT_MAX_TOKENS
    body: Json = {"model": model, "stream": True, "max_tokens": limit}
    body |= _reasoning(profile, sent, body["max_tokens"])
    config = body.pop("output_config", {}) | _format(sent) | optional(sent, "output_config", dict)
    body |= {key: sent[key] for key in AS_WRITTEN if key in sent} | dict(_renamed(sent))
    if config:
        body["output_config"] = config
    thinking = optional(body, "thinking", dict)
    system, messages = translate_messages(request, replies, thinking.get("type") != "disabled")
    if "thinking" not in sent:
        body |= _fitted_thinking(profile, thinking, messages)
    return in_parts(body | _tool_fields(sent, messages) | system | {"messages": messages})


def _renamed(sent: Json) -> Iterator[tuple[str, Any]]:
    if stop := sent.get("stop"):
        yield "stop_sequences", [stop] if isinstance(stop, str) else optional(sent, "stop", list)
    if user := optional(sent, "safety_identifier", str) or optional(sent, "user", str):
        yield "metadata", {"user_id": user}
    if tier := optional(sent, "service_tier", str):
        if tier not in TIERS:
            raise untranslatable("service_tier")
        yield "service_tier", TIERS[tier]


def _reasoning(profile: Profile, sent: Json, max_tokens: int) -> Json:
    if not (effort := optional(sent, "reasoning_effort", str)):
        return {}
    if effort == "none":
        return deepcopy(dict(profile.thinking_off))
    fields = deepcopy(dict(profile.thinking_on))
    has_budget = "budget_tokens" in fields.get("thinking", {})
    level = "low" if effort == "minimal" else effort
    if has_budget and effort in BUDGETS:
        # The budget is part of `max_tokens`, and must leave room for an answer.
        if max_tokens <= SMALLEST_BUDGET:
            why = f"this model thinks only with a token limit above {SMALLEST_BUDGET}"
            raise unsupported("reasoning_effort", why)
        most = max(max_tokens * 2 // 3, SMALLEST_BUDGET)
        fields["thinking"]["budget_tokens"] = min(BUDGETS[effort], most)
    elif level in profile.efforts:
        fields["output_config"] = {"effort": level}
    else:
        levels = ", ".join(["none", *(BUDGETS if has_budget else profile.efforts)])
        raise unsupported("reasoning_effort", f"this model takes only {levels}")
    return fields


def _fitted_thinking(profile: Profile, thinking: Json, messages: list[Json]) -> Json:
    """Avoids the two refusals that `request.body_parts` describes."""
    replies = [each["content"] for each in messages if each["role"] == "assistant"]
    first = None
    for blocks in replies:
        first = (first or blocks) if any(each["type"] == "tool_use" for each in blocks) else None
    if thinking.get("type") == "enabled" and first and first[0]["type"] not in THINKING:
        return {"thinking": {"type": "disabled"}}
    is_signed = any(each["type"] in THINKING for blocks in replies for each in blocks)
    if is_signed and controls_binding(profile):
        binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
        return {"thinking": (thinking or {"type": "adaptive"}) | binding}
    return {}


def _format(sent: Json) -> Json:
    wanted = optional(sent, "response_format", dict)
    if wanted.get("type") in (None, "text"):
        return {}
    if wanted["type"] != "json_schema":
        raise unsupported("response_format", "Anthropic's only JSON mode is `json_schema`")
    path = "response_format.json_schema"
    named = required(wanted, "json_schema", dict, "response_format")
    check_known(named, path, ("name", "description", "schema", "strict"))
    schema = required(named, "schema", dict, path)
    if about := optional(named, "description", str, path):
        own = optional(schema, "description", str, f"{path}.schema")
        schema = schema | {"description": "\n\n".join(filter(None, dict.fromkeys([about, own])))}
    return {"format": {"type": "json_schema", "schema": schema}}


def _tool_fields(sent: Json, messages: list[Json]) -> Json:
    tools = [_tool(tool, path) for path, tool in objects(sent, "tools")]
    choice = _tool_choice(sent.get("tool_choice", "auto"))
    if not tools:
        if choice["type"] not in ("auto", "none"):
            raise invalid("tool_choice", "`auto` or `none` when there are no `tools`")
        # A history with calls gets 400 "must define `tools`", so they are named and not allowed.
        blocks = (block for message in messages for block in message["content"])
        names = dict.fromkeys(block["name"] for block in blocks if block["type"] == "tool_use")
        gone = [{"name": name, "input_schema": {"type": "object"}} for name in names]
        return {"tools": gone, "tool_choice": {"type": "none"}} if gone else {}
    is_serial = "parallel_tool_calls" in sent and not optional(sent, "parallel_tool_calls", bool)
    if is_serial and choice["type"] != "none":
        choice["disable_parallel_tool_use"] = True
    return {"tools": tools} | ({} if choice == {"type": "auto"} else {"tool_choice": choice})


def _tool_choice(sent: Any) -> Json:
    match sent:
        case str() if sent in CHOICES:
            return {"type": CHOICES[sent]}
        case {"type": "function", "function": {"name": str(name)}}:
            return {"type": "tool", "name": name}
    raise unsupported("tool_choice", "Anthropic takes `auto`, `none`, `required` or one function")


def _tool(sent: Json, path: str) -> Json:
    if sent.get("type") != "function":
        raise untranslatable(f"{path}.type")
    check_known(sent, path, ("type", "function", "cache_control"))
    function, inside = required(sent, "function", dict, path), f"{path}.function"
    check_known(function, inside, ("name", "description", "parameters", "strict"))
    tool = {
        "name": required(function, "name", str, inside),
        "description": optional(function, "description", str, inside),
        "input_schema": {"type": "object"} | optional(function, "parameters", dict, inside),
        "strict": optional(function, "strict", bool, inside),
        "cache_control": sent.get("cache_control"),
    }
    return {key: value for key, value in tool.items() if value}
