"""What `agentsite.api` returns and raises. This can be imported before Django is set up."""

from collections.abc import Iterable
from dataclasses import dataclass

from chat.agent.events import ReasoningDelta, TextDelta, ToolResult
from chat.agent.outcome import Answer as Answer
from chat.agent.outcome import ToolCall as ToolCall


@dataclass(frozen=True, slots=True)
class Started:
    """The question is stored. This is the first event."""

    conversation_id: str


Event = Started | ReasoningDelta | TextDelta | ToolCall | ToolResult | Answer


class Error(Exception):
    """The message names the cause."""


class Refused(Error):
    """No run was started, and nothing was stored."""


class InactiveUser(Refused):
    """The user is inactive, anonymous or not in the database."""


class NotFound(Refused):
    """The user has no such conversation or agent. One that they may not use does not count."""


class Busy(Refused):
    """Another run in the conversation has not ended."""


class OverLimit(Refused):
    """The user has reached a limit on runs or on spending."""


class NotApprover(Refused):
    """The user asked, but the call is for someone with a permission that they lack."""


class AlreadyDecided(Refused):
    """The call has been decided the other way, or waits no longer."""


class Unanswered(Error):
    """The run is stored, but has no answer."""

    def __init__(self, message: str, conversation_id: str) -> None:
        super().__init__(message, conversation_id)  # both, so that a task queue can pickle it
        self.conversation_id = conversation_id

    def __str__(self) -> str:
        return str(self.args[0])


class Failed(Unanswered):
    """The provider failed, or the run was stopped or ran out of steps, or no output was valid."""


class NeedsApproval(Unanswered):
    """The run waits until someone decides each of `calls`."""

    def __init__(self, message: str, conversation_id: str, calls: Iterable[ToolCall] = ()) -> None:
        super().__init__(message, conversation_id)
        self.calls = list(calls)
