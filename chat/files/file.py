"""A file that has been read, the limits on it, and how it joins a question."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from chat.agent.files import Label, ReadFile
from chat.agent.messages import Picture, UserMessage
from chat.agent.notices import Notice

MB = 1024 * 1024
MAX_FILES = 10
MAX_PICTURES = 20  # of one file: its scanned pages, or the parts of a long picture
MAX_NAME = 200
OUT_OF_MEMORY = 3  # the exit status of a reader that needed too much


class Unusable(Exception):
    """The message says why, and what to do."""


@dataclass(frozen=True, slots=True)
class Bounds:
    """How much a reader may take on, which depends on what the text is for."""

    characters: int
    pages: int
    seconds: int
    memory: int
    takes_pictures: bool = True

    def check_length(self, characters: int) -> None:
        if characters > self.characters:
            raise Unusable(Notice("file_too_long", limit=f"{self.characters:,}"))


PASTED = Bounds(characters=500_000, pages=500, seconds=30, memory=512 * MB)
LARGE = Bounds(characters=30_000_000, pages=5_000, seconds=120, memory=1024 * MB)
SEARCHED = replace(LARGE, takes_pictures=False)


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader made of some bytes. `notes` tell the user what it guessed or left out."""

    media_type: str
    text: str = ""
    pictures: tuple[Picture, ...] = ()  # each named for its place, such as "page 3"
    notes: tuple[str, ...] = ()
    needs_pictures: bool = False  # whether a model that reads only text would learn nothing
    description: str = ""  # in place of the text, for a model that opens the file with code


def file_of(name: str, data: bytes, reading: Reading) -> ReadFile:
    pictures = tuple(
        file_of(", ".join(filter(None, [name, each.name])), each.data, Reading(each.media_type))
        for each in reading.pictures
    )
    # The text counts too, so a new reading of the same bytes stands beside the stored one.
    digest = sha256(data)
    if reading.text:
        digest = sha256(digest.digest() + reading.text.encode())
    labels = tuple(each.label for each in pictures)
    label = Label(
        plain_name(name), reading.media_type, len(data), digest.hexdigest(), reading.notes, labels
    )
    if reading.description:
        label = replace(label, description=reading.description, is_for_code=True)
    return ReadFile(label, data, reading.text, pictures)


def plain_name(name: str) -> str:
    return "".join(char if char.isprintable() else " " for char in name[-MAX_NAME:]).strip()


def question_with(text: str, files: Sequence[ReadFile]) -> UserMessage:
    """Old requests are verified against this wording, so it must not change."""
    parts, pictures = [], []
    for file in files:
        if file.label.description:
            parts.append(file.label.description)
        elif file.text or not file.label.shown:
            name = json.dumps(file.label.name, ensure_ascii=False)
            parts.append(f"<file name={name}>\n{file.text}\n</file>")
        for each in file.pictures or ([file] if file.label.shown == (file.label,) else []):
            pictures.append(Picture(each.label.name, each.label.media_type, each.data))
    return UserMessage("\n\n".join(filter(None, [*parts, text])), tuple(pictures))
