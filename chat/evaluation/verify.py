"""Checks that today's code derives the recorded requests, and reads the stored messages.

A question or a tool's result is checked against the requests that carried it, and a reply against
the response that it was read from.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from chat.agent.context import ActiveHistory, Options, derive_request, withhold
from chat.agent.difference import first_difference, side_by_side
from chat.agent.events import Done
from chat.agent.messages import AssistantMessage
from chat.agent.summary import Excerpt, cut_excerpts, summary_request
from chat.calls.recording import RequestInputs, reading
from chat.calls.response import Response
from chat.evaluation.recorded_profile import recorded_profile
from chat.evaluation.relayed import history_difference, relayed_body
from chat.evaluation.snapshot import Attempt, Snapshot, Step
from chat.files.file import Reading, file_of
from chat.models import Conversation, Message, ModelCall
from chat.providers.protocols import body_parts


@dataclass(slots=True)
class Verification:
    """`unchecked` names what has nothing to be compared with, each after the reason why."""

    verified: int = 0
    difference: str = ""
    unverifiable: list[str] = field(default_factory=list)
    unchecked: list[tuple[str, str]] = field(default_factory=list)

    def problems(self) -> list[str]:
        """Why it is no pass. Empty if it is one."""
        problems = [f"Not verifiable: {reason}." for reason in self.unverifiable]
        return [*problems, self.difference] if self.difference else problems


def verify(conversation: Conversation | Snapshot) -> Verification:
    """Go through every branch in the order of events, up to the first difference."""
    return Verifier(Snapshot.of(conversation)).run()


class Verifier:
    """Each private method returns the first difference that it finds, or nothing."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._result = Verification()
        self._sent: set[int] = set()
        self._taken_ids: set[str] = set()
        self._summaries: set[tuple[int, str]] = set()  # another branch may take one over

    def run(self) -> Verification:
        result, others = self._result, self._snapshot.calls_without_reply
        for step in self._snapshot.steps():
            result.difference = self._step(step)
            if result.difference:
                return result
        for message in self._snapshot.messages:
            is_question = message.role == Message.Role.USER
            has_results = any(c.state != c.State.RELAYED for c in message.tool_call_list)
            if message.pk not in self._sent and (is_question or has_results):
                text = f"the question in {message}" if is_question else f"{message}'s results"
                result.unchecked.append(("no request has carried it yet", text))
        result.unchecked += (("it belongs to no reply", str(call)) for call in others)
        if not (result.verified or result.unverifiable):
            which = " that belongs to a reply" if others else ""
            result.unverifiable.append(f"the conversation has no model call{which}")
        return result

    def _step(self, step: Step) -> str:
        for attempt in step.attempts:
            if difference := self._request(attempt):
                return difference
        if step.message.role == Message.Role.SUMMARY:
            return self._summary(step)
        difference = self._reply(step) or _returned_files(step)
        self._taken_ids.update(call.call_id for call in step.message.tool_call_list)
        return difference

    def _request(self, attempt: Attempt) -> str:
        call = attempt.call
        self._sent.update(self._snapshot.tree.ids(call.leaf_id))
        if attempt.pieces is None:
            self._result.unverifiable.append(f"{call} has no recording")
            return ""
        if difference := request_difference(self._snapshot, call):
            return f"The request of {call} differs {difference}"
        if call.is_relayed and (difference := history_difference(self._snapshot, call)):
            return f"What the caller sent for {call} and what is stored differ {difference}"
        if call.state == ModelCall.State.OPEN:
            self._result.unverifiable.append(f"{call} has not ended")
        else:
            self._result.verified += 1
        return ""

    def _summary(self, step: Step) -> str:
        """What a clipping or a failed summary did shows in the requests after it."""
        message, last = step.message, step.last
        if last is None:
            is_own = (
                message.content and (message.summarised, message.content) not in self._summaries
            )
            return self._without_call(message) if is_own else ""
        self._summaries.add((message.summarised, message.content))
        if last.pieces is None or message.state != Message.State.COMPLETE:
            return ""
        recorded = {"content": last.text(), "summarised": (last.call.excerpt or {}).get("before")}
        stored = {"content": message.content, "summarised": message.summarised}
        difference = first_difference(recorded, stored, "stored")
        return difference and f"The stored {message} and {last.call} differ {difference}"

    def _reply(self, step: Step) -> str:
        message, last = step.message, step.last
        stored = _stored(message)
        if last is None:
            return self._without_call(message) if any(stored.values()) else ""
        if last.pieces is None or last.call.state == ModelCall.State.OPEN:
            return ""
        response = last.read(self._taken_ids)
        recorded = _fields(response.reply.message()) | _place(response)
        stored |= {"role": message.role, "parent": message.parent_id, "state": message.state}
        if difference := first_difference(recorded, stored, "stored"):
            return f"The stored {message} and the response to {last.call} differ {difference}"
        return ""

    def _without_call(self, message: Message) -> str:
        conversation = self._snapshot.conversation
        is_relayed = conversation.kind == conversation.Kind.RELAY and not conversation.agent_name
        if message.run_id is None and is_relayed:
            return ""  # it is checked against the caller's body
        if message.run_id is None:  # as in an import from another product
            self._result.unchecked.append(("no run wrote it", str(message)))
        else:
            self._result.unverifiable.append(f"no recorded model call wrote {message}")
        return ""


def _returned_files(step: Step) -> str:
    """No request carries their bytes, so those are checked against the digest in each label."""
    for call in step.message.tool_call_list:
        intact = [
            file.label
            for file in step.results[call.call_id].files
            if file_of("", file.data, Reading("", file.text)).label.digest == file.label.digest
            and len(file.data) == file.label.size
        ]
        for label in call.labels:
            if label not in intact:
                return f"The file {label.name!r} that {call} returned is missing or has changed."
    return ""


def request_difference(
    snapshot: Snapshot, call: ModelCall, inputs: RequestInputs | None = None
) -> str:
    """The rest of a sentence, as in "… differs at tools[0]: …". Empty if the bytes are equal."""
    recorded = b"".join(snapshot.recordings.request(call))
    derived = derive_body(snapshot, call, inputs)
    if recorded == derived:
        return ""
    with suppress(ValueError):
        if difference := first_difference(json.loads(recorded), json.loads(derived), "now"):
            return difference
    texts = recorded.decode(errors="backslashreplace"), derived.decode()
    return f"in its bytes:\n{side_by_side(*texts, 'now')}"


def derive_body(snapshot: Snapshot, call: ModelCall, inputs: RequestInputs | None = None) -> bytes:
    """What today's code sends for a past call. `inputs` replace its own prompt and tools."""
    if call.is_relayed:  # it has nothing of ours to replace
        return relayed_body(snapshot, call)
    system, tools = inputs or snapshot.recordings.inputs(call)
    history = snapshot.history(call.leaf_id)
    with reading(call):
        options = Options(**call.options)
        excerpt = Excerpt(**call.excerpt) if call.excerpt else None
    if excerpt:
        excerpts = cut_excerpts(withhold(history, options.withheld), excerpt.before, excerpt.tokens)
        transcript = "".join(excerpts[excerpt.number :][:1])
        so_far = _summary_before(snapshot, call) if excerpt.number else ""
        request = summary_request(so_far or ActiveHistory.of(history).summary, transcript, options)
    else:
        request = derive_request(history, system, tools, options)
    return b"".join(body_parts(recorded_profile(snapshot.recordings, call), request))


def _summary_before(snapshot: Snapshot, call: ModelCall) -> str:
    """What the call for the previous excerpt wrote."""
    calls = snapshot.tree.messages[call.message_id].own_calls
    finished = [each for each in calls[: calls.index(call)] if each.state == each.State.FINISHED]
    return snapshot.attempt(finished[-1]).text() if finished else ""


def _stored(message: Message) -> dict[str, object]:
    value = message.value(with_files=False)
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
