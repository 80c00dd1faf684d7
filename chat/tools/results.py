"""Turns what a tool returns or raises into text and files of a size that can be stored."""

import asyncio
import io
import json
from collections.abc import AsyncIterable, Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from ipaddress import IPv4Network, IPv6Network

from pydantic_core import to_jsonable_python

from chat.agent.files import File
from chat.agent.text import repair_text
from chat.tools.files import ReturnedFiles

MAX_RESULT_BYTES = 16_000_000
KEPT_OF_ERROR = 2_000  # characters at each end of one that is over the limit

SCALARS = frozenset({str, int, float, bool, type(None)})
COLLECTIONS = (list, tuple, set, frozenset)


class TooLargeError(Exception):
    """Its text is the size of the result, as far as that is known."""


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    files: ReturnedFiles = field(default_factory=ReturnedFiles)


def output_of(value: object, is_abandoned: Callable[[], bool] = lambda: False) -> Output:
    """A string as it is, a list with files as its texts and files, and anything else as JSON.

    What is lazy in the value, such as a generator, may never end. It is run only while the text
    is within the limit and someone waits for it.
    """
    if isinstance(value, Output):
        return value
    if isinstance(value, str):
        return Output(value)
    if not _needs_pieces(value):
        return Output(_as_json(value, otherwise=repr))
    writer = _Writer(is_abandoned)
    if _members(value) is not None and not isinstance(value, File):
        writer.add(value)
        return writer.only_item()
    with closing(_items(value if isinstance(value, Iterable) else [value])) as items:
        for item in items:
            if is_abandoned():
                break
            writer.add(item)
    return writer.as_list()


async def stream_output(items: AsyncIterable[object]) -> Output:
    """What an async generator yields, as a list."""
    writer = _Writer(lambda: False)
    async for item in items:
        writer.add(item)
        await asyncio.sleep(0)  # one that never waits could not be timed out
    return writer.as_list()


def storable_result(text: str) -> str:
    if (size := len((text := repair_text(text)).encode())) > MAX_RESULT_BYTES:
        raise TooLargeError(f"{size:,}")
    return text


def storable_error(text: str) -> str:
    try:
        return storable_result(text)
    except TooLargeError as size:
        note = f"[This error had {size} bytes. Its middle was not kept.]"
        return repair_text(f"{text[:KEPT_OF_ERROR]}\n{note}\n{text[-KEPT_OF_ERROR:]}")


class _Writer:
    """Writes a list both as JSON and as lines, since its last item may be the first file."""

    def __init__(self, is_abandoned: Callable[[], bool]) -> None:
        self._json, self._lines, self._size = io.StringIO(), io.StringIO(), 0
        self._files, self._lists_files = ReturnedFiles(), False
        self._is_abandoned = is_abandoned

    def add(self, item: object) -> None:
        self._write(", " if self._size else "")
        is_json = not isinstance(item, str | File)
        with closing(_pieces(item)) as pieces:
            for piece in pieces:
                if self._is_abandoned():
                    break
                # Within other data, a file's name stands for it.
                text = _encode(self._files.add(piece)) if isinstance(piece, File) else piece
                self._write(text)
                self._lines.write(text if is_json else "")
        if isinstance(item, File):
            self._lists_files = True
        else:
            self._lines.write(f"{item}\n" if isinstance(item, str) else "\n")

    def only_item(self) -> Output:
        return Output(self._json.getvalue(), self._files)

    def as_list(self) -> Output:
        if self._lists_files:
            return Output(self._lines.getvalue().removesuffix("\n"), self._files)
        return Output(f"[{self._json.getvalue()}]", self._files)

    def _write(self, text: str) -> None:
        self._size += len(text.encode(errors="surrogatepass"))
        if self._size > MAX_RESULT_BYTES:
            raise TooLargeError(f"at least {self._size:,}")
        self._json.write(text)


def _pieces(value: object) -> Generator[str | File, None, None]:
    """A generator is the tool's own code, so its exception is raised as the tool's failure."""
    if isinstance(value, File):
        yield value
    elif not _needs_pieces(value):
        yield _as_json(value, otherwise=_quoted)
    elif (members := _members(value)) is not None:
        for place, (key, member) in enumerate(members.items()):
            (name,) = to_jsonable_python({key: None}, fallback=str)
            yield f"{', ' if place else '{'}{_as_json(name, otherwise=_quoted)}: "
            yield from _pieces(member)
        yield "}"
    else:
        assert isinstance(value, Iterable)
        yield "["
        with closing(_items(value)) as items:
            for place, item in enumerate(items):
                yield ", " if place else ""
                yield from _pieces(item)
        yield "]"


def _items(series: Iterable[object]) -> Generator[object, None, None]:
    """Closing this closes a generator in this thread, where its files and cursor were opened."""
    yield from series


def _needs_pieces(value: object) -> bool:
    """Whether it holds a file, or something lazy."""
    seen, waiting = set(), [value]
    while waiting:
        if type(each := waiting.pop()) in SCALARS or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, File):
            return True
        if (members := _members(each)) is not None:
            waiting += members.values()
        elif isinstance(each, COLLECTIONS):
            waiting += each
        elif _is_series(each):
            return True
    return False


def _members(value: object) -> dict[object, object] | None:
    if is_dataclass(value) and not (isinstance(value, type) or _writes_itself(value)):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return value if isinstance(value, dict) else None


def _writes_itself(value: object) -> bool:
    return hasattr(value, "__pydantic_serializer__")


def _is_series(value: object) -> bool:
    # Django's lazy strings are iterable too, and would become lists of characters.
    is_one_value = hasattr(value, "upper") or isinstance(value, Enum | IPv4Network | IPv6Network)
    return isinstance(value, Iterable) and not (is_one_value or _writes_itself(value))


def _as_json(value: object, otherwise: Callable[[object], str]) -> str:
    try:
        return _encode(to_jsonable_python(value, fallback=_plain))
    except (TypeError, ValueError):
        # The tool did its work. Reporting a failure would invite the model to run it again.
        return otherwise(value)


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _quoted(value: object) -> str:
    return _encode(repr(value))


def _plain(value: object) -> object:
    return list(value) if isinstance(value, Iterable) and _is_series(value) else str(value)
