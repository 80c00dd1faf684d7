"""Writes a history as Anthropic's messages. None of them depends on its neighbours."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from chat.agent.messages import AnyMessage, AssistantMessage, Picture, ToolUse, UserMessage
from chat.agent.pictures import PICTURE_TYPES
from chat.providers.anthropic.stream import PASSBACK

Block = dict[str, Any]

MAX_NAME = 64
THINKING = ("thinking", "redacted_thinking")
NO_TEXT = "[Empty]"  # Anthropic refuses text that is only white space
NO_PICTURE = "[The picture {name!r} is left out, because this model cannot read its format.]"


def write_messages(messages: Sequence[AnyMessage], with_thinking: bool) -> Iterator[dict[str, Any]]:
    """Two user messages may follow each other: Anthropic joins them itself."""
    if messages and isinstance(messages[0], AssistantMessage):
        yield {"role": "user", "content": _text(NO_TEXT)}
    for message in messages:
        if isinstance(message, UserMessage):
            blocks = [*map(_picture, message.pictures), *_text(message.content)]
            yield {"role": "user", "content": blocks or _text(NO_TEXT)}
            continue
        yield {"role": "assistant", "content": write_reply(message, with_thinking)}
        if message.tool_calls:
            yield {"role": "user", "content": [_result(call) for call in message.tool_calls]}


def has_thinking(message: AnyMessage) -> bool:
    return isinstance(message, AssistantMessage) and any(
        item.kind == PASSBACK and item.data["block"] for item in message.passback
    )


def starts_with_thinking(message: AssistantMessage) -> bool:
    return write_reply(message, with_thinking=True)[0]["type"] in THINKING


def plain_name(name: str) -> str:
    """An id or name that Anthropic takes, which Kimi's `functions.get_weather:0` is not."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME]
    if name and plain == name:
        return name
    digest = sha256(name.encode()).hexdigest()[:12]  # keeps apart names that now look alike
    return f"{plain[: MAX_NAME - len(digest) - 1]}_{digest}"


def write_reply(message: AssistantMessage, with_thinking: bool) -> list[Block]:
    """The reply's blocks in the order in which they came."""
    blocks: list[Block] = []
    characters = calls = 0
    for place in (item.data for item in message.passback if item.kind == PASSBACK):
        blocks += _text(message.content[characters : place["characters"]])
        blocks += map(_call, message.tool_calls[calls : place["calls"]])
        characters, calls = place["characters"], place["calls"]
        if with_thinking and place["block"]:
            # Recorded requests have the keys in this order, and are verified against it.
            blocks.append(dict(sorted(place["block"].items())))
    blocks += _text(message.content[characters:])
    blocks += map(_call, message.tool_calls[calls:])
    # A reply that was stopped after a thought gets 400 "The final block ... cannot be `thinking`".
    while blocks[-1]["type"] in THINKING:
        blocks.pop()
    return blocks


def _text(text: str) -> list[Block]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _picture(picture: Picture) -> Block:
    if picture.media_type not in PICTURE_TYPES or not picture.data:
        return {"type": "text", "text": NO_PICTURE.format(name=picture.name)}
    data = b64encode(picture.data).decode()
    source = {"type": "base64", "media_type": picture.media_type, "data": data}
    return {"type": "image", "source": source}


def _call(call: ToolUse) -> Block:
    return {
        "type": "tool_use",
        "id": plain_name(call.id),
        "name": plain_name(call.name),
        "input": json.loads(call.arguments),
    }


def _result(call: ToolUse) -> Block:
    assert call.result is not None
    blocks = [*_text(call.result.content), *map(_picture, call.pictures)]
    return {
        "type": "tool_result",
        "tool_use_id": plain_name(call.id),
        "content": blocks or _text(NO_TEXT),
        "is_error": call.result.is_error,
    }
