"""Checks a call that came through `/v1/` against the body that its caller sent."""

from collections.abc import Sequence
from hashlib import sha256

from chat.agent.difference import first_difference
from chat.agent.messages import AnyMessage, AssistantMessage, UserMessage, canonical
from chat.calls.recording import Damaged, reading
from chat.evaluation.recorded_profile import recorded_profile
from chat.evaluation.snapshot import Snapshot
from chat.models import Message, ModelCall, ToolCall
from chat.providers.protocols import relay_parts
from chat.providers.relay.errors import RelayError
from chat.providers.relay.history import read_history
from chat.providers.relay.request import CallerRequest, read_request
from chat.runs.relay.call import replies_of


def relayed_body(snapshot: Snapshot, call: ModelCall) -> bytes:
    """What today's code sends for it. Empty if it would refuse the request."""
    asked = _asked(snapshot, call)
    replies = replies_of(call.model, read_history(asked), snapshot.tree.path(call.leaf_id))
    with reading(call):
        model = call.options["model"]
    profile = recorded_profile(snapshot.recordings, call)
    try:
        return b"".join(relay_parts(profile, model, asked, replies))
    except RelayError:
        return b""


def history_difference(snapshot: Snapshot, call: ModelCall) -> str:
    """The rest of a sentence. Empty if what is stored is what the caller sent."""
    asked = _asked(snapshot, call)
    history, path = read_history(asked), snapshot.tree.path(call.leaf_id)
    messages = [_sent(turn.role, turn.message) for turn in history.turns]
    if len(path) == len(messages) + 1 and path[0].sent_as == "system":  # it was once sent alone
        messages.insert(0, _sent("system", UserMessage(history.system)))
    sent = {"system": history.system, "messages": messages, "digest": asked.digest()}
    stored = {
        "system": snapshot.conversation.system_prompt,
        "messages": [_stored(snapshot, message) for message in path],
        "digest": call.request_digest,
    }
    return first_difference(sent, stored, "stored")


def _asked(snapshot: Snapshot, call: ModelCall) -> CallerRequest:
    try:
        return read_request(snapshot.recordings.caller_body(call))
    except RelayError:
        raise Damaged(call) from None


def _sent(role: str, message: AnyMessage) -> dict[str, object]:
    if not isinstance(message, AssistantMessage):
        return _facts(role, message.content, [each.data for each in message.pictures])
    calls = [
        (call.id, call.name, canonical(call.arguments), call.result and call.result.content)
        for call in message.tool_calls
    ]
    return _facts(role, message.content.strip(), calls=calls)


def _stored(snapshot: Snapshot, message: Message) -> dict[str, object]:
    role = message.sent_as or message.role
    if message.role == Message.Role.USER:
        return _facts(role, message.content, [each.data for each in snapshot.files(message.labels)])
    calls = [
        (call.call_id, call.name, canonical(call.arguments), _result(call))
        for call in message.tool_call_list
    ]
    return _facts(role, message.content.strip(), calls=calls)


def _result(call: ToolCall) -> str | None:
    return None if call.state == ToolCall.State.RELAYED and not call.result else call.result


def _facts(
    role: str, content: str, pictures: Sequence[bytes] = (), calls: Sequence[Sequence[object]] = ()
) -> dict[str, object]:
    names = "id", "name", "arguments", "result"
    return {
        "role": role,
        "content": content,
        "pictures": [sha256(data).hexdigest() for data in pictures],
        "tool_calls": [dict(zip(names, call, strict=True)) for call in calls],
    }
