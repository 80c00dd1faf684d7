"""Claude: `chat_messages` of blocks, with tool results inside the reply that asked for them."""

import re
from collections.abc import Iterator
from typing import Any

from chat.agent.notices import Notice
from chat.transfer.errors import BadFile
from chat.transfer.products.outline import (
    CITATION,
    FILE,
    HIDDEN,
    PICTURE,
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
    sources,
    unknown,
)

NAME = "claude"


def recognises(document: dict[str, Any]) -> bool:
    return "chat_messages" in document


def refuse_manifest(document: Any) -> None:
    """Its links are private, so they are neither followed nor shown."""
    match document:
        case {"data_files": list(files)}:
            names = (str(file.get("filename")) for file in files if isinstance(file, dict))
            wanted = [
                name for name in names if re.fullmatch(r"conversations[\w-]{0,40}\.zip", name)
            ]
            name = ", ".join(wanted[:10]) or "conversations-000.zip"
            raise BadFile(Notice("import_claude_downloads", name=name))


def read(document: Any) -> Outline:
    nodes: dict[Any, Node] = {}
    previous = None  # older exports name no parents
    for place, message in enumerate(document["chat_messages"]):
        parent = message.get("parent_message_uuid", previous)
        previous = message.get("uuid") or place
        is_user = message["sender"] == "human"
        nodes[previous] = Node(parent, is_user, list(_pieces(message)), message.get("created_at"))
    return Outline(document.get("uuid"), nodes, document.get("name"), document.get("created_at"))


def _pieces(message: Any) -> Iterator[Piece]:
    # The message's own text mixes in thinking and placeholders, so blocks come first.
    for block in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        yield from _block(block)
    for file in message.get("attachments") or ():
        name, text = file.get("file_name"), file.get("extracted_content")
        yield Text(f"[{name or 'Pasted text'}]\n{text}") if text else left_out(name)
    for file in message.get("files") or message.get("files_v2") or ():
        yield left_out(file.get("file_name"))


def _block(block: Any) -> Iterator[Piece]:
    match block.get("type"):
        case "text" | "voice_note":
            yield Text(block.get("text") or "")
            yield dropped(CITATION, len(block.get("citations") or ()))
        case "thinking":
            summaries = (each.get("summary") or "" for each in block.get("summaries") or ())
            yield Thought(block.get("thinking") or "\n\n".join(summaries))
        case "tool_use":
            yield Call(block.get("name"), block.get("input"), block.get("id"))
        case "tool_result":
            result, is_error = _result(block), bool(block.get("is_error"))
            yield Result(result.text, block.get("tool_use_id"), block.get("name"), is_error)
            yield counts_of(result)
        case "injected_prompt_block":
            yield dropped(HIDDEN)
        case "token_budget":  # only a number
            pass
        case _:
            yield _other(block)


def _result(block: Any) -> Text:
    content = block.get("content") or as_text(block.get("structured_content"))
    if isinstance(content, str):
        return Text(content)
    return joined((text for part in content for text in _result_part(part)), "\n")


def _result_part(part: Any) -> Iterator[Text]:
    if part.keys() & {"text", "title", "url"}:
        yield from map(Text, (*sources([part]), part.get("text") or ""))
    else:
        yield _other(part)


def _other(part: Any) -> Text:
    name = part.get("file_name") or part.get("name") or part.get("file_path")
    match kind := part.get("type"):
        case "image":
            return left_out(name or "a picture", PICTURE)
        case "document" | "local_resource":
            return left_out(name or part.get("title"), FILE)
    return unknown(kind, part.get("text"))
