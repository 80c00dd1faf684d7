"""Open WebUI: a `history` of messages, with `output` items or with `<details>` in their text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from typing import Any
from uuid import uuid4

from chat.transfer.products.outline import (
    CITATION,
    FILE,
    HIDDEN,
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
    counts_of,
    dropped,
    joined,
    left_out,
    unknown,
)

NAME = "open-webui"

# A body stops at the next opening, so that many which are never closed take linear time.
_DETAILS = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>'
    r"\s*+(?:<summary>[^<]*</summary>)?+"
    r'((?:(?!<details type=").)*?)</details>',
    re.DOTALL,
)
_CODE = re.compile(r"```(\w*)\n(.*)\n```(.*)", re.DOTALL)


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"chat": {"history": _}} | {"history": _}:
            return True
    return False


def read(document: Any) -> Outline:
    chat = document.get("chat") or document
    folder = document.get("folder_id")  # the export lacks its name
    return Outline(
        document.get("id"),
        {id: _node(message) for id, message in chat["history"]["messages"].items()},
        document.get("title") or chat.get("title"),
        document.get("created_at") or chat.get("timestamp"),
        chat["history"].get("currentId"),
        (chat.get("params") or {}).get("system") or chat.get("system") or "",
        is_archived=document.get("archived") is True,
        is_pinned=document.get("pinned") is True,
        folder=f"Open WebUI {str(folder)[:8]}" if folder else "",
    )


def _node(message: Any) -> Node:
    role, content = message.get("role"), message.get("content") or ""
    pieces: list[Piece] = []
    if role == "user":
        pieces = [Text(content), *_files(message)]
    elif role == "assistant":
        pieces = list(_answer(message, content))
    elif content and role == "system":
        pieces = [dropped(HIDDEN)]
    elif content:
        raise ValueError(f"the role {role!r} is unknown")
    parent, time = message.get("parentId"), message.get("timestamp")
    return Node(parent, role == "user", pieces, time, message.get("model"))


def _answer(message: Any, content: str) -> Iterator[Piece]:
    items = message.get("output") or ()
    yield from (piece for item in items for piece in _item(item))
    if not any(item.get("type") == "message" for item in items):  # or `content` only repeats them
        yield from (piece for piece in _split(content) if not items or isinstance(piece, Text))
    yield from _files(message)
    yield from (
        unknown("code_execution", r.get("code")) for r in message.get("code_executions") or ()
    )
    yield dropped(CITATION, len(message.get("sources") or message.get("citations") or ()))
    match message.get("error"):
        case {"content": said} | str(said) if said:
            yield Failed(as_text(said))
        case error if error:
            yield Failed("")


def _files(holder: Any) -> Iterator[Text]:
    for file in holder.get("files") or ():
        is_picture = (file.get("content_type") or file.get("type") or "").startswith("image")
        yield left_out(file.get("name"), PICTURE if is_picture else FILE)
    yield from (unknown("embed") for _ in holder.get("embeds") or ())


def _item(item: Any) -> Iterator[Piece]:
    match kind := item.get("type"):
        case "message":
            yield _text(item.get("content"))
        case "reasoning":
            yield Thought(_text(item.get("summary")).text or _text(item.get("content")).text)
        case "function_call":
            yield Call(item.get("name"), item.get("arguments"), item.get("call_id"))
        case "function_call_output":
            result = joined([_text(item.get("output")), *_files(item)])
            yield from (Result(result.text, item.get("call_id")), counts_of(result))
        case "open_webui:code_interpreter":
            yield from _code(item.get("code"), item.get("lang"), item.get("output"))
        case _:
            yield unknown(kind, item.get("text"))


def _text(parts: Any) -> Text:
    if not isinstance(parts, list):
        return Text(as_text(parts))
    return joined(map(_part, parts), "")


def _part(part: Any) -> Text:
    if "text" in part:
        return Text(part["text"] or "")
    kind = part.get("type") or ""
    return left_out("a picture", PICTURE) if "image" in kind else unknown(kind, part.get(kind))


def _code(code: str | None, language: str | None, output: Any) -> Iterator[Piece]:
    id = uuid4().hex  # or its result would go to an earlier call that has none
    yield Call("code_interpreter", {"language": language or "python", "code": code or ""}, id)
    if output is not None:
        streams = output.values() if isinstance(output, dict) else [output]
        yield Result("\n".join(filter(None, map(as_text, streams))), id)


def _split(content: str) -> Iterator[Piece]:
    end = 0
    for found in _DETAILS.finditer(content):
        yield Text(content[end : found.start()].strip())
        end = found.end()
        named = {k: unescape(v) for k, v in re.findall(r'\b(\w+)="([^"]*)"', found[2])}
        yield from _details(found[1], named, found[3].strip())
    yield Text(content[end:].strip() if end else content)


def _details(kind: str, named: dict[str, str], body: str) -> Iterator[Piece]:
    if kind == "reasoning":
        yield Thought(re.sub(r"(?m)^> ?", "", unescape(body).strip()))
    elif kind == "code_interpreter":  # its body is not escaped
        language, code, rest = found.groups() if (found := _CODE.match(body)) else ("", body, "")
        yield from _code(code, language, _parsed(named.get("output") or rest.strip()) or None)
    else:
        yield Call(named.get("name", ""), _unquoted(named.get("arguments", "")), named.get("id"))
        text = Text(_unquoted(named.get("result") or unescape(body).strip()))
        lists = (_parsed(named.get(name, "")) for name in ("files", "embeds"))
        notes = [left_out(None) for each in lists if isinstance(each, list) for _ in each]
        if (result := joined([text, *notes])).text:
            yield from (Result(result.text, named.get("id")), counts_of(result))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _unquoted(text: str) -> str:
    return str(_parsed(text)) if text.startswith('"') else text
