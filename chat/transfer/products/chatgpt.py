"""ChatGPT: a `mapping` of nodes, in which one reply is a chain of thoughts, calls and text."""

from collections.abc import Iterator
from typing import Any

from chat.transfer.products.chatgpt_marks import without_marks
from chat.transfer.products.outline import (
    FILE,
    HIDDEN,
    INSTRUCTIONS,
    PICTURE,
    RECORDING,
    Call,
    Node,
    Outline,
    Piece,
    Result,
    Text,
    Thought,
    counts_of,
    dropped,
    joined,
    left_out,
    unknown,
)

NAME = "chatgpt"


def recognises(document: dict[str, Any]) -> bool:
    return "mapping" in document


def read(document: Any) -> Outline:
    # The export has a project's id and not its name. The id of a custom GPT lacks the "p-".
    gizmo = str(document.get("gizmo_id") or document.get("conversation_template_id"))
    return Outline(
        document.get("conversation_id") or document.get("id"),
        {id: _node(node) for id, node in document["mapping"].items()},
        document.get("title"),
        document.get("create_time"),
        document.get("current_node"),
        is_archived=document.get("is_archived") is True,
        folder=f"ChatGPT {gizmo[-8:]}" if gizmo.startswith("g-p-") else "",
    )


def _node(node: Any) -> Node:
    if not (message := node.get("message")):
        return Node(node.get("parent"))
    metadata = message.get("metadata") or {}
    if unseen := _unseen(message, metadata):
        return Node(node.get("parent"), pieces=[unseen])
    return Node(
        node.get("parent"),
        message["author"]["role"] == "user",
        list(_pieces(message, metadata)),
        message.get("create_time"),
        metadata.get("model_slug"),
    )


def _unseen(message: Any, metadata: Any) -> Text | None:
    """None for a message that ChatGPT shows. Most of the others are empty."""
    content = message.get("content") or {}
    if content.get("content_type") == "user_editable_context":
        return dropped(INSTRUCTIONS)
    if (
        metadata.get("is_visually_hidden_from_conversation")
        or message["author"]["role"] == "system"
        or content.get("content_type") == "model_editable_context"
    ):
        has_words = any(content.get("parts") or ()) or content.get("text")
        return dropped(HIDDEN, 1 if has_words or content.get("model_set_context") else 0)
    return None


def _pieces(message: Any, metadata: Any) -> Iterator[Piece]:
    author, content = message["author"], message.get("content") or {}
    role, kind = author["role"], content.get("content_type")
    if kind == "reasoning_recap":  # only how long it took
        return
    if kind == "thoughts":
        for thought in content["thoughts"]:
            words = without_marks(thought.get("content") or thought.get("summary") or "")
            yield from (Thought(words.text), counts_of(words))
        return
    whole = joined(_texts(content, metadata))
    if role == "user":
        yield whole
        return
    yield counts_of(whole)
    text = whole.text
    if role == "tool":
        yield Result(text, name=author.get("name") or "")
    elif (recipient := message.get("recipient") or "all") != "all":
        yield Call(recipient, text if text.startswith("{") else {"input": text})
    elif kind == "code" and text:
        yield Text(f"````\n{text}\n````")
    else:
        yield without_marks(text, metadata.get("content_references"))


def _texts(content: Any, metadata: Any) -> Iterator[Text]:
    if not content.keys() & {"text", "result", "parts"} and len(content) > 1:
        yield unknown(content.get("content_type"), content.get("content"))
    if url := content.get("url"):  # of a page that is quoted
        yield Text(" ".join(filter(None, [content.get("title"), url])))
    yield Text(content.get("text") or content.get("result") or "")
    # A picture is named twice: as a part, and among the attachments.
    files = {file.get("id") or n: file for n, file in enumerate(metadata.get("attachments") or ())}
    for part in content.get("parts") or ():
        yield _part(part, files) if isinstance(part, dict) else Text(part or "")
    for file in files.values():
        kind = file.get("mime_type") or file.get("mimeType") or ""
        yield left_out(file.get("name"), PICTURE if kind.startswith("image/") else FILE)
    for output in (metadata.get("aggregate_result") or {}).get("messages") or ():
        if output.get("message_type") == "image":  # a chart that code drew
            yield left_out("a picture", PICTURE)


def _part(part: Any, files: dict[Any, Any]) -> Text:
    """It takes the part's own entry out of `files`."""
    kind = part.get("content_type") or ""
    if kind == "image_asset_pointer":
        file = files.pop((part.get("asset_pointer") or "").rpartition("/")[2], {})
        return left_out(file.get("name") or "a picture", PICTURE)
    if "text" in part:
        return Text(part["text"] or "")
    return left_out("a recording", RECORDING) if "audio" in kind else unknown(kind)
