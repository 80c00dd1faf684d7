"""Translates a caller's messages for Anthropic, and puts the signed thinking back."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace

from chat.agent.messages import AssistantMessage, ToolUse
from chat.agent.nesting import SAFE_DEPTH, is_deeper
from chat.agent.pictures import PICTURE_TYPES
from chat.providers.anthropic.messages import NO_TEXT, Block, plain_name, write_reply
from chat.providers.relay.errors import RelayError, invalid, unsupported
from chat.providers.relay.history import (
    SYSTEM_ROLES,
    parts_of,
    picture_url,
    split_data_url,
    text_of,
)
from chat.providers.relay.request import CallerRequest, Json, objects, optional, unknown_field
from chat.providers.relay.translation import FIELDS

EMPTY = [{"type": "text", "text": NO_TEXT}]


def untranslatable(param: str) -> RelayError:
    return unsupported(param, "Anthropic's protocol has nothing like it, so leave it out")


def check_known(sent: Json, path: str, known: Collection[str]) -> None:
    if param := unknown_field(sent, path, known):
        raise untranslatable(param)


def translate_messages(
    request: CallerRequest, replies: Mapping[int, AssistantMessage], with_thinking: bool
) -> tuple[Json, list[Json]]:
    """The `system` field, if there is one, and the messages.

    Anthropic has one system prompt, so later system messages join it, as in its own translation.
    """
    system: list[Block] = []
    messages: list[Json] = []
    results: list[Block] = []
    for index, (path, sent) in enumerate(objects(request.body, "messages")):
        if (role := sent["role"]) == "function":
            raise untranslatable(f"{path}.role")
        check_known(sent, path, ("role", "content", *FIELDS.get(role, ())))
        if role in SYSTEM_ROLES:
            system += _blocks(sent, path, ("text",))
        elif role == "tool":
            if not results:  # those of parallel calls must be in one message
                messages.append({"role": "user", "content": results})
            results.append(_result(sent, path))
        elif role == "user":
            results = []
            messages.append({"role": role, "content": _blocks(sent, path) or EMPTY})
        else:
            results = []
            blocks = _reply(sent, path, replies.get(index), with_thinking)
            messages.append({"role": role, "content": blocks})
    if not messages or messages[0]["role"] != "user":
        messages.insert(0, {"role": "user", "content": EMPTY})
    return {"system": system} if system else {}, messages


def _result(sent: Json, path: str) -> Block:
    result = {"type": "tool_result", "tool_use_id": plain_name(sent["tool_call_id"])}
    return result | ({"content": blocks} if (blocks := _blocks(sent, path)) else {})


def _reply(
    sent: Json, path: str, recorded: AssistantMessage | None, with_thinking: bool
) -> list[Block]:
    blocks = _blocks(sent, path, ("text", "refusal"))
    calls = tuple(_call(call, place) for place, call in objects(sent, "tool_calls", path))
    if not (calls or text_of(sent).strip()):
        return EMPTY
    if recorded and recorded.passback:
        # The places of the signed blocks are counted in the text as it was recorded.
        signed = write_reply(replace(recorded, tool_calls=calls), with_thinking)
        if marks := [block["cache_control"] for block in blocks if "cache_control" in block]:
            signed[-1]["cache_control"] = marks[-1]
        return signed
    refusal = optional(sent, "refusal", str, path)
    if calls or refusal.strip():
        blocks += write_reply(AssistantMessage(refusal, tool_calls=calls), with_thinking)
    return blocks


def _call(sent: Json, path: str) -> ToolUse:
    arguments = (sent["function"].get("arguments") or "").strip() or "{}"
    try:
        value = None if is_deeper(arguments, SAFE_DEPTH) else json.loads(arguments)
        json.dumps(value, allow_nan=False)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise invalid(f"{path}.function.arguments", "a JSON object, for Anthropic's protocol")
    return ToolUse(sent["id"], sent["function"]["name"], arguments)


def _blocks(
    sent: Json, path: str, kinds: Collection[str] = ("text", "image_url", "file")
) -> list[Block]:
    blocks = []
    for index, part in enumerate(parts_of(sent)):
        place, kind = f"{path}.content[{index}]", part["type"]
        if kind not in kinds:
            raise untranslatable(f"{place}.type")
        check_known(part, place, ("type", kind, "cache_control"))
        if kind == "image_url":
            block = _picture(part, f"{place}.image_url")
        elif kind == "file":
            block = _document(optional(part, "file", dict, place), f"{place}.file")
        elif (text := optional(part, kind, str, place)).strip():
            block = {"type": "text", "text": text}
        else:
            continue  # Anthropic refuses text that is only white space
        blocks.append(block | ({"cache_control": m} if (m := part.get("cache_control")) else {}))
    return blocks


def _picture(part: Json, path: str) -> Block:
    url, fields = picture_url(part), part.get("image_url")
    # Anthropic always reads a picture in full, which is what "high" asks for.
    if isinstance(fields, dict) and fields.get("detail") not in (None, "auto", "high"):
        raise untranslatable(f"{path}.detail")
    if url.lower().startswith(("https://", "http://")):
        return {"type": "image", "source": {"type": "url", "url": url}}
    return {"type": "image", "source": _source(url, PICTURE_TYPES, f"{path}.url")}


def _document(file: Json, path: str) -> Block:
    check_known(file, path, ("file_data", "filename"))
    url = optional(file, "file_data", str, path)
    block = {"type": "document", "source": _source(url, ["application/pdf"], f"{path}.file_data")}
    return block | ({"title": name} if (name := optional(file, "filename", str, path)) else {})


def _source(url: str, media_types: Collection[str], path: str) -> Json:
    media_type, data = split_data_url(url) or ("", "")
    media_type = media_type.replace("image/jpg", "image/jpeg")
    if media_type not in media_types or not data:
        raise invalid(path, f"a base64 data URL of {', '.join(media_types)}")
    return {"type": "base64", "media_type": media_type, "data": data}
