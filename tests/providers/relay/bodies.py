"""Bodies as a caller of `/v1/` writes them."""

import json

from chat.providers.profiles import PROFILES
from chat.providers.protocols import relay_parts
from chat.providers.relay.request import read_request

QUESTION = {"role": "user", "content": "北京的天气?"}
TOOL = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}


def asked(*messages, **fields):
    body = {"model": "any", "messages": messages or [QUESTION], **fields}
    return read_request(json.dumps(body).encode())


def calling(*ids, arguments='{"city": "北京"}', **fields):
    function = {"name": "weather", "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls, **fields}


def result(id, content="Sunny"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def picture(url, **fields):
    return {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url, **fields}}]}


def sent(profile, request, replies=None, model="real"):
    return json.loads(b"".join(relay_parts(PROFILES[profile], model, request, replies or {})))
