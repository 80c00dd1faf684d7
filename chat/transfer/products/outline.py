"""What any product's conversation comes down to: nodes with parents, each a list of pieces."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from chat.models.fields import storable

# The kinds of thing that are left out. Any other is counted under the name that its product uses.
FILE = "file"
PICTURE = "picture"
RECORDING = "sound or video"
CITATION = "citation"
HIDDEN = "hidden message"
INSTRUCTIONS = "custom instructions"
NOTICE = "server notice"


@dataclass(frozen=True, slots=True)
class Text:
    """The tuples are for the report: a kind for each thing that the export had in this place."""

    text: str
    left_out: tuple[str, ...] = ()
    unknown_marks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Thought:
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: Any
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """With no `id`, it answers the first call that has no result yet."""

    text: str
    id: str | None = None
    name: str = ""
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Failed:
    """The error in which an answer ended. It is shown, and never sent to a model."""

    text: str


Piece = Text | Thought | Call | Result | Failed


@dataclass(frozen=True, slots=True)
class Node:
    """One with no pieces is dropped, and its children take its place."""

    parent: Any
    is_user: bool = False
    pieces: list[Piece] = field(default_factory=list)
    time: Any = None
    model: str | None = None
    is_complete: bool = True


@dataclass(frozen=True, slots=True)
class Outline:
    id: Any
    nodes: dict[Any, Node]
    title: str | None = None
    time: Any = None
    leaf: Any = None
    system_prompt: str = ""
    is_archived: bool = False
    is_pinned: bool = False
    folder: str = ""


def moment(value: Any) -> datetime | None:
    """From ISO 8601, or seconds or milliseconds since 1970. A bad date costs only the date."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        else:
            time = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    return storable(time.replace(tzinfo=time.tzinfo or UTC)) if 1970 < time.year < 9000 else None


def left_out(name: str | None, kind: str = FILE) -> Text:
    """A note that stands in for it."""
    return Text(f"[Not imported: {name or 'a file'}]", (kind,))


def dropped(kind: str, count: int = 1) -> Text:
    """What was no part of the conversation's words is counted, and leaves no note."""
    return Text("", (kind,) * count)


def unknown(kind: Any, words: Any = None) -> Text:
    """A part of a kind that we do not know: a note, and its words if it has any."""
    name = str(kind or "unknown part")
    return joined([left_out(name, name), Text(words if isinstance(words, str) else "")])


def joined(texts: Iterable[Text], separator: str = "\n\n") -> Text:
    parts = list(texts)
    return Text(
        separator.join(part.text for part in parts if part.text),
        tuple(kind for part in parts for kind in part.left_out),
        tuple(kind for part in parts for kind in part.unknown_marks),
    )


def counts_of(text: Text) -> Text:
    """For the report, when the words themselves go into a thought or a result."""
    return Text("", text.left_out, text.unknown_marks)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def sources(results: Any) -> Iterator[str]:
    for result in results or ():
        yield " ".join(filter(None, [result.get("title"), result.get("url")]))
        if snippet := result.get("snippet"):
            yield snippet
