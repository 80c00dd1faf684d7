"""Tells formats by their shape, and reads a file's conversations one at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Protocol

from chat.agent.notices import Notice
from chat.transfer import native
from chat.transfer.errors import BadFile
from chat.transfer.products import chatgpt, claude, deepseek, librechat, open_webui, openai
from chat.transfer.products.conversion import to_chat
from chat.transfer.products.nested_replies import flattened
from chat.transfer.products.outline import Outline
from chat.transfer.streaming.archive import sources_in
from chat.transfer.streaming.source import Source
from chat.transfer.tables import FORMAT, Chat, Folders


class Format(Protocol):
    """A module that reads one conversation of another product's."""

    NAME: str

    def recognises(self, document: dict[str, Any]) -> bool: ...

    def read(self, document: Any) -> Outline: ...


# The first that recognises a conversation reads it.
FORMATS: list[Format] = [deepseek, chatgpt, claude, open_webui, librechat, openai]
NO_FORMAT = Notice("import_unknown_format")


@dataclass(frozen=True, slots=True)
class RefusedChat:
    title: str
    reason: str

    def __str__(self) -> str:
        return Notice("import_refused", title=repr(self.title[:200]), reason=self.reason)


# None stands for a conversation with nothing to show.
Found = Chat | Folders | RefusedChat | None


def read_file(file: IO[bytes]) -> Iterator[tuple[Found, int]]:
    """Each conversation, and the percentage read. A fault of the file is raised when reached."""
    sources = sources_in(file)
    total, done = sum(source.size for source in sources) or 1, 0
    for source in sources:
        try:
            for found in _read(flattened(source)):
                yield found, (done + source.position) * 100 // total
        except BadFile as error:
            if len(sources) == 1:
                raise
            yield RefusedChat(source.name, str(error)), done * 100 // total
        done += source.size


def read_chats(path: Path) -> Iterator[Chat]:
    """For a reader that needs them all: one bad conversation raises `BadFile` too."""
    with opening(path) as file:
        for found, _ in read_file(file):
            if isinstance(found, RefusedChat):
                raise BadFile(str(found))
            if isinstance(found, Chat):
                yield found


@contextmanager
def opening(path: Path) -> Iterator[IO[bytes]]:
    """Adds the file's name to a `BadFile` that is raised in the block."""
    try:
        with _open(path) as file:
            yield file
    except BadFile as error:
        raise BadFile(f"Cannot use {str(path)!r}: {error}") from None


def _open(path: Path) -> IO[bytes]:
    try:
        if path.is_fifo() or path.is_char_device():
            raise BadFile("it can be read only once. Save it as a file first.")
        return path.open("rb")
    except OSError as error:
        raise BadFile(f"it cannot be read ({error.strerror}).") from None


def _read(source: Source) -> Iterator[Found]:
    start = source.members(["", "format", "item.role"])
    convert: Callable[[Any], Chat | None]
    if start.get("format") == FORMAT:
        documents, convert = native.documents(source), native.read
    else:
        documents, convert = _documents(source, start), _another_products
    for place, document in enumerate(documents, 1):
        yield _attempt(convert, document, source.name or f"number {place}")


def _documents(source: Source, start: dict[str, Any]) -> Iterator[Any]:
    is_list_of_chats = start.get("") is list and "item.role" not in start
    values = source.items("item" if is_list_of_chats else "", many=True)
    documents = ({"messages": each} if isinstance(each, list) else each for each in values)
    # Some bad conversations at the start do not condemn the file.
    looked_at = []
    for document in islice(documents, 10):
        looked_at.append(document)
        claude.refuse_manifest(document)
        if _format_of(document):
            return chain(looked_at, documents)
    if looked_at:
        raise BadFile(NO_FORMAT)
    return documents


def _format_of(document: Any) -> Format | None:
    known = (each for each in FORMATS if isinstance(document, dict) and each.recognises(document))
    return next(known, None)


def _attempt(convert: Callable[[Any], Chat | None], document: Any, place: str) -> Found:
    if isinstance(document, Folders):
        return document
    named = document if isinstance(document, dict) else {}
    title = str(named.get("title") or named.get("name") or place)
    try:
        return convert(document)
    except BadFile as error:
        return RefusedChat(title, str(error))


def _another_products(document: Any) -> Chat | None:
    if not (format := _format_of(document)):
        raise BadFile(NO_FORMAT)
    # These formats have no specification to check against, so a wrong shape shows in the reading.
    try:
        outline = format.read(document)
        return to_chat(outline, _key(format.NAME, outline.id or document))
    except KeyError as error:
        raise BadFile(Notice("import_field_missing", name=error)) from None
    except (AttributeError, TypeError, ValueError) as error:
        raise BadFile(Notice("import_wrong_kind", cause=str(error)[:100])) from None


def _key(product: str, identity: Any) -> str:
    return sha256(json.dumps([product, identity], sort_keys=True).encode()).hexdigest()
