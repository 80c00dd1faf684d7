"""Finds the JSON to read in a file, which may be a zip. Nothing is unpacked to the disk."""

import re
import zipfile
from contextlib import nullcontext
from functools import partial
from os import SEEK_END
from typing import IO

from chat.agent.notices import Notice
from chat.conf import limits
from chat.transfer.errors import BadFile
from chat.transfer.streaming.source import Source

# The first that matches anything wins. Names that begin with "._" are macOS's own.
_WANTED = [
    re.compile(r"(^|/)(conversations(-\d+)?|chat_sessions/[^./][^/]*)\.json$"),
    re.compile(r"(^|/)[^./][^/]*\.jsonl?$"),
]


def sources_in(file: IO[bytes]) -> list[Source]:
    size = file.seek(0, SEEK_END)
    file.seek(0)
    if file.read(2) != b"PK":
        return [Source("", size, lambda: nullcontext(file))]
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadFile(Notice("zip_cut_short")) from None
    members = _wanted(archive)
    # `zipfile` reads no more than a member declares, so these sizes cannot lie.
    if sum(member.file_size for member in members) > (limit := limits.import_bytes()):
        raise BadFile(Notice("zip_too_large", size=limit // limits.MB))
    for member in members:
        # With the other methods, `zipfile` puts no bound on what one read unpacks.
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not is_plain:
            raise BadFile(Notice("zip_unsupported"))
    return [Source(m.filename, m.file_size, partial(archive.open, m)) for m in members]


def _wanted(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    for pattern in _WANTED:
        if members := [each for each in archive.infolist() if pattern.search(each.filename)]:
            return sorted(members, key=lambda member: member.filename)
    raise BadFile(Notice("zip_without_json"))
