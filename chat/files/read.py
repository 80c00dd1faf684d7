"""Reads a file in a child process, since a small one can keep a parser busy or fill the memory."""

import asyncio
import json
import subprocess
import sys
import threading
from base64 import b64decode
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from chat.agent.files import UNREAD, ReadFile
from chat.agent.messages import Picture
from chat.agent.notices import Notice, joined, notice_from_json
from chat.agent.threads import InThread
from chat.files.descriptions import describe_table, describe_unread
from chat.files.file import (
    MAX_FILES,
    MB,
    OUT_OF_MEMORY,
    PASTED,
    Bounds,
    Reading,
    Unusable,
    file_of,
    plain_name,
)
from chat.files.kinds import may_be_table
from chat.files.outline import PASTED_CHARACTERS, Outline

# A child that has read this much is replaced, as the memory that it keeps would count for the next.
BYTES_PER_CHILD = 8 * MB
# Refusals of a file that has nothing wrong with it.
BEYOND_READERS = (
    "file_binary",
    "document_unknown",
    "file_unpacks_too_large",
    "document_too_complex",
)


class Upload(Protocol):
    @property
    def name(self) -> str | None: ...

    def read(self, size: int, /) -> bytes: ...


async def read_all(
    uploads: Sequence[Upload],
    max_bytes: int,
    in_thread: InThread = asyncio.to_thread,
    bounds: Bounds = PASTED,
    runs_code: bool = False,
) -> list[tuple[ReadFile, Reading]]:
    """If the model `runs_code`, a large table and a file that we cannot read are described."""
    if len(uploads) > MAX_FILES:
        raise Unusable(Notice("too_many_files", limit=MAX_FILES, count=len(uploads)))
    files = []
    for upload in uploads:
        name = plain_name(upload.name or "")
        try:
            if len(data := await asyncio.to_thread(upload.read, max_bytes + 1)) > max_bytes:
                raise Unusable(Notice("file_too_large", size=max_bytes // MB))
            if runs_code:
                reading = await _read_for_code(data, name, len(uploads), in_thread, bounds)
            else:
                reading = await read(data, in_thread, bounds)
        except Unusable as error:
            advice = Notice("file_needs_code") if _code(error) in BEYOND_READERS else ""
            raise Unusable(joined(Notice("file_refused", name=name), str(error), advice)) from None
        files.append((await asyncio.to_thread(file_of, name, data, reading), reading))
    return files


async def _read_for_code(
    data: bytes, name: str, files: int, in_thread: InThread, bounds: Bounds
) -> Reading:
    outline = None
    with suppress(Unusable):  # reading it whole works, or says why not
        outline = await read_outline(data, name, in_thread, bounds)
    if not (outline and outline.has_many_rows):
        try:
            reading = await read(data, in_thread, bounds)
            if not outline or len(reading.text) <= PASTED_CHARACTERS:
                return reading
        except Unusable as error:
            if not data.strip():
                raise
            if not outline or _code(error) == "file_empty":
                problem = "" if _code(error) in BEYOND_READERS else str(error)
                description = describe_unread(name, len(data), problem)
                return Reading(UNREAD, notes=(problem,) if problem else (), description=description)
    description = describe_table(name, len(data), outline, files)
    return Reading(outline.media_type, notes=outline.notes, description=description)


def _code(error: Unusable) -> str:
    return why.code if isinstance(why := str(error), Notice) else ""


async def read(
    data: bytes, in_thread: InThread = asyncio.to_thread, bounds: Bounds = PASTED
) -> Reading:
    """Raises `Unusable`. Cancelling it ends the child. `in_thread` bounds how many run at once."""
    with closing(Reader(bounds)) as reader:
        return await in_thread(partial(reader.read, data, is_last=True))


async def read_outline(
    data: bytes, name: str, in_thread: InThread = asyncio.to_thread, bounds: Bounds = PASTED
) -> Outline | None:
    """As `read`, for CSV, TSV, xlsx, xls and ods. None if it is no table."""
    if not await asyncio.to_thread(may_be_table, data, name):
        return None
    with closing(Reader(bounds)) as reader:
        return await in_thread(partial(reader.outline, data, name, is_last=True))


class Reader:
    """Reads one file after another in the same child, which saves starting Python for each."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._child: subprocess.Popen[bytes] | None = None
        self._bytes_read = 0
        self._is_closed = False
        self._is_reading = threading.Lock()

    def read(self, data: bytes, is_last: bool = False) -> Reading:
        """Blocks. Raises `Unusable`, and can then go on with another file."""
        return _reading(self._answer(data, None, is_last))

    def outline(self, data: bytes, name: str, is_last: bool = False) -> Outline | None:
        """As `read`. None if it is no table."""
        answer = self._answer(data, name, is_last)
        return Outline.from_json(answer) if answer else None

    def _answer(self, data: bytes, table_name: str | None, is_last: bool) -> dict[str, Any]:
        with self._is_reading:
            line = self._ask(data, table_name)
            self._bytes_read += len(data)
            if is_last or self._is_closed or self._bytes_read > BYTES_PER_CHILD:
                self._end_child()
        answer: dict[str, Any] = json.loads(line)
        if "refusal" in answer:
            raise Unusable(notice_from_json(answer["refusal"]))
        return answer

    def close(self) -> None:
        """From any thread. A `read` that is under way fails."""
        self._is_closed = True
        if child := self._child:
            child.kill()
        if self._is_reading.acquire(blocking=False):
            self._end_child()
            self._is_reading.release()

    def _ask(self, data: bytes, table_name: str | None) -> bytes:
        # Not asyncio's subprocesses: on Windows, daphne's event loop has none.
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-m", "chat.files.child", json.dumps(astuple(self._bounds))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],  # so it finds this package, and nobody else's modules
            start_new_session=True,  # or Ctrl-C could end it before it ignores that
        )
        assert child.stdin
        assert child.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            child.kill()

        timer = threading.Timer(0 if self._is_closed else self._bounds.seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):  # it has ended, and its status says why
                request = json.dumps([len(data), table_name]).encode()
                child.stdin.writelines([request, b"\n", data])
                child.stdin.flush()
            if (line := child.stdout.readline()).endswith(b"\n") and not is_late.is_set():
                return line
            child.wait()
        finally:
            timer.cancel()
        self._end_child()
        if is_late.is_set():
            raise Unusable(Notice("file_too_slow", count=self._bounds.seconds))
        if child.returncode == OUT_OF_MEMORY:
            raise Unusable(Notice("file_out_of_memory", size=self._bounds.memory // MB))
        raise Unusable(Notice("file_unreadable"))

    def _end_child(self) -> None:
        child, self._child, self._bytes_read = self._child, None, 0
        if child:
            with suppress(OSError), child:  # closes its pipes, and waits for it
                child.kill()
            child.wait()


def _reading(answer: dict[str, Any]) -> Reading:
    pictures = (Picture(**each | {"data": b64decode(each["data"])}) for each in answer["pictures"])
    notes = map(notice_from_json, answer["notes"])
    return Reading(**{**answer, "pictures": tuple(pictures), "notes": tuple(notes)})
