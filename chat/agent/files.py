"""A conversation's files as plain values: what a user attached, and what a tool returned."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from chat.agent.notices import notice_as_json, notice_from_json

# The two that every provider with pictures accepts, and that a browser never runs.
PICTURE_TYPES = ("image/png", "image/jpeg")
UNREAD = "application/octet-stream"  # the type of a file that we have made nothing of


@dataclass(frozen=True, slots=True)
class File:
    """Bytes with a name. A tool reads these from its context, and may return them."""

    name: str
    data: bytes

    def __post_init__(self) -> None:
        name: object = self.name
        data: object = self.data
        if not isinstance(name, str):
            raise TypeError(f"A File's name must be a str, not {type(name).__name__}.")
        if not isinstance(data, bytes | bytearray | memoryview):
            advice = " Use text.encode()." if isinstance(data, str) else ""
            raise TypeError(f"A File's data must be bytes, not {type(data).__name__}.{advice}")
        object.__setattr__(self, "data", bytes(data))

    def __repr__(self) -> str:
        return f"File({self.name!r}, <{len(self.data):,} bytes>)"


@dataclass(frozen=True, slots=True)
class Label:
    """What a message keeps of a file: all that the page shows, and the key to the rest."""

    name: str
    media_type: str
    size: int
    digest: str
    notes: tuple[str, ...] = ()
    pictures: tuple["Label", ...] = ()  # what a model is shown of it
    description: str = ""  # sent in place of a text that is too large, and is searched
    is_for_code: bool = False  # whether that sends the model to run_python; no text is stored

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Label":
        pictures = tuple(map(cls.from_json, values.get("pictures", ())))
        notes = tuple(map(notice_from_json, values.get("notes", ())))
        return cls(**{**values, "notes": notes, "pictures": pictures})

    def as_json(self) -> dict[str, Any]:
        pictures = [each.as_json() for each in self.pictures]
        values = asdict(self)
        if not self.description:
            del values["description"]
        if not self.is_for_code:
            del values["is_for_code"]
        return values | {"notes": list(map(notice_as_json, self.notes)), "pictures": pictures}

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def is_searchable(self) -> bool:
        return bool(self.description) and self.media_type != UNREAD

    @property
    def shown(self) -> tuple["Label", ...]:
        """Version 0.1 kept no original, so a picture that it stored is itself what is shown."""
        return self.pictures or ((self,) if self.media_type in PICTURE_TYPES else ())


@dataclass(frozen=True, slots=True)
class ReadFile:
    """A file as it is stored, with what a model can be given of it."""

    label: Label
    data: bytes = field(repr=False)
    text: str = ""
    pictures: tuple["ReadFile", ...] = ()
