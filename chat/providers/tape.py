"""What came back from a provider, piece by piece with arrival times, and its stored form.

A live call, crash recovery and replay all feed these pieces to the same `Reader`. Packed pieces
can be concatenated, so a call in flight is journalled by appending.
"""

import json
import struct
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from chat.agent.notices import notice_as_json, notice_from_json


@dataclass(frozen=True, slots=True)
class Opened:
    """The response's status, and the headers that bear on reading it."""

    status: int
    content_type: str = ""
    retry_after: str = ""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Closed:
    """The end of the exchange. `fault` says why, unless the body simply ended."""

    fault: str = ""
    is_transient: bool = False

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Closed":
        closed = cls(**values)
        return cls(notice_from_json(closed.fault), closed.is_transient)

    def as_json(self) -> dict[str, Any]:
        return {"fault": notice_as_json(self.fault), "is_transient": self.is_transient}


Piece = Opened | bytes | Closed

_HEADER = struct.Struct("<IcI")  # milliseconds since the request left, kind, payload length


def pack(milliseconds: int, piece: Piece) -> bytes:
    if isinstance(piece, bytes):
        kind, payload = b"B", piece
    else:
        kind = b"O" if isinstance(piece, Opened) else b"C"
        payload = json.dumps(piece.as_json()).encode()
    return _HEADER.pack(milliseconds, kind, len(payload)) + payload


def unpack(tape: bytes) -> Iterator[tuple[int, Piece]]:
    offset = 0
    while offset < len(tape):
        milliseconds, kind, length = _HEADER.unpack_from(tape, offset)
        offset += _HEADER.size + length
        payload = tape[offset - length : offset]
        if kind == b"B":
            yield milliseconds, payload
        elif kind == b"O":
            yield milliseconds, Opened(**json.loads(payload))
        else:
            yield milliseconds, Closed.from_json(json.loads(payload))
