"""Sets each line of a response beside the events that the real reader makes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field

from chat.agent.events import Event
from chat.inspection.changes import shared_start
from chat.inspection.text import as_json, clip
from chat.providers.reader import Reader
from chat.providers.tape import Closed, Opened, Piece

MAX_LINE = 4000


@dataclass(slots=True)
class StreamLine:
    """One line with the blank ones after it, or the start or the end of the exchange."""

    milliseconds: int
    pieces: list[Piece] = field(default_factory=list)

    @property
    def text(self) -> str:
        data = b"".join(piece for piece in self.pieces if isinstance(piece, bytes))
        return data.decode(errors="backslashreplace").strip("\r\n")


@dataclass(frozen=True, slots=True)
class StreamRow:
    milliseconds: int
    gap: int  # since the row before
    opened: Opened | None
    closed: Closed | None
    repeated: str  # the start that it shares with the row before
    text: str
    events: list[tuple[str, str]]


def split_lines(pieces: Sequence[tuple[int, Piece]]) -> list[StreamLine]:
    """A line has the time of its last byte. One that names an event is joined to the next."""
    lines: list[StreamLine] = []
    is_open = names_event = False
    begun = b""
    for milliseconds, piece in pieces:
        if not isinstance(piece, bytes):
            lines.append(StreamLine(milliseconds, [piece]))
            is_open, begun = False, b""
            continue
        for data in piece.splitlines(keepends=True):
            is_blank = not begun and not data.strip(b"\r\n")
            if not lines or not (is_open or is_blank):
                lines.append(StreamLine(milliseconds))
            lines[-1].pieces.append(data)
            if not is_blank:
                lines[-1].milliseconds = milliseconds
                begun = (begun + data[:6])[:6]
                names_event = begun == b"event:"
            has_ended = data.endswith((b"\n", b"\r"))
            is_open = not has_ended or (names_event and (is_open or not is_blank))
            begun = b"" if has_ended else begun
    return lines


def rows(
    lines: Sequence[StreamLine], reader: Reader | None, start: int, stop: int
) -> Iterator[StreamRow]:
    """The rows for `lines[start:stop]`. The reader is fed those before them too."""
    for index, line in enumerate(lines[:stop]):
        events = [event for piece in line.pieces for event in reader.feed(piece)] if reader else []
        if index < start:
            continue
        previous, first = lines[index - 1] if index else StreamLine(0), line.pieces[0]
        text = clip(line.text, MAX_LINE)
        shared = shared_start(previous.text, text)
        yield StreamRow(
            line.milliseconds,
            line.milliseconds - previous.milliseconds,
            first if isinstance(first, Opened) else None,
            first if isinstance(first, Closed) else None,
            text[:shared],
            text[shared:],
            [(type(event).__name__, _details(event)) for event in events],
        )


def _details(event: Event) -> str:
    fields = {name: value for name, value in asdict(event).items() if value}
    if len(fields) == 1:
        return clip(as_json(fields.popitem()[1], None), MAX_LINE)
    return clip("\n".join(f"{k}: {as_json(v, None)}" for k, v in fields.items()), MAX_LINE)
