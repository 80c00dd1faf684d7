"""A file that has been read, the limits on it, and how it joins a question."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from chat.agent.messages import Picture, UserMessage

MB = 1024 * 1024
MAX_FILES = 10
MAX_CHARACTERS = 500_000
MAX_NAME = 200
# The two that every provider with pictures accepts, and that a browser never runs.
PICTURE_TYPES = ("image/png", "image/jpeg")


class Unusable(Exception):
    """The message says why, and what to do."""


@dataclass(frozen=True, slots=True)
class Label:
    """What a message keeps of a file: all that the page shows, and the key to the rest."""

    name: str
    media_type: str
    size: int
    digest: str

    @property
    def is_picture(self) -> bool:
        return self.media_type in PICTURE_TYPES


@dataclass(frozen=True, slots=True)
class File:
    label: Label
    data: bytes
    text: str = ""

    @classmethod
    def of(cls, name: str, media_type: str, data: bytes, text: str = "") -> "File":
        label = Label(plain_name(name), media_type, len(data), sha256(data).hexdigest())
        return cls(label, data, text)


def plain_name(name: str) -> str:
    return "".join(char if char.isprintable() else " " for char in name[-MAX_NAME:]).strip()


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unusable(f"It has more than {MAX_CHARACTERS:,} characters. Attach a part of it.")


def question_with(text: str, files: Sequence[File]) -> UserMessage:
    """Old requests are verified against this wording, so it must not change."""
    parts, pictures = [], []
    for file in files:
        if file.label.is_picture:
            pictures.append(Picture(file.label.name, file.label.media_type, file.data))
        else:
            name = json.dumps(file.label.name, ensure_ascii=False)
            parts.append(f"<file name={name}>\n{file.text}\n</file>")
    return UserMessage("\n\n".join(filter(None, [*parts, text])), tuple(pictures))
