"""Turns a conversation into the plain values that `chat.evaluation.regression` tests."""

from chat.evaluation.regression import Case, Turn
from chat.evaluation.replay.stored import Requests, history_of, messages_of
from chat.evaluation.replay.verify import verify
from chat.models import Conversation, Message, ToolCall

RAN = (ToolCall.State.DONE, ToolCall.State.ERROR)


def case_of(conversation: Conversation) -> Case:
    messages, requests = messages_of(conversation), Requests(conversation)
    turns = [
        Turn(
            [requests.of(call) for call in reply.model_calls.all() if hasattr(call, "recording")],
            [call.value() for call in reply.tool_calls.all() if call.state in RAN],
        )
        for reply in messages
        if reply.role != Message.Role.USER
    ]
    return Case(conversation.title, history_of(messages), turns, verify(conversation).problems())
