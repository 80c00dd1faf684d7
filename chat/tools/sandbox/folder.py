"""Gives each of a branch's files a path in the working folder."""

import json
from collections.abc import Sequence
from itertools import chain, count
from pathlib import PurePosixPath

from chat.agent.files import File
from chat.files.file import MB
from chat.tools.sandbox.limits import Limits

MAX_PART = 255  # bytes, which a name of 86 Chinese characters is over
MAX_DEPTH = 11  # as deep as the supervisor looks
MOST_NAMED = 10


def arrange(files: Sequence[File], limits: Limits) -> tuple[dict[str, bytes], list[str]]:
    """By path, and what the model must be told. The newest has first claim to a name and room."""
    placed: dict[str, bytes] = {}
    folders: set[str] = set()
    moved, left_out, room = [], [], limits.given_bytes

    def is_free(path: str) -> bool:
        return not (path in placed or path in folders or placed.keys() & _folders_of(path))

    for file in reversed(files):
        if len(file.data) > room or len(placed) == limits.given_files:
            left_out.append(quoted(file.name))
            continue
        others = (_flat(file.name, f" ({number})" if number > 1 else "") for number in count(1))
        path = next(filter(is_free, chain(filter(_is_path, [file.name]), others)))
        if path != file.name:
            moved.append(f"{quoted(file.name)} as {quoted(path)}")
        placed[path], room = file.data, room - len(file.data)
        folders |= _folders_of(path)
    notes = [f"In the folder under another name: {listed(moved)}."] if moved else []
    if left_out:
        most = f"{limits.given_files:,} files and {limits.given_bytes // MB} MB"
        notes.append(f"Not in the folder, which takes the newest {most}: {listed(left_out)}.")
    return placed, notes


def _folders_of(path: str) -> set[str]:
    return set(map(str, PurePosixPath(path).parents))


def _is_path(name: str) -> bool:
    parts = name.split("/")
    are_names = all(p not in ("", ".", "..") and len(_bytes(p)) <= MAX_PART for p in parts)
    return are_names and len(parts) <= MAX_DEPTH and name.isprintable()


def _flat(name: str, mark: str) -> str:
    plain = "".join(char if char.isprintable() and char != "/" else "_" for char in name)
    path = PurePosixPath(plain.lstrip(".") or "file")
    ending = mark + path.suffix[:20]
    return _bytes(path.stem)[: MAX_PART - len(_bytes(ending))].decode(errors="ignore") + ending


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def quoted(name: str) -> str:
    return json.dumps(name[:MAX_PART], ensure_ascii=False)


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
