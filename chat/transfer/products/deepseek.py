"""DeepSeek: messages of ordered `fragments`, in a list (version 3) or in an older `mapping`."""

from collections.abc import Iterator
from typing import Any

from chat.transfer.products.outline import (
    NOTICE,
    Call,
    Node,
    Outline,
    Piece,
    Result,
    Text,
    Thought,
    as_text,
    dropped,
    left_out,
    sources,
    unknown,
)

NAME = "deepseek"


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"mapping": _, "inserted_at": _} | {"messages": _, "current_message_id": _}:
            return True
        case {"messages": [{"fragments": _}, *_]}:
            return True
    return False


def read(document: Any) -> Outline:
    if "mapping" in document:
        nodes = {
            id: _node(node.get("parent"), node.get("message") or {"fragments": []})
            for id, node in document["mapping"].items()
        }
    else:
        nodes = {each["id"]: _node(each.get("parent_id"), each) for each in document["messages"]}
    return Outline(
        document.get("id"),
        nodes,
        document.get("title"),
        document.get("inserted_at"),
        document.get("current_message_id"),
    )


def _node(parent: Any, message: Any) -> Node:
    fragments = message["fragments"]
    asks = any(fragment.get("type") in ("REQUEST", "FILE") for fragment in fragments)
    is_user = message["role"] == "USER" if "role" in message else asks
    pieces = [piece for fragment in fragments for piece in _pieces(fragment)]
    if not any(fragment.get("type") == "FILE" for fragment in fragments):
        pieces += _files(message)
    return Node(
        parent,
        is_user,
        pieces,
        message.get("inserted_at"),
        None if is_user else message.get("model"),
        message.get("status", "FINISHED") == "FINISHED",
    )


def _pieces(fragment: Any) -> Iterator[Piece]:
    match kind := fragment.get("type"):
        case "REQUEST" | "RESPONSE":
            yield Text(fragment.get("content") or "")
        case "THINK":
            yield Thought(fragment.get("content") or "")
        case "FILE":
            yield from _files(fragment)
        case "SEARCH" | "TOOL_SEARCH":
            yield Call("search", {"queries": fragment.get("queries") or []})
            yield Result("\n".join(sources(fragment.get("results"))))
        case "TOOL_OPEN" | "TOOL_FIND" | "READ_LINK":  # steps of browsing
            asked = {k: v for k, v in fragment.items() if k not in ("id", "type", "result")}
            yield Call(kind.lower().removeprefix("tool_"), asked)
            yield Result(as_text(fragment.get("result")))
        case "TEMPLATE_RESPONSE" | "TIP" | "CONTENT_RISK":
            yield dropped(NOTICE)
        case _:
            yield unknown(kind, fragment.get("content"))


def _files(holder: Any) -> Iterator[Text]:
    return (left_out(file.get("file_name")) for file in holder.get("files") or ())
