"""Passes a caller's body on as written, but for the model's name, the stream and the reasoning."""

from collections.abc import Mapping

from chat.agent.messages import AssistantMessage
from chat.providers.openai.request import call_extras, reasoning_details, thinking_part
from chat.providers.profile import Profile
from chat.providers.relay.history import THOUGHTS, parts_of
from chat.providers.relay.request import CallerRequest, Json, in_parts

UNKNOWN_SERVER = "compatible"  # the one profile that cannot say what its provider refuses
NEVER_SEEN = AssistantMessage()


def relay_parts(
    profile: Profile, model: str, request: CallerRequest, replies: Mapping[int, AssistantMessage]
) -> list[bytes]:
    body: Json = request.body | {"model": model, "stream": True}
    stream_options = body.pop("stream_options", None) or {}
    if profile.asks_for_usage:
        body["stream_options"] = stream_options | {"include_usage": True}
    body["messages"] = [
        _with_reasoning(profile, sent, replies.get(index, NEVER_SEEN))
        if sent["role"] == "assistant"
        else sent
        for index, sent in enumerate(request.messages)
    ]
    return in_parts(body)


def _with_reasoning(profile: Profile, sent: Json, reply: AssistantMessage) -> Json:
    message, key, thought = dict(sent), profile.reasoning_key, reply.reasoning_content
    # That name is ours, so a caller who echoes it has not chosen it, and Groq answers 400 to it.
    is_echo = bool(thought) and sent.get("reasoning_content") == thought
    if is_echo and key != "reasoning_content" and profile.name != UNKNOWN_SERVER:
        del message["reasoning_content"]
    if key and not message.get(key):
        message[key] = thought or profile.no_reasoning
    if profile.thinking_parts and thought.strip():
        parts = parts_of(sent)
        if not any(part["type"] in THOUGHTS for part in parts):
            message["content"] = [thinking_part(thought), *parts]
    if not sent.get("reasoning_details") and (items := reasoning_details(profile, reply)):
        message["reasoning_details"] = items
    if calls := sent.get("tool_calls"):
        extras = call_extras(profile, reply, calls[0]["id"])
        message["tool_calls"] = [
            call | {"extra_content": extras[call["id"]]}
            if extras.get(call["id"]) and not call.get("extra_content")
            else call
            for call in calls
        ]
    return message
