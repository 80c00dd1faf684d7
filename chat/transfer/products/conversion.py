"""Turns an outline into our rows: a tree of messages whose tool calls have all ended."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, assert_never
from uuid import uuid4

from django.utils import timezone

from chat.agent.notices import Notice, quoting
from chat.agent.text import repair_text
from chat.models.conversation import title_from
from chat.transfer.errors import BadFile
from chat.transfer.products.outline import (
    Call,
    Failed,
    Node,
    Outline,
    Piece,
    Result,
    Text,
    Thought,
    moment,
)
from chat.transfer.tables import CONVERSATION, MESSAGES, ROWS, TOOL_CALLS, Chat, Row

NO_RESULT = "The imported conversation holds no result for this call."
UNFINISHED = Notice("exported_unfinished")
FAILED = Notice("exported_failed")


@dataclass(frozen=True, slots=True, kw_only=True)
class Converted(Chat):
    """Another product's conversation. The counters are by kind."""

    has_dates: bool
    left_out: Counter[str]
    unknown_marks: Counter[str]


def to_chat(outline: Outline, key: str) -> Converted | None:
    """None if it has nothing to show."""
    times = [moment(node.time) for node in outline.nodes.values()]
    first_date = moment(outline.time) or min(filter(None, times), default=None)
    start = first_date or timezone.now()
    rows = _Rows()
    # For each node: the message that it ends in, and whether a reply may still add to that.
    ends: dict[Any, tuple[Row | None, bool]] = {}
    for id, node, time, is_only_child in _parents_first(outline.nodes, start):
        last, is_open = ends.get(node.parent, (None, False))
        is_open = is_open and is_only_child
        if pieces := [piece for piece in node.pieces if not _is_blank(piece)]:
            last = rows.add(node, pieces, time, last, is_open and not node.is_user)
            is_open = not node.is_user and last is not None and last["state"] == "complete"
        ends[id] = last, is_open
    if not rows.messages:
        return None
    leaf = ends.get(outline.leaf, (None, False))[0] or rows.messages[-1]
    messages = [_joined(message) for message in rows.messages]
    title = _one_line(outline.title or "")
    conversation = {
        "id": uuid4(),
        "title": title or title_from(messages[0]["content"]),
        "is_renamed": bool(title),
        "is_archived": outline.is_archived,
        "is_pinned": outline.is_pinned,
        "folder": _one_line(outline.folder) or None,
        "leaf": leaf["id"],
        "created_at": start,
        "updated_at": max(message["created_at"] for message in messages),
    }
    if outline.system_prompt:
        conversation["system_prompt"] = repair_text(outline.system_prompt)
    filled = {CONVERSATION: [conversation], MESSAGES: messages, TOOL_CALLS: rows.calls}
    texts = [p for node in outline.nodes.values() for p in node.pieces if isinstance(p, Text)]
    return Converted(
        {table: [] for table in ROWS} | filled,
        key,
        has_dates=first_date is not None,
        left_out=Counter(kind for text in texts for kind in text.left_out),
        unknown_marks=Counter(kind for text in texts for kind in text.unknown_marks),
    )


def _one_line(text: str) -> str:
    return " ".join(repair_text(text).split())[:200]


def _parents_first(
    nodes: dict[Any, Node], start: datetime
) -> Iterator[tuple[Any, Node, datetime, bool]]:
    """Otherwise oldest first. Times alone would not do: replies can predate their questions."""
    roots: list[tuple[int, Any]] = []
    children: dict[Any, list[tuple[int, Any]]] = defaultdict(list)
    for place, (id, node) in enumerate(nodes.items()):
        (children[node.parent] if node.parent in nodes else roots).append((place, id))
    ready = sorted((moment(nodes[id].time) or start, place, id) for place, id in roots)
    for _ in nodes:
        if not ready:
            raise BadFile(Notice("import_cycle"))
        time, _, id = heapq.heappop(ready)
        yield id, nodes[id], time, len(children[nodes[id].parent]) == 1
        for place, child in children[id]:
            heapq.heappush(ready, (moment(nodes[child].time) or time, place, child))


class _Rows:
    def __init__(self) -> None:
        self.messages: list[Row] = []
        self.calls: list[Row] = []
        # By message: the calls that have no result yet, with the ids that they came with.
        self._unanswered: dict[int, list[tuple[str | None, Row]]] = {}

    def add(
        self, node: Node, pieces: list[Piece], time: datetime, last: Row | None, is_open: bool
    ) -> Row | None:
        """Return the message that the node ends in. Words after a tool call begin another."""
        for piece in pieces:
            if isinstance(piece, Result) and last and self._answer(last, piece):
                continue
            follows_call = last and last["id"] in self._unanswered
            if not (last and is_open) or (follows_call and isinstance(piece, Text | Thought)):
                last, is_open = self._begin(node, time, last), True
            self._extend(last, piece)
            last["model"] = last["model"] or repair_text(node.model or "")
        if last and not (node.is_complete or node.is_user or last["notice"]):
            last |= {"state": "incomplete", "notice": UNFINISHED}
        return last

    def _begin(self, node: Node, time: datetime, parent: Row | None) -> Row:
        self.messages.append(
            {
                "id": len(self.messages) + 1,
                "parent": parent and parent["id"],
                "role": "user" if node.is_user else "assistant",
                "content": [],
                "reasoning_content": [],
                "model": "",
                "state": "complete",
                "notice": "",
                "created_at": time,
            }
        )
        return self.messages[-1]

    def _extend(self, message: Row, piece: Piece) -> None:
        match piece:
            case Text(text):
                message["content"].append(text)
            case Thought(text):
                message["reasoning_content"].append(text)
            case Failed(text):
                message |= {"state": "failed", "notice": quoting(FAILED, text)}
            case Call() | Result() if message["role"] == "user":
                raise BadFile("one of the user's messages holds a tool call.")
            case Call():
                self._call(message, piece)
            case Result():  # some exports do not say which message was the call
                self._call(message, Call(piece.name, {}, piece.id))
                self._answer(message, piece)
            case _:
                assert_never(piece)

    def _call(self, message: Row, call: Call) -> None:
        arguments = call.arguments or {}
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        number = len(self.calls) + 1
        row = {
            "id": number,
            "message": message["id"],
            # Providers refuse ids that repeat, and names such as "web.run".
            "call_id": f"imported_{number}",
            "name": re.sub(r"[^A-Za-z0-9_-]", "_", call.name or "tool")[:64],
            "arguments": repair_text(arguments),
            "state": "unknown",
            "result": NO_RESULT,
        }
        self.calls.append(row)
        self._unanswered.setdefault(message["id"], []).append((call.id, row))

    def _answer(self, message: Row, result: Result) -> bool:
        unanswered = self._unanswered.get(message["id"], [])
        for place, (id, row) in enumerate(unanswered):
            if not (id and result.id) or id == result.id:
                row |= {"state": "error" if result.is_error else "done"}
                row |= {"result": repair_text(result.text)}
                del unanswered[place]
                return True
        return False


def _is_blank(piece: Piece) -> bool:
    return isinstance(piece, Text | Thought) and not piece.text.strip()


def _joined(message: Row) -> Row:
    texts = {
        name: repair_text("\n\n".join(message[name])) for name in ("content", "reasoning_content")
    }
    return message | texts
