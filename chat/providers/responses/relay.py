"""Translates a caller's body to Responses. What has no translation is refused by name."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from chat.agent.messages import AssistantMessage, ToolUse
from chat.providers.body import split_body
from chat.providers.profile import Profile
from chat.providers.relay.errors import RelayError, invalid, unsupported
from chat.providers.relay.history import THOUGHTS, WORDS, parts_of, picture_url, text_of
from chat.providers.relay.request import (
    DELIVERY,
    CallerRequest,
    Json,
    objects,
    optional,
    required,
    token_limit,
    unknown_field,
)
from chat.providers.relay.translation import FIELDS, asked_for
from chat.providers.responses.request import (
    FEWEST_TOKENS,
    stateless_fields,
    write_reply,
    write_result,
)

# Those that both protocols have, and its own, which a caller can send as `extra_body`.
AS_WRITTEN = (
    *("temperature", "top_p", "parallel_tool_calls", "metadata", "service_tier", "user"),
    *("safety_identifier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
    *("truncation", "cache_control"),
)
TRANSLATED = (
    *("model", "messages", "n", "max_tokens", "max_completion_tokens", "reasoning_effort"),
    *("reasoning", "tools", "tool_choice", "response_format", "verbosity"),
)


def relay_parts(
    profile: Profile, model: str, request: CallerRequest, replies: Mapping[int, AssistantMessage]
) -> list[bytes]:
    sent = asked_for(request.body)
    _check_known(sent, "", (*AS_WRITTEN, *TRANSLATED, *DELIVERY))
    options = {"model": model, "stream": True} | stateless_fields(profile)
    options |= {key: sent[key] for key in AS_WRITTEN if key in sent}
    if limit := token_limit(sent):
        options["max_output_tokens"] = max(limit, FEWEST_TOKENS)
    if reasoning := _reasoning(sent):
        options["reasoning"] = reasoning
    if "tool_choice" in sent:
        options["tool_choice"] = _tool_choice(sent["tool_choice"])
    tools = [_tool(tool, path) for path, tool in objects(sent, "tools")]
    items = list(_items(profile, request, replies))
    if not items:
        raise invalid("messages", "an array with a message that is not empty")
    return split_body(options, {"tools": tools, "text": _text(sent)}, items, "input")


def _untranslatable(param: str) -> RelayError:
    why = "this provider is asked through the Responses protocol, which has nothing like it"
    return unsupported(param, f'{why}. Leave it out, or set the provider\'s protocol to "openai"')


def _check_known(sent: Json, path: str, known: Collection[str]) -> None:
    if param := unknown_field(sent, path, known):
        raise _untranslatable(param)


def _reasoning(sent: Json) -> Json:
    effort = optional(sent, "reasoning_effort", str)
    fields = {"effort": effort} if effort else {}
    if effort not in ("", "none"):
        fields["summary"] = "auto"
    return fields | dict(optional(sent, "reasoning", dict))


def _text(sent: Json) -> Json:
    wanted = optional(sent, "response_format", dict)
    if wanted.get("type") == "json_schema":
        named = required(wanted, "json_schema", dict, "response_format")
        wanted = {"type": "json_schema", "strict": False} | named
    fields = {"format": wanted, "verbosity": optional(sent, "verbosity", str)}
    return {key: value for key, value in fields.items() if value}


def _tool(sent: Json, path: str) -> Json:
    if sent.get("type") != "function":
        raise _untranslatable(f"{path}.type")
    _check_known(sent, path, ("type", "function"))
    function, inside = required(sent, "function", dict, path), f"{path}.function"
    _check_known(function, inside, ("name", "description", "parameters", "strict"))
    no_arguments = {"type": "object", "properties": {}, "additionalProperties": False}
    return {
        "type": "function",
        "name": required(function, "name", str, inside),
        "description": optional(function, "description", str, inside),
        "parameters": optional(function, "parameters", dict, inside) or no_arguments,
        "strict": optional(function, "strict", bool, inside),  # off, as in chat completions
    }


def _tool_choice(sent: Any) -> Any:
    match sent:
        case "auto" | "none" | "required":
            return sent
        case {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": list(tools)}}:
            return {"type": "allowed_tools", "mode": mode, "tools": [*map(_named_tool, tools)]}
    return _named_tool(sent)


def _named_tool(sent: Any) -> Json:
    match sent:
        case {"type": "function", "function": {"name": str(name)}}:
            return {"type": "function", "name": name}
    raise invalid("tool_choice", "`auto`, `none`, `required`, a function or `allowed_tools`")


def _items(
    profile: Profile, request: CallerRequest, replies: Mapping[int, AssistantMessage]
) -> Iterator[Json]:
    for index, (path, sent) in enumerate(objects(request.body, "messages")):
        if (role := sent["role"]) == "function":
            raise _untranslatable(f"{path}.role")
        _check_known(sent, path, ("role", "content", *FIELDS.get(role, ())))
        if role == "assistant":
            yield from write_reply(profile, _reply(sent, path, replies.get(index)))
        elif role == "tool":
            yield write_result(profile, sent["tool_call_id"], _content(sent, path))
        else:
            yield {"type": "message", "role": role, "content": _content(sent, path)}


def _reply(sent: Json, path: str, recorded: AssistantMessage | None) -> AssistantMessage:
    for index, part in enumerate(parts_of(sent)):
        if part["type"] not in WORDS + THOUGHTS:
            raise _untranslatable(f"{path}.content[{index}].type")
    calls = tuple(
        ToolUse(call["id"], call["function"]["name"], call["function"].get("arguments") or "{}")
        for call in sent.get("tool_calls") or ()
    )
    # The places of the items are counted in the text as it was recorded.
    reply = recorded if recorded and recorded.passback else AssistantMessage(text_of(sent))
    return replace(reply, tool_calls=calls)


def _content(sent: Json, path: str) -> str | list[Json]:
    if not isinstance(content := sent.get("content") or "", list):
        return str(content)
    return [_part(part, place) for place, part in objects(sent, "content", path)]


def _part(part: Json, path: str) -> Json:
    kind = part["type"]
    if kind not in ("text", "image_url", "file"):
        raise _untranslatable(f"{path}.type")
    _check_known(part, path, ("type", kind, "prompt_cache_breakpoint"))
    marks = {key: part[key] for key in ("prompt_cache_breakpoint",) if part.get(key)}
    if kind == "text":
        return {"type": "input_text", "text": part["text"]} | marks
    if kind == "file":
        return dict(required(part, "file", dict, path)) | {"type": "input_file"} | marks
    if not (url := picture_url(part)):
        raise invalid(f"{path}.image_url", "an object with a `url`")
    detail = part["image_url"].get("detail") if isinstance(part["image_url"], dict) else None
    return {"type": "input_image", "image_url": url, "detail": detail or "auto"} | marks
