"""Replaces the text of files that people also edit by hand, each in one step."""

import os
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkstemp


def read_text(path: Path) -> str:
    """As `write_texts` takes it: with no byte order mark, and without Windows' line endings."""
    data = _bytes(path)
    text = data.decode("utf-8-sig")
    return text.replace("\r\n", "\n") if _has_crlf(data) else text


def write_texts(texts: Mapping[Path, str]) -> None:
    """For the owner alone. A link stays a link, and a full disk changes none of the files."""
    with ExitStack() as drafts:
        moves = []
        for path, text in texts.items():
            target = path.resolve()
            descriptor, name = mkstemp(dir=target.parent, prefix=f"{target.name}.partial-")
            drafts.callback(Path(name).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as file:
                file.write(_in_style_of(_bytes(target), text))
                file.flush()
                os.fsync(descriptor)
            moves.append((Path(name), target))
        for draft, target in moves:
            draft.replace(target)


def can_write(path: Path) -> bool:
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        return False
    return os.access(target.parent, os.W_OK)


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _has_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _in_style_of(old: bytes, text: str) -> bytes:
    data = (text.replace("\n", "\r\n") if _has_crlf(old) else text).encode()
    return BOM_UTF8 + data if old.startswith(BOM_UTF8) else data
