"""The files that a tool returns: their names, their limits, and what the model is told of them."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from posixpath import splitext

from chat.agent.files import UNREAD, File, Label, ReadFile
from chat.agent.threads import InThread
from chat.files.file import MB, PASTED, Reading, Unusable, file_of
from chat.files.kinds import PICTURE
from chat.files.names import name_without_path
from chat.files.read import Reader

MAX_RETURNED_FILES = 20
MAX_RETURNED_BYTES = 50 * MB  # of one call's files together
MAX_NAMED = 10  # of those that are left out
NOT_READ = Reading(UNREAD)


class ReturnedFiles:
    """Those of one call. What is over a limit is left out, and the rest of the result stands."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}
        self._left_out: list[str] = []
        self._left_out_count = 0

    def add(self, file: File) -> str:
        """Returns the name that it has from now on."""
        name = self._unused(name_without_path(file.name))
        size = len(file.data) + sum(map(len, self._kept.values()))
        if len(self._kept) < MAX_RETURNED_FILES and size <= MAX_RETURNED_BYTES:
            self._kept[name] = file.data
        else:
            self._left_out_count += 1
            if len(self._left_out) < MAX_NAMED:
                self._left_out.append(_with_size(name, len(file.data)))
        return name

    async def read(self, in_thread: InThread) -> tuple[tuple[ReadFile, ...], list[str]]:
        """The files as they are stored, and the lines that tell the model of them."""
        files: list[ReadFile] = []
        lines: list[str] = []
        with closing(Reader(PASTED)) as reader:
            for name, data in self._kept.items():
                reading, remark = NOT_READ, ""
                if PICTURE.match(data):
                    try:
                        reading = await in_thread(partial(reader.read, data))
                    except Unusable as why:
                        remark = f"[It cannot be shown as a picture. {why}]"
                files.append(file := await asyncio.to_thread(file_of, name, data, reading))
                lines += filter(None, [mention(file.label), reading.text, remark])
        return tuple(files), [*lines, *self._over_the_limit()]

    def _unused(self, name: str) -> str:
        stem, ending = splitext(name)
        numbers = count(2)
        while name in self._kept:
            name = name_without_path(f"{stem}-{next(numbers)}{ending[:20]}")
        return name

    def _over_the_limit(self) -> Iterator[str]:
        if self._left_out:
            more = self._left_out_count - len(self._left_out)
            names: Sequence[str] = [*self._left_out, f"{more:,} more"] if more else self._left_out
            yield (
                f"[Not kept: {', '.join(names)}. A call may return {MAX_RETURNED_FILES} files and "
                f"{MAX_RETURNED_BYTES // MB} MB in all. Ask for fewer or smaller files.]"
            )


def mention(label: Label) -> str:
    return f"[File: {_with_size(label.name, label.size)}]"


def _with_size(name: str, size: int) -> str:
    return f"{json.dumps(name, ensure_ascii=False)} ({size:,} bytes)"
