"""Reads a request body as parts, and finds the first in which two differ."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.protocols import PROTOCOLS, WireProtocol


class PartKind(StrEnum):
    OPTIONS = "options"
    SYSTEM = "system"
    TOOLS = "tools"
    MESSAGE = "message"


@dataclass(frozen=True, slots=True)
class BodyPart:
    kind: PartKind
    value: Any
    protocol: WireProtocol
    number: int = 0  # of a message, from 1. The system prompt is never counted as one.

    @property
    def serialised(self) -> str:
        """What is compared. Equal values will not do: to a cache, the order of keys matters."""
        return json.dumps(self.value, ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Difference:
    """A part that was added has no `before`, and one that was removed has no `after`."""

    before: BodyPart | None
    after: BodyPart | None

    @property
    def part(self) -> BodyPart:
        part = self.after or self.before
        assert part is not None
        return part

    @property
    def only_appends(self) -> bool:
        """As a first difference: all of the earlier request is still there, at the start."""
        return self.before is None and self.part.kind is PartKind.MESSAGE


@dataclass(frozen=True, slots=True)
class BodyParts:
    options: BodyPart
    system: BodyPart | None
    tools: BodyPart | None
    messages: Sequence[BodyPart]

    @property
    def head(self) -> tuple[BodyPart | None, ...]:
        return self.options, self.system, self.tools


def read_parts(body: bytes, profile: str) -> BodyParts:
    """Raises ValueError if this is not a request. An unknown provider is taken to be compatible."""
    protocol = PROTOCOLS[RECORDED_PROFILES.get(profile, RECORDED_PROFILES["compatible"]).protocol]
    if not isinstance(fields := json.loads(body), dict):
        raise ValueError("The body is not an object.")
    found = protocol.sections(fields)
    return BodyParts(
        BodyPart(PartKind.OPTIONS, found.options, protocol),
        BodyPart(PartKind.SYSTEM, found.system, protocol) if found.system else None,
        BodyPart(PartKind.TOOLS, found.tools, protocol) if found.tools else None,
        [BodyPart(PartKind.MESSAGE, each, protocol, n) for n, each in enumerate(found.messages, 1)],
    )


def first_difference(before: BodyParts, after: BodyParts) -> Difference | None:
    """Which of the options, the system prompt, the tools or message n is the first to differ."""
    for old, new in zip_longest((*before.head, *before.messages), (*after.head, *after.messages)):
        if differ(old, new):
            return Difference(old, new)
    return None


def differ(old: BodyPart | None, new: BodyPart | None) -> bool:
    return (old and old.serialised) != (new and new.serialised)
