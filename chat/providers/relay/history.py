"""Reads a caller's messages as our plain values, with digests by which to know them again.

A digest covers a message and all before it. It ignores what clients drop or respell when they
send a reply back: reasoning, null fields, a string or parts, and the spacing of arguments.
"""

import json
from base64 import b64decode
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from chat.agent.events import ToolResult
from chat.agent.messages import (
    AnyMessage,
    AssistantMessage,
    Picture,
    ToolUse,
    UserMessage,
    canonical,
)
from chat.agent.pictures import PICTURE_TYPES
from chat.agent.text import repair_text
from chat.providers.relay.request import CallerRequest, Json

CLIENT_INSTRUCTIONS = "<client_instructions>"  # begins a system message that an agent is passed
CLIENT_INSTRUCTIONS_END = "</client_instructions>"
SYSTEM_ROLES = ("system", "developer")
WORDS = ("text", "refusal")  # each of these parts has its words under its type's name
THOUGHTS = ("thinking", "reasoning", "redacted_thinking")


@dataclass(frozen=True, slots=True)
class Turn:
    """One stored message. A reply holds the results of its calls, as it does everywhere."""

    index: int  # in the caller's messages
    role: str  # a late system message, or a result of no call, is a `UserMessage` too
    message: AnyMessage
    digest: str  # up to the message itself, so a reply's is known before it has results
    digest_with_results: str


@dataclass(frozen=True, slots=True)
class History:
    system: str  # of the system and developer messages at the start
    turns: tuple[Turn, ...]
    digest: str  # of all messages

    def reply_digest(self, reply: AssistantMessage) -> str:
        """The `Turn.digest` that this reply will have when the caller sends it back."""
        return _chain(self.digest, _reply_key(reply))


def read_history(request: CallerRequest) -> History:
    system: list[str] = []
    groups: list[_Group] = []
    digest = ""
    for index, sent in enumerate(request.messages):
        role, text = sent["role"], text_of(sent)
        if role == "assistant":
            reply = _reply(sent, text)
            digest = _chain(digest, _reply_key(reply))
            groups.append(_Group(index, role, reply, digest))
            continue
        answered = repair_text(sent["tool_call_id"]) if role == "tool" else None
        digest = _chain(digest, [role, answered, text, _other_parts(sent)])
        if role in SYSTEM_ROLES and not groups:
            system.append(text)
        elif answered is None or not groups or not groups[-1].answer(answered, sent, digest):
            groups.append(_Group(index, role, _user(sent), digest))
    return History("\n\n".join(system), tuple(group.turn() for group in groups), digest)


def parts_of(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(message: Json) -> str:
    words = [part.get(part["type"]) for part in parts_of(message) if part["type"] in WORDS]
    words.append(message.get("refusal"))
    separator = "" if message["role"] == "assistant" else "\n"
    return repair_text(separator.join(each for each in words if each and isinstance(each, str)))


def picture_url(part: Json) -> str:
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return url
    return ""


def split_data_url(url: str) -> tuple[str, str] | None:
    """The media type and the base64."""
    head, comma, data = url.partition(",")
    if not (comma and head.lower().startswith("data:") and head.lower().endswith(";base64")):
        return None
    return head[len("data:") :].partition(";")[0].lower(), data


class _Group:
    """A message, and the results that follow it."""

    def __init__(self, index: int, role: str, message: AnyMessage, digest: str) -> None:
        self._turn = Turn(index, role, message, digest, digest)
        self._calls = list(message.tool_calls) if isinstance(message, AssistantMessage) else []
        self._open: dict[str, list[int]] = {}  # a caller may give several calls one id
        for place, call in reversed(list(enumerate(self._calls))):
            self._open.setdefault(call.id, []).append(place)

    def answer(self, id: str, sent: Json, digest: str) -> bool:
        if not self._open.get(id):
            return False
        place = self._open[id].pop()
        text = "\n".join(filter(None, [text_of(sent), *map(_note, _other_parts(sent))]))
        self._calls[place] = replace(self._calls[place], result=ToolResult(id, text))
        self._turn = replace(self._turn, digest_with_results=digest)
        return True

    def turn(self) -> Turn:
        if not isinstance(message := self._turn.message, AssistantMessage):
            return self._turn
        return replace(self._turn, message=replace(message, tool_calls=tuple(self._calls)))


def _chain(previous: str, key: list[Any]) -> str:
    return sha256(json.dumps([previous, key], sort_keys=True).encode()).hexdigest()


def _reply_key(reply: AssistantMessage) -> list[Any]:
    calls = [(call.id, call.name, canonical(call.arguments)) for call in reply.tool_calls]
    return ["assistant", reply.content.strip(), calls]


def _reply(sent: Json, text: str) -> AssistantMessage:
    calls = (
        (call["id"], call["function"]["name"], call["function"].get("arguments") or "")
        for call in sent.get("tool_calls") or ()
    )
    thought = sent.get("reasoning_content") or sent.get("reasoning")
    return AssistantMessage(
        text,
        repair_text(thought) if isinstance(thought, str) else "",
        tuple(ToolUse(repair_text(i), repair_text(n), repair_text(a)) for i, n, a in calls),
    )


def _other_parts(sent: Json) -> list[Json]:
    return [part for part in parts_of(sent) if part["type"] not in WORDS + THOUGHTS]


def _user(sent: Json) -> UserMessage:
    lines, pictures = [text_of(sent)], list[Picture]()
    for part in _other_parts(sent):
        if picture := _picture(part, len(pictures) + 1):
            pictures.append(picture)
        else:
            lines.append(_note(part))
    return UserMessage("\n".join(filter(None, lines)), tuple(pictures))


def _picture(part: Json, number: int) -> Picture | None:
    media_type, data = split_data_url(picture_url(part)) or ("", "")
    if media_type not in PICTURE_TYPES:
        return None
    try:
        name = f"picture-{number}.{media_type.removeprefix('image/')}"
        return Picture(name, media_type, b64decode(data))
    except ValueError:
        return None


def _note(part: Json) -> str:
    """Stands for a part that a stored message cannot hold. The stored body has all of it."""
    url = picture_url(part)
    address = f": {url}" if url and not url.lower().startswith("data:") else ""
    return repair_text(f"[{part['type']}{address}]")
