"""A program that calls `/v1/`, without the HTTP: it keeps its history, and drops the reasoning."""

import json

from chat.calls.providers import choose
from chat.evaluation.verify import verify
from chat.models import ApiToken, Conversation
from chat.providers.relay.reply import completion
from chat.providers.relay.request import read_request
from chat.runs.relay.call import relay
from chat.runtime import runtime
from tests.support.runs import finished, in_database

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]


def new_token(user):
    return ApiToken.objects.find(ApiToken.objects.issue(user))


def asked(messages, **options):
    body = {"model": choose().model, "messages": messages, "tools": TOOLS, **options}
    return read_request(json.dumps(body).encode())


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def result(reply, content):
    return {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": content}


def reply_in(events):
    message = completion("id", "model", 0, events)["choices"][0]["message"]
    return {key: message[key] for key in ("role", "content", "tool_calls") if key in message}


async def begin(token, messages, **options):
    return await relay(token, asked(messages, **options), await runtime.read(choose))


async def call(token, messages, **options):
    return reply_in(await finished(await begin(token, messages, **options)))


async def stored():
    """Every conversation's messages, oldest first. All of them must verify."""

    def load():
        conversations = list(Conversation.objects.order_by("created_at"))
        for conversation in conversations:
            assert verify(conversation).problems() == []
        return [list(each.tree().messages.values()) for each in conversations]

    return await in_database(load)
