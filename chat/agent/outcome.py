"""An answer and a tool call as a user's code gets them, from `agentsite.api` or in a check."""

from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from typing import Any, Generic

from typing_extensions import TypeVar

from chat.agent.events import Usage
from chat.agent.files import File

Output = TypeVar("Output", default=Any, covariant=True)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the text as the model sent it, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Answer(Generic[Output]):
    """The run's last reply, and its last event. `notice` says why, if the text is not whole.

    `warnings` say what a request had to go without, such as the agent's temperature.
    `files` are those that this run's tools returned, oldest first.
    `output` is the validated answer, if one was asked for. `cost` is in US dollars, or None if a
    price is unknown. It and `usage` are sums over the model calls, and `==` ignores both.
    """

    text: str
    conversation_id: str
    notice: str = ""
    warnings: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    _: KW_ONLY
    output: Output = None  # type: ignore[assignment]
    usage: Usage = field(default=Usage(), compare=False)
    cost: Decimal | None = field(default=None, compare=False)
