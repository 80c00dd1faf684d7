"""Names a branch's files in the working folder, and the folder's files in the branch."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from posixpath import splitext

from chat.agent.files import File
from chat.files.file import MB, Unusable
from chat.files.names import name_without_path
from chat.tools.sandbox.limits import Limits

MAX_BYTES = 255  # of a name, which 86 Chinese characters are over
MOST_NAMED = 10
GUESSED_BYTES = 100_000  # a larger table's outline names its encoding


def arrange(files: Sequence[File], limits: Limits) -> tuple[dict[str, bytes], list[str]]:
    """By name, and what the model must be told. The newest has first claim to a name and room."""
    placed: dict[str, bytes] = {}
    moved, left_out, room = [], [], limits.given_bytes
    for file in reversed(files):
        if len(file.data) > room or len(placed) == limits.given_files:
            left_out.append(quoted(file.name))
            continue
        name = next(each for each in _names(file.name) if each not in placed)
        if name != file.name:
            moved.append(f"{quoted(file.name)} as {quoted(name)}")
        placed[name], room = file.data, room - len(file.data)
    notes = [f"In the folder under another name: {listed(moved)}."] if moved else []
    if left_out:
        most = f"{limits.given_files:,} files and {limits.given_bytes // MB} MB"
        notes.append(f"Not in the folder, which takes the newest {most}: {listed(left_out)}.")
    return placed, notes


def _names(wanted: str) -> Iterator[str]:
    """That one if Linux allows it, and then others like it."""
    stem, extension = splitext(name_without_path(wanted))
    if len(extension.encode()) > MAX_BYTES // 2:
        stem, extension = stem + extension, ""
    for number in count(1):
        ending = f"-{number}{extension}" if number > 1 else extension
        yield stem.encode()[: MAX_BYTES - len(ending.encode())].decode(errors="ignore") + ending


def collect(made: Mapping[str, bytes]) -> tuple[list[File], list[str]]:
    """A conversation has no folders. Without its own, clean/a.csv would replace a.csv."""
    paths = sorted(made, key=lambda path: "/" in path)  # the others have first claim to a name
    files = [File(path.replace("/", "_"), made[path]) for path in paths]
    note = "Subfolders do not last: their files are now in the working folder, named as below."
    return files, [note] if any("/" in path for path in paths) else []


def encodings(folder: Mapping[str, bytes]) -> Iterator[str]:
    """Of text that is not UTF-8. A small file reaches the model decoded, so it cannot tell."""
    from chat.files.plain import decoded  # slow to import, and seldom needed

    small = [name for name, data in folder.items() if len(data) <= GUESSED_BYTES]
    for name in small[:MOST_NAMED]:
        with suppress(Unusable):
            _, encoding, notes = decoded(folder[name])
            if notes:
                yield f"{quoted(name)} (try encoding={quoted(encoding)})"


def quoted(name: str) -> str:
    return json.dumps(name[:MAX_BYTES], ensure_ascii=False)


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
