"""Writes a request in the OpenAI chat completions form."""

import re
from base64 import b32encode, b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from chat.agent.argument_names import tools_as_sent
from chat.agent.context import Request
from chat.agent.messages import AssistantMessage, Picture, ToolSchema, ToolUse, UserMessage
from chat.providers.body import option_fields, split_body
from chat.providers.profile import Profile
from chat.providers.schemas import strict_schema

NO_ANSWER = AssistantMessage("[No answer was given.]")
AWAITS_PICTURES = AssistantMessage("[Waiting for the pictures.]")
RETURNED = "[These pictures are from the tool results above, not from the user: {names}]"


def headers(profile: Profile, api_key: str) -> dict[str, str]:
    return {**profile.headers} | ({"Authorization": f"Bearer {api_key}"} if api_key else {})


def body_parts(profile: Profile, request: Request) -> list[bytes]:
    tools = [_tool(schema) for schema in tools_as_sent(request)]
    options = option_fields(profile, request.options)
    if profile.asks_for_usage:
        options["stream_options"] = {"include_usage": True}
    if request.options.marks_cache:
        # At the top level the mark follows the last block, so no message changes as it gets older.
        options["cache_control"] = {"type": "ephemeral"}
    if schema := request.options.enforced_schema:
        fitted = strict_schema(profile.schema_rules, schema)
        wanted = {"name": "answer", "strict": True, "schema": fitted}
        options["response_format"] = {"type": "json_schema", "json_schema": wanted}
    if request.options.requires_tool:
        options["tool_choice"] = "required"
    return split_body(options, {"tools": tools}, _messages(profile, request))


def _tool(schema: ToolSchema) -> dict[str, Any]:
    function = {
        "name": schema.name,
        "description": schema.description,
        "parameters": schema.parameters,
    }
    return {"type": "function", "function": function}


def _messages(profile: Profile, request: Request) -> Iterator[dict[str, Any]]:
    if request.system:
        yield {"role": "system", "content": request.system}
    awaits_answer = False
    for message in request.messages:
        if isinstance(message, UserMessage):
            if awaits_answer and profile.needs_turns:
                yield _assistant(profile, NO_ANSWER)
            yield _user(message)
        else:
            yield _assistant(profile, message)
            yield from (_result(profile, call) for call in message.tool_calls)
            yield from _returned_pictures(profile, message.pictures)
        awaits_answer = isinstance(message, UserMessage) or bool(message.tool_calls)


def _returned_pictures(profile: Profile, pictures: tuple[Picture, ...]) -> Iterator[dict[str, Any]]:
    """A tool's message holds only text, so its pictures follow in a user's."""
    if pictures:
        if profile.needs_turns:
            yield _assistant(profile, AWAITS_PICTURES)
        names = ", ".join(repr(picture.name) for picture in pictures)
        yield _user(UserMessage(RETURNED.format(names=names), pictures))


def _user(message: UserMessage) -> dict[str, Any]:
    if not message.pictures:
        return {"role": "user", "content": message.content}
    return {"role": "user", "content": [*_text(message.content), *map(_picture, message.pictures)]}


def _text(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _picture(picture: Picture) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": data_url(picture)}}


def data_url(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"


def _assistant(profile: Profile, message: AssistantMessage) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": "assistant"}
    if profile.thinking_parts and message.reasoning_content.strip():
        fields["content"] = [thinking_part(message.reasoning_content), *_text(message.content)]
    elif message.content.strip() or profile.takes_blank_content:
        fields["content"] = message.content
    if profile.reasoning_key:
        # With tools on offer, DeepSeek answers 400 if any assistant message lacks the key, final
        # answers included; "" passes. https://api-docs.deepseek.com/guides/thinking_mode
        fields[profile.reasoning_key] = message.reasoning_content or profile.no_reasoning
    if items := reasoning_details(profile, message):
        fields["reasoning_details"] = items
    if message.tool_calls:
        fields["tool_calls"] = list(_calls(profile, message))
    return fields


def thinking_part(reasoning: str) -> dict[str, Any]:
    return {"type": "thinking", "thinking": _text(reasoning)}


def reasoning_details(profile: Profile, message: AssistantMessage) -> list[Any]:
    details = _passback(profile, message, "reasoning_details")
    return [item for data in details for item in data["items"]]


def call_extras(profile: Profile, message: AssistantMessage, first_id: str) -> dict[str, Any]:
    """The `extra_content` of calls, by their ids."""
    extras = {data["id"]: data["value"] for data in _passback(profile, message, "extra_content")}
    # Gemini signs only the first of a reply's calls, and checks only that one.
    return {first_id: profile.unsigned_calls} | extras


def _passback(profile: Profile, message: AssistantMessage, kind: str) -> list[Mapping[str, Any]]:
    if kind not in profile.passback:
        return []
    return [each.data for each in message.passback if each.kind == kind]


def _calls(profile: Profile, message: AssistantMessage) -> Iterator[dict[str, Any]]:
    extras = call_extras(profile, message, message.tool_calls[0].id)
    for call in message.tool_calls:
        function = {"name": accepted_name(call.name), "arguments": call.arguments}
        fields: dict[str, Any] = {
            "id": accepted_id(profile, call.id),
            "type": "function",
            "function": function,
        }
        if extra := extras.get(call.id):
            fields["extra_content"] = extra
        yield fields


def _result(profile: Profile, call: ToolUse) -> dict[str, Any]:
    assert call.result is not None
    id = accepted_id(profile, call.id)
    return {"role": "tool", "tool_call_id": id, "content": call.result.content}


def accepted_id(profile: Profile, id: str) -> str:
    """The call's own id, or else nine letters and digits, which every provider accepts."""
    if re.fullmatch(profile.call_id, id):
        return id
    return b32encode(sha256(id.encode(errors="backslashreplace")).digest())[:9].decode()


def accepted_name(name: str) -> str:
    """A model can make a name up, and providers check those in the history too."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "_"
