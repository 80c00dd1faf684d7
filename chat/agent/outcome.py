"""An answer and a tool call as a user's code gets them, from `agentsite.api` or in a check."""

from dataclasses import dataclass

from chat.agent.files import File


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the text as the model sent it, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Answer:
    """The run's last reply, and its last event. `notice` says why, if the text is not whole.

    `warnings` say what a request had to go without, such as the agent's temperature.
    `files` are those that this run's tools returned, oldest first.
    """

    text: str
    conversation_id: str
    notice: str = ""
    warnings: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
