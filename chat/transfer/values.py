"""How a field's value is written in a file, and how it is checked and read back."""

import codecs
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
)
from pydantic_core import to_json

from chat.agent.context import Options
from chat.agent.events import Passback, StopReason
from chat.agent.files import Label
from chat.agent.notices import Notice, notice_as_json, notice_from_json
from chat.agent.summary import Excerpt
from chat.agent.text import repair_text
from chat.files.names import name_without_path
from chat.models import Folder
from chat.models.fields import NoticeField, storable, with_zone
from chat.providers.tape import Closed, Opened, Piece, pack, unpack
from chat.tools.files import MAX_RETURNED_FILES
from chat.tools.tool import VALID_NAME
from chat.transfer.streaming.spool import Spooled

STRICT = ConfigDict(strict=True, extra="forbid")
Count = Annotated[StrictInt, Field(ge=0, lt=2**32)]
Text = Annotated[StrictStr, AfterValidator(repair_text)]
ToolName = Annotated[str, Field(pattern=f"^{VALID_NAME.pattern}$")]
AnyNotice = Annotated[Any, AfterValidator(notice_from_json)]
# The bounds leave room to change time zone and to add a duration.
Time = Annotated[
    AwareDatetime,
    Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
    BeforeValidator(TypeAdapter(StrictStr).validate_python),
    AfterValidator(storable),
]


def write_bytes(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:  # such as a chunk that ends inside a character
        return {"base64": b64encode(data).decode()}


def write_long_bytes(read: Callable[[], Iterable[bytes]]) -> Iterator[str]:
    """The JSON text of `write_bytes`, in pieces. `read` is called twice."""
    try:
        for _ in codecs.iterdecode(read(), "utf-8"):
            pass
    except UnicodeDecodeError:
        yield '{"base64": "'
        yield from (b64encode(piece).decode() for piece in _regrouped(read()))
        yield '"}'
    else:
        yield '"'
        for text in codecs.iterdecode(_regrouped(read()), "utf-8"):
            yield json.dumps(text, ensure_ascii=False)[1:-1]
        yield '"'


def _regrouped(pieces: Iterable[bytes], size: int = 3 * 2**16) -> Iterator[bytes]:
    """Small, since escapes can make text six times as long, and whole groups for base64."""
    rest = b""
    for piece in pieces:
        rest += piece
        whole = len(rest) - len(rest) % size
        yield from (rest[start : start + size] for start in range(0, whole, size))
        rest = rest[whole:]
    yield rest


def read_long_bytes(value: object) -> bytes | Spooled:
    match value:
        case Spooled():
            return value
        case {"base64": Spooled() as text}:
            return text.spool.keep(b64decode(piece, validate=True) for piece in text.pieces())
    return read_bytes(value)


def read_bytes(value: object) -> bytes:
    match value:
        case str():
            return value.encode()
        case {"base64": str(text)}:
            return b64decode(text, validate=True)
    raise ValueError('it should be text or {"base64": text}')


def write_tape(tape: bytes) -> list[dict[str, Any]]:
    return [{"at_ms": at_ms, **_write_piece(piece)} for at_ms, piece in unpack(tape)]


def _write_piece(piece: Piece) -> dict[str, Any]:
    if isinstance(piece, bytes):
        return {"data": write_bytes(piece)}
    return {"opened" if isinstance(piece, Opened) else "closed": piece.as_json()}


@dataclass(frozen=True, slots=True)
class _ExportedClosed(Closed):
    fault: AnyNotice = ""


@dataclass(frozen=True, slots=True)
class _ExportedLabel(Label):
    notes: tuple[AnyNotice, ...] = ()


def _without_path(name: str) -> str:
    if name != name_without_path(name):
        raise ValueError("it should be a plain file name, with no path")
    return name


@dataclass(frozen=True, slots=True)
class _ReturnedLabel(_ExportedLabel):
    name: Annotated[str, AfterValidator(_without_path)]
    size: Count
    description: Literal[""] = ""  # only an attached file is described


class TimedPiece(BaseModel):
    model_config = STRICT

    at_ms: Count
    opened: Opened | None = None
    data: Annotated[Any, AfterValidator(read_bytes)] = None
    closed: _ExportedClosed | None = None

    def packed(self) -> bytes:
        pieces = [piece for piece in (self.opened, self.data, self.closed) if piece is not None]
        if len(pieces) != 1:
            raise ValueError("each piece should have one of 'opened', 'data' and 'closed'")
        if self.opened and not 0 <= self.opened.status <= 999:
            raise ValueError("a status should have three digits")
        return pack(self.at_ms, pieces[0])


_pieces = TypeAdapter(list[TimedPiece])


def _read_response(value: object) -> bytes:
    pieces = _pieces.validate_json(to_json(value))
    return zlib.compress(b"".join(piece.packed() for piece in pieces))


def _read_folder(value: object) -> str | None:
    if value is None:
        return None
    if not (name := " ".join(reader(Folder._meta.get_field("name"))(value).split())):
        raise ValueError("a folder's name should not be blank")
    return name


def _shaped_like(shape: Any) -> Callable[[Any], Any]:
    """For JSON that is stored as it stands, once the code that reads it is sure to cope."""
    adapter = TypeAdapter(tuple[shape], config=STRICT)

    def check(value: Any) -> Any:
        adapter.validate_json(to_json([value]))
        return value

    return check


BY_KIND: dict[str, Any] = {
    "BigAutoField": StrictInt,
    "BinaryField": Annotated[Any, AfterValidator(read_long_bytes)],
    "BooleanField": StrictBool,
    "CharField": Text,
    "DateTimeField": Time,
    "DecimalField": Annotated[Decimal, Field(ge=0)],
    "FloatField": StrictFloat,
    "PositiveIntegerField": Count,
    "PositiveSmallIntegerField": Count,
    "TextField": Text,
    "UUIDField": UUID,
}
# Fields of which the code assumes more than their kind says. Every JSON field is one.
BY_FIELD: dict[str, Callable[[Any], Any]] = {
    "chat.Conversation.folder": _read_folder,
    "chat.Conversation.tools_off": _shaped_like(list[str]),
    "chat.Conversation.tools_allowed": _shaped_like(list[ToolName] | None),
    "chat.Conversation.tools_barred": _shaped_like(list[ToolName]),
    "chat.Message.files": _shaped_like(list[_ExportedLabel]),
    "chat.ToolCall.files": _shaped_like(
        Annotated[list[_ReturnedLabel], Field(max_length=MAX_RETURNED_FILES)]
    ),
    "chat.Message.passback": _shaped_like(list[Passback]),
    "chat.ModelCall.options": _shaped_like(Options),
    "chat.ModelCall.excerpt": _shaped_like(Excerpt | None),
    "chat.ModelCall.stop_reason": _shaped_like(Literal[("", *map(str, StopReason))]),
    "chat.Recording.request_spans": _shaped_like(list[tuple[Count, Count]]),
    "chat.Recording.caller_spans": _shaped_like(list[tuple[Count, Count]]),
    "chat.Recording.response": _read_response,
}


def write_value(value: Any) -> Any:
    match value:
        case Notice():
            return notice_as_json(value)
        case datetime():
            return with_zone(value).isoformat()
        case Decimal():
            return format(value, "f")
        case UUID():
            return str(value)
        case bytes() | memoryview():
            return write_bytes(bytes(value))
    return value


@cache
def reader(field: Any) -> Callable[[Any], Any]:
    """Gives the value to store, or raises a `ValidationError` of pydantic's or of Django's."""
    if str(field) in BY_FIELD:
        return TypeAdapter(Annotated[Any, AfterValidator(BY_FIELD[str(field)])]).validate_python
    target = field
    while target.is_relation:
        target = target.target_field
    kind = AnyNotice if isinstance(field, NoticeField) else BY_KIND[target.get_internal_type()]
    if field.choices:
        choices = [str(value) for value, _ in field.choices]
        kind = Literal[(*choices, "") if field.blank else tuple(choices)]
    adapter = TypeAdapter(kind | None if field.null else kind)

    def read(value: Any) -> Any:
        value = adapter.validate_python(value)
        field.run_validators(value)
        return value

    return read
