"""LibreChat: one conversation a file, whose messages are a list or nest in their `children`."""

import re
from collections.abc import Iterator
from typing import Any

from chat.transfer.products.outline import (
    CITATION,
    FILE,
    PICTURE,
    Call,
    Failed,
    Node,
    Outline,
    Piece,
    Result,
    Text,
    Thought,
    as_text,
    left_out,
    unknown,
)

NAME = "librechat"

# Its web search asks the model for ChatGPT's characters, and some models spell out the escapes.
_CITATION = re.compile(r"(?:\ue202|\\ue202)turn\d+[a-z]+\d+")
_AROUND_CITATIONS = re.compile(r"[\ue200-\ue204\ue206]|\\ue20[0-46]")
# How it stored reasoning before messages had parts.
_THINKING = re.compile(r"\s*+:::thinking(.*?):::", re.DOTALL)


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"messages": [{"role": _} as first, *_]} if "isCreatedByUser" not in first:
            return False  # OpenAI's messages, which someone has saved with an id
    return "conversationId" in document and ("messages" in document or "messagesTree" in document)


def read(document: Any) -> Outline:
    options = document.get("options") or {}
    nodes = {each["messageId"]: _node(each, options.get("model")) for each in messages(document)}
    has_times = all(node.time for node in nodes.values())
    return Outline(
        document["conversationId"],
        nodes,
        document.get("title"),
        leaf=None if has_times else next(reversed(nodes)),
        system_prompt=options.get("promptPrefix") or options.get("system") or "",
        is_archived=options.get("isArchived") is True,
    )


def messages(document: Any) -> Iterator[Any]:
    """All of them in the file's order, each without its `children`."""
    roots = document.get("messagesTree") or document.get("messages") or []
    waiting = [(None, root) for root in reversed(roots)]
    while waiting:
        parent, message = waiting.pop()
        yield {"parentMessageId": parent} | message | {"children": []}
        children = reversed(message.get("children") or ())
        waiting += [(message.get("messageId"), child) for child in children]


def _node(message: Any, model: str | None) -> Node:
    is_user = bool(message["isCreatedByUser"])
    pieces = [piece for part in message.get("content") or () if part for piece in _part(part)]
    if not any(isinstance(piece, Text) and piece.text and not piece.left_out for piece in pieces):
        pieces += _own_text(message, is_user)
    if message.get("error") and not (is_user or any(isinstance(p, Failed) for p in pieces)):
        pieces.append(Failed(""))
    for file in (*(message.get("files") or ()), *(message.get("attachments") or ())):
        pieces.append(_file(file))
    return Node(
        message["parentMessageId"],
        is_user,
        [*(Text(f"> {quote}") for quote in message.get("quotes") or ()), *pieces],
        message.get("createdAt"),
        None if is_user else message.get("model") or model,
        not message.get("unfinished"),
    )


def _own_text(message: Any, is_user: bool) -> Iterator[Piece]:
    text = message.get("text") or ""
    if is_user:
        yield Text(text)
        return
    for plugin in filter(None, (message.get("plugin"), *(message.get("plugins") or ()))):
        yield Call(plugin.get("latest"), {"inputs": plugin.get("inputs")})
        yield Result(as_text(plugin.get("outputs")))
    if found := _THINKING.match(text):
        yield Thought(found[1].strip())
        text = text[found.end() :].lstrip()
    yield Failed(text) if text and message.get("error") else _without_citations(text)


def _part(part: Any) -> Iterator[Piece]:
    match kind := part.get("type"):
        case "text":
            yield _without_citations(_value(part.get("text")))
        case "think":
            yield Thought(_value(part.get("think")))
        case "error":
            yield Failed(as_text(part.get("error")) or _value(part.get("text")))
        case "tool_call":
            yield from _call(part["tool_call"])
        case "image_file" | "image_url":
            yield left_out((part.get("image_file") or {}).get("filename") or "a picture", PICTURE)
        case _:
            yield unknown(kind, part.get(kind) or part.get("text"))


def _call(call: Any) -> Iterator[Piece]:
    """An agent's has its fields at the top, and an assistant's under the name of its type."""
    kind = call.get("type")
    fields = call | (call.get(kind) or {})
    arguments = fields.get("args") or fields.get("arguments")
    if "input" in fields:
        arguments = {"code": fields["input"]}
    yield Call(fields.get("name") or kind, arguments, call.get("id"))
    if (output := fields.get("output", fields.get("outputs"))) is not None:
        yield Result(as_text(output), call.get("id"))


def _file(file: Any) -> Text:
    kind, name = file.get("type") or "", file.get("filename")
    if not name and kind in file:  # a tool's own data, such as the sources of a search
        return unknown(kind)
    if text := file.get("text"):
        return Text(f"[{name or 'Pasted text'}]\n{text}")
    return left_out(name, PICTURE if kind.startswith("image") else FILE)


def _value(text: Any) -> str:
    return (text.get("value") if isinstance(text, dict) else text) or ""


def _without_citations(text: str) -> Text:
    rest, count = _CITATION.subn("", text)
    return Text(_AROUND_CITATIONS.sub("", rest), (CITATION,) * count) if count else Text(text)
