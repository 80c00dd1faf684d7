"""Reads a JSON file piece by piece, so that its size does not matter."""

import codecs
import json
import re
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import IO, Any
from zipfile import BadZipFile

import ijson

from chat.agent.notices import Notice
from chat.conf import limits
from chat.transfer.errors import BadFile
from chat.transfer.streaming.long_strings import Keep, without_long_strings

MAX_VALUE_BYTES = 128 * 2**20
# An escaped backslash or a surrogate pair, which stay, or else half of a pair.
_ESCAPE = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


@dataclass(slots=True)
class Source:
    """A file, or a member of a zip. `position` says how far the latest reading has come."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    position: int = 0
    _value_bytes: int = 0  # what the parser has been given since a value ended

    def items(self, prefix: str, *, many: bool = False) -> Iterator[Any]:
        """The values at an ijson prefix, such as "item" for those of an array that is the file.

        With `many`, the file may be several documents, as JSON Lines is.
        """
        for item in ijson.items(ijson.parse(self.events(many=many)), prefix):
            self.value_ended()
            yield item

    def members(self, names: Collection[str]) -> dict[str, Any]:
        """Those named, by ijson prefix, up to the end of the first object.

        `list` and `dict` stand in for their values, and a very long string is empty.
        """
        found = {}
        for prefix, event, value in ijson.parse(self.events(_skip, many=True)):
            self.value_ended()
            if prefix in names and prefix not in found:
                found[prefix] = {"start_array": list, "start_map": dict}.get(event, value)
            if len(found) == len(names) or (event == "end_map" and prefix in ("", "item")):
                break
        return found

    def value_ended(self) -> None:
        self._value_bytes = 0

    def events(
        self, keep: Keep | None = None, limit: float = MAX_VALUE_BYTES, *, many: bool = False
    ) -> Iterator[tuple[str, Any]]:
        """ijson's basic events. `keep` is given the long strings, which then count for little.

        No more than `limit` bytes are parsed between two calls of `value_ended`.
        """
        depth, deepest = 0, limits.json_depth()
        try:
            with self.open() as file:
                # Without `use_float`, ijson mishandles an integer past Python's limit of digits.
                utf8 = self._as_utf8(file, keep, limit)
                for token in ijson.basic_parse(utf8, use_float=True, multiple_values=many):
                    depth += _STEPS.get(token[0], 0)
                    if depth > deepest:
                        why = f"its values are nested more than {deepest} deep"
                        raise BadFile(f"{why} (AGENT_MAX_JSON_DEPTH).")
                    yield token
        except OSError as error:
            raise BadFile(f"it cannot be read ({error.strerror}).") from None
        except (BadZipFile, EOFError, NotImplementedError, zlib.error):
            raise BadFile(Notice("zip_damaged")) from None
        except UnicodeError:
            raise BadFile(Notice("import_bad_encoding")) from None
        except (ijson.JSONError, ValueError) as error:
            reason = re.split(r"\n|\\n", str(error))[0].removeprefix("b'").rstrip(".")[:100]
            raise BadFile(Notice("import_bad_json", cause=reason)) from None

    def _as_utf8(self, file: IO[bytes], keep: Keep | None, limit: float) -> Any:
        self.position = self._value_bytes = file.seek(0)
        # PowerShell's `>` writes UTF-16.
        text = codecs.getreader(json.detect_encoding(file.read(4)))(file)
        file.seek(0)

        def chunks() -> Iterator[str]:
            # The parser starts an unfinished string again at each read, so reads grow with it.
            while chunk := text.read(max(2**16, self._value_bytes // 8)):
                self.position = file.tell()
                yield chunk

        def counted(chunks: Iterator[str]) -> Iterator[str]:
            for chunk in chunks:
                self._value_bytes += len(chunk.encode())
                if self._value_bytes > limit:
                    raise too_large(limit)
                yield chunk

        kept = without_long_strings(chunks(), keep) if keep else chunks()
        whole = _without_half_characters(counted(kept))
        return SimpleNamespace(read=lambda size: next(whole, "").encode() if size else b"")


def too_large(limit: float) -> BadFile:
    return BadFile(f"one conversation is past the limit of {limit // 2**20} MB.")


def _skip(pieces: Iterator[bytes]) -> str:
    deque(pieces, maxlen=0)
    return ""


def _without_half_characters(chunks: Iterator[str]) -> Iterator[str]:
    """Text that JavaScript has cut can hold half an emoji, and ijson would give up at it."""
    rest = ""
    for chunk in chunks:
        # What may be the start of an escape waits for the next chunk.
        if whole := chunk.rstrip("\\u0123456789abcdefABCDEF"):
            yield _ESCAPE.sub(lambda found: found[1] or "\ufffd", rest + whole)
            rest = ""
        rest += chunk[len(whole) :]
    yield rest
