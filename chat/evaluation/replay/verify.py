"""Checks that today's code derives the recorded requests, and reads the stored messages.

A question or a tool's result is checked against the requests that carried it, and a reply against
the tape that it was read from.
"""

from dataclasses import dataclass, field

from chat.agent.events import Done
from chat.agent.messages import AssistantMessage
from chat.calls.response import Response
from chat.evaluation.difference import first_difference
from chat.evaluation.rebuild import request_difference
from chat.evaluation.replay.script import Step
from chat.evaluation.replay.stored import Attempt, Requests, history_of, messages_of
from chat.models import Conversation, Message, ModelCall


@dataclass(slots=True)
class Verdict:
    """`unsent` names text that no model has seen yet, and that no recording can therefore hold."""

    verified: int = 0
    difference: str = ""
    unverifiable: list[str] = field(default_factory=list)
    unsent: list[str] = field(default_factory=list)

    def problems(self) -> list[str]:
        """Why it is no pass. Empty if it is one."""
        problems = [f"Not verifiable: {reason}." for reason in self.unverifiable]
        if self.difference:
            problems.append(self.difference)
        if not (problems or self.verified):
            problems.append("Not verifiable: the conversation has no model call.")
        return problems


def verify(conversation: Conversation) -> Verdict:
    """Go through every branch in the order of events, up to the first difference."""
    messages = messages_of(conversation)
    check = Check(conversation, messages)
    for message in messages:
        if message.role != Message.Role.USER or message.model_calls.all():
            check.verdict.difference = check.step(Step.of(message))
            if check.verdict.difference:
                return check.verdict
    check.verdict.unsent = [
        f"the question in {message}"
        if message.role == Message.Role.USER
        else f"{message}'s results"
        for message in messages
        if message.pk not in check.sent
        and (message.role == Message.Role.USER or message.tool_calls.all())
    ]
    return check.verdict


class Check:
    """Each method returns the first difference that it finds, or nothing."""

    def __init__(self, conversation: Conversation, messages: list[Message]) -> None:
        self.verdict = Verdict()
        self.sent: set[int] = set()
        self._history = history_of(messages)
        self._requests = Requests(conversation)
        self._taken_ids: set[str] = set()

    def step(self, step: Step) -> str:
        for attempt in filter(None, (*step.retried, step.last)):
            if difference := self._request(attempt):
                return difference
        if step.message.role == Message.Role.SUMMARY:
            return self._summary(step)
        difference = self._reply(step)
        self._taken_ids.update(call.call_id for call in step.message.tool_calls.all())
        return difference

    def _request(self, attempt: Attempt) -> str:
        call = attempt.call
        self.sent.update(self._history.ids(call.leaf_id))
        if attempt.pieces is None:
            self.verdict.unverifiable.append(f"{call} has no recording")
            return ""
        if difference := request_difference(self._requests.of(call), self._history):
            return f"The request of {call} differs {difference}"
        if call.state == ModelCall.State.OPEN:
            self.verdict.unverifiable.append(f"{call} has not ended")
        else:
            self.verdict.verified += 1
        return ""

    def _summary(self, step: Step) -> str:
        """What a clipping or a failed summary did shows in the requests after it."""
        message, last = step.message, step.last
        if last is None and message.content:
            self.verdict.unverifiable.append(f"no recorded model call wrote {message}")
        if last is None or last.pieces is None or message.state != Message.State.COMPLETE:
            return ""
        recorded = {"content": last.text(), "summarised": (last.call.excerpt or {}).get("before")}
        stored = {"content": message.content, "summarised": message.summarised}
        difference = first_difference(recorded, stored, "stored")
        return difference and f"The stored {message} and {last.call} differ {difference}"

    def _reply(self, step: Step) -> str:
        message, last = step.message, step.last
        stored = _stored(message)
        if last is None:
            if any(stored.values()):
                self.verdict.unverifiable.append(f"no recorded model call wrote {message}")
            return ""
        if last.pieces is None or last.call.state == ModelCall.State.OPEN:
            return ""
        response = last.read(self._taken_ids)
        recorded = _fields(response.reply.message()) | _place(response)
        stored |= {"role": message.role, "parent": message.parent_id, "state": message.state}
        if difference := first_difference(recorded, stored, "stored"):
            return f"The stored {message} and the response to {last.call} differ {difference}"
        return ""


def _stored(message: Message) -> dict[str, object]:
    value = message.value()
    return _fields(
        value if isinstance(value, AssistantMessage) else AssistantMessage(message.content)
    )


def _fields(reply: AssistantMessage) -> dict[str, object]:
    return {
        "content": reply.content,
        "reasoning_content": reply.reasoning_content,
        "tool_calls": [
            {"id": call.id, "name": call.name, "arguments": call.arguments}
            for call in reply.tool_calls
        ],
        "passback": [{"kind": item.kind, "data": item.data} for item in reply.passback],
    }


def _place(response: Response) -> dict[str, object]:
    """Where the reply belongs, and how it ended. A Stop or a crash is on no tape."""
    state: str = Message.State.FAILED if response.reply.ending else response.row.state
    if isinstance(response.reply.ending, Done):
        state = Message.State.INCOMPLETE if response.reply.ending.notice else Message.State.COMPLETE
    return {"role": Message.Role.ASSISTANT, "parent": response.row.leaf_id, "state": state}
