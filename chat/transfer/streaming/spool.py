"""Keeps the large values of a file that is being imported on disk, until they are stored."""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, gettempdir

from chat.agent.notices import Notice
from chat.transfer.errors import BadFile

PIECE_BYTES = 2**20


class Spool:
    """A temporary file. It goes with the last of its values, or with the process."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(PIECE_BYTES)  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, self._file.close)

    def keep(self, pieces: Iterable[bytes]) -> "Spooled":
        start = self._size
        for piece in pieces:
            try:
                self._file.seek(self._size)
                self._size += self._file.write(piece)
                self._file.flush()
            except OSError as error:
                raise BadFile(no_room(error)) from None
        return Spooled(self, start, self._size - start)

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)


@dataclass(frozen=True, slots=True, repr=False)
class Spooled:
    """Bytes in a spool. Text is kept as UTF-8."""

    spool: Spool
    start: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __bytes__(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def pieces(self) -> Iterator[bytes]:
        for offset in range(0, self.size, PIECE_BYTES):
            yield self.spool.read(self.start + offset, min(PIECE_BYTES, self.size - offset))


def no_room(error: OSError) -> str:
    return Notice("import_no_room", folder=gettempdir(), cause=error.strerror)
