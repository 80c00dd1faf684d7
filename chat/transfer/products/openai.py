"""A plain list of messages, as OpenAI's API takes them. It has no branches, title or dates."""

from collections.abc import Iterator
from typing import Any

from chat.transfer.products.outline import (
    CITATION,
    FILE,
    PICTURE,
    RECORDING,
    Call,
    Node,
    Outline,
    Piece,
    Result,
    Text,
    Thought,
    as_text,
    counts_of,
    dropped,
    joined,
    left_out,
    unknown,
)

NAME = "openai"


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("messages"), list)


def read(document: Any) -> Outline:
    messages = document["messages"]
    nodes = {
        place: Node(place - 1, message["role"] == "user", list(_pieces(message)))
        for place, message in enumerate(messages)
    }
    prompts = [_text(each).text for each in messages if each["role"] in ("system", "developer")]
    return Outline(None, nodes, document.get("title"), system_prompt="\n\n".join(prompts))


def _pieces(message: Any) -> Iterator[Piece]:
    text = _text(message)
    match message["role"]:
        case "system" | "developer":
            yield counts_of(text)
        case "user":
            yield text
        case "tool" | "function":
            yield Result(text.text, message.get("tool_call_id"), message.get("name"))
            yield counts_of(text)
        case "assistant":
            yield Thought(_reasoning(message))
            yield from (text, Text(message.get("refusal") or ""))
            yield dropped(CITATION, len(message.get("annotations") or ()))
            yield from _calls(message)
        case role:
            raise ValueError(f"the role {role!r} is unknown")


def _reasoning(message: Any) -> str:
    if text := message.get("reasoning_content") or message.get("reasoning"):
        return as_text(text)
    details = message.get("reasoning_details") or ()
    return "".join(each.get("text") or each.get("summary") or "" for each in details)


def _calls(message: Any) -> Iterator[Piece]:
    for call in message.get("tool_calls") or ():
        match call:
            case {"function": dict(function)}:
                yield Call(function["name"], function.get("arguments"), call.get("id"))
            case {"custom": dict(custom)}:
                yield Call(custom["name"], {"input": custom.get("input")}, call.get("id"))
            case _:
                name = call.get("name") or call.get("type")
                yield Call(name, call.get("arguments") or call.get("args") or call, call.get("id"))
    if not message.get("tool_calls") and (legacy := message.get("function_call")):
        yield Call(legacy["name"], legacy.get("arguments"))


def _text(message: Any) -> Text:
    content = message.get("content") or ""
    texts = [Text(content)] if isinstance(content, str) else [_part(part) for part in content]
    texts += (left_out("a picture", PICTURE) for _ in message.get("images") or ())
    if audio := message.get("audio"):
        texts += (Text(audio.get("transcript") or ""), left_out("a recording", RECORDING))
    return joined(texts)


def _part(part: Any) -> Text:
    if "text" in part:
        return Text(part["text"])
    match kind := part.get("type"):
        case "refusal":
            return Text(part.get("refusal") or "")
        case "image_url" | "input_image" | "image":
            return left_out(kind, PICTURE)
        case "input_audio" | "video_url":
            return left_out(kind, RECORDING)
        case "file" | "input_file":
            return left_out((part.get("file") or part).get("filename") or kind, FILE)
    return unknown(kind, part.get(kind))
