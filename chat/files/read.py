"""Reads a file in a child process, since a small one can keep a parser busy or fill the memory."""

import asyncio
import json
import subprocess
import sys
from base64 import b64decode
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Protocol

from chat.agent.messages import Picture
from chat.agent.notices import Notice, joined, notice_from_json
from chat.agent.threads import InThread
from chat.files.file import MAX_FILES, MB, OUT_OF_MEMORY, File, Reading, Unusable, plain_name

SECONDS = 30
MEMORY = 512 * MB


class Upload(Protocol):
    @property
    def name(self) -> str | None: ...

    def read(self, size: int, /) -> bytes: ...


async def read_all(
    uploads: Sequence[Upload], max_bytes: int, in_thread: InThread = asyncio.to_thread
) -> list[tuple[File, Reading]]:
    if len(uploads) > MAX_FILES:
        raise Unusable(Notice("too_many_files", limit=MAX_FILES, count=len(uploads)))
    return [await _read_upload(upload, max_bytes, in_thread) for upload in uploads]


async def _read_upload(upload: Upload, max_bytes: int, in_thread: InThread) -> tuple[File, Reading]:
    name = plain_name(upload.name or "")
    try:
        if len(data := await asyncio.to_thread(upload.read, max_bytes + 1)) > max_bytes:
            raise Unusable(Notice("file_too_large", size=max_bytes // MB))
        reading = await read(data, in_thread)
    except Unusable as error:
        raise Unusable(joined(Notice("file_refused", name=name), str(error))) from None
    return await asyncio.to_thread(File.of, name, data, reading), reading


async def read(data: bytes, in_thread: InThread = asyncio.to_thread) -> Reading:
    """Raises `Unusable`. Cancelling it ends the child. `in_thread` bounds how many run at once."""
    started: Future[subprocess.Popen[bytes]] = Future()
    try:
        return await in_thread(partial(_read_in_child, data, started))
    finally:
        started.add_done_callback(lambda child: child.result().kill())


def _read_in_child(data: bytes, started: "Future[subprocess.Popen[bytes]]") -> Reading:
    # Not asyncio's subprocesses: on Windows, daphne's event loop has none.
    with subprocess.Popen(
        [sys.executable, "-m", "chat.files.child", str(SECONDS), str(MEMORY)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],  # so it finds this package, and nobody else's modules
    ) as child:
        started.set_result(child)
        try:
            output, _ = child.communicate(data, SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            raise Unusable(Notice("file_too_slow", count=SECONDS)) from None
    if child.returncode == OUT_OF_MEMORY:
        raise Unusable(Notice("file_out_of_memory", size=MEMORY // MB))
    if child.returncode:
        raise Unusable(Notice("file_unreadable"))
    answer = json.loads(output)
    if "refusal" in answer:
        raise Unusable(notice_from_json(answer["refusal"]))
    pictures = (Picture(**each | {"data": b64decode(each["data"])}) for each in answer["pictures"])
    notes = map(notice_from_json, answer["notes"])
    return Reading(**answer | {"pictures": tuple(pictures), "notes": tuple(notes)})
