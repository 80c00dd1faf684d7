"""What a provider or the loop reports while a run goes on."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from chat.agent.files import ReadFile


class StopReason(StrEnum):
    END_TURN = "END_TURN"
    TOOL_USE = "TOOL_USE"
    MAX_TOKENS = "MAX_TOKENS"
    OTHER = "OTHER"


class FailureKind(StrEnum):
    FINAL = "FINAL"
    TRANSIENT = "TRANSIENT"  # the same request may well work in a moment
    OVERFLOW = "OVERFLOW"  # the request does not fit the model's window
    FOREIGN_REASONING = "FOREIGN_REASONING"  # it holds reasoning that another account encrypted
    NO_SUMMARIES = "NO_SUMMARIES"  # this account may not ask for a summary of the reasoning


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts, with one meaning on every provider.

    `input` includes `cached` and `cache_written`; `output` includes `reasoning`.
    """

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0
    cache_written: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.reasoning + other.reasoning,
            self.cache_written + other.cache_written,
        )


@dataclass(frozen=True, slots=True)
class TextDelta:
    text: str


@dataclass(frozen=True, slots=True)
class RefusalDelta(TextDelta):
    """Text that the provider marked as a refusal. Only `/v1/` tells it from other text."""


@dataclass(frozen=True, slots=True)
class ReasoningDelta:
    text: str


@dataclass(frozen=True, slots=True)
class ToolUseStart:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ToolUseArgsDelta:
    id: str
    partial_json: str


@dataclass(frozen=True, slots=True)
class Passback:
    """Data that only its provider understands and wants back later, such as signed thinking."""

    kind: str
    data: Mapping[str, Any]


LOGPROBS = "logprobs"  # the kind of `Passback` that goes to a caller of `/v1/`, and to no message


@dataclass(frozen=True, slots=True)
class Done:
    """A model call succeeded. `notice` tells the user when its answer is not a whole one."""

    reason: StopReason
    usage: Usage | None = None
    notice: str = ""


@dataclass(frozen=True, slots=True)
class Failure:
    """A model call failed, or the loop gave up. `message` names the cause and what to do."""

    message: str
    usage: Usage | None = None
    kind: FailureKind = FailureKind.FINAL


@dataclass(frozen=True, slots=True)
class Retrying:
    """A model call failed before any output, and is tried again after `seconds`."""

    message: str
    seconds: float


@dataclass(frozen=True, slots=True)
class Compacted:
    """From here on the model sees less of the history, unless there was a `problem`.

    `summary` stands for the first `start` nodes; if it is empty, the last one still does. The
    tool results in the first `clipped` nodes are cut very short.
    """

    summary: str = ""
    start: int = 0
    clipped: int = 0
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Warned:
    """Something that the user should know, though the run goes on."""

    message: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    """`content` names the `files`. In a history they come without their own bytes."""

    id: str
    content: str
    is_error: bool = False
    files: tuple[ReadFile, ...] = ()
    source: str = ""  # a `ToolCall.Source` in an evaluation or a rerun. No model is told it.

    @property
    def pictures(self) -> list[ReadFile]:
        """What a model is shown of the files."""
        return [picture for file in self.files for picture in file.pictures]


@dataclass(frozen=True, slots=True)
class Waiting:
    """These tool calls need approval. Nothing follows until each is decided."""

    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Stopped:
    """The user stopped the run. Nothing follows."""


@dataclass(frozen=True, slots=True)
class RawLine:
    """A line as the provider sent it, ahead of its events. Only a run that asks gets these."""

    text: str


# The events with which a model's reply begins to show.
Output = TextDelta | ReasoningDelta | ToolUseStart

Event = (
    TextDelta
    | ReasoningDelta
    | ToolUseStart
    | ToolUseArgsDelta
    | Passback
    | Done
    | Failure
    | Retrying
    | Compacted
    | Warned
    | ToolResult
    | Waiting
    | Stopped
    | RawLine
)
