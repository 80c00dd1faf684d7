"""Writes Responses streams, and serves them strictly, beside the other two protocols."""

import json
import re

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.deepseek_checks import Refusal, require
from tests.support.provider import ScriptedProvider
from tests.support.server import Response

FIELDS = set(ResponseCreateParamsStreaming.__annotations__)
ITEM_FIELDS = {
    "message": ({"role", "content"}, {"phase"}),
    "reasoning": ({"summary", "encrypted_content"}, set()),
    "function_call": ({"call_id", "name", "arguments"}, set()),
    "function_call_output": ({"call_id", "output"}, set()),
}
USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 5},
}


def message(text, phase=None, kind="output_text"):
    part = {"type": kind, "refusal" if kind == "refusal" else "text": text}
    return {"type": "message", "role": "assistant", "content": [part], "phase": phase}


def reasoning(*summary, encrypted=None, raw=()):
    return {
        "type": "reasoning",
        "summary": [{"type": "summary_text", "text": text} for text in summary],
        "content": [{"type": "reasoning_text", "text": text} for text in raw],
        "encrypted_content": encrypted,
    }


def call(id, name, arguments):
    return {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}


def events(*items, status="completed", **fields):
    """All that OpenAI sends for these items. It encrypts their reasoning anew in each event."""
    items = [item | {"id": f"item_{index}"} for index, item in enumerate(items)]
    found = [event("created", response={"status": "in_progress", "output": [], "error": None})]
    for index, item in enumerate(items):
        empty = {
            key: type(item[key])() for key in ("summary", "content", "arguments") if key in item
        }
        found.append(event("output_item.added", output_index=index, item=_anew(item) | empty))
        found += _part_events(item, {"output_index": index, "item_id": item["id"]})
        found.append(event("output_item.done", output_index=index, item=item))
    whole = {"status": status, "output": [*map(_anew, items)], "usage": USAGE, **fields}
    return [*found, event(status, response=whole)]


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def stream(events):
    frames = (f"event: {e['type']}\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events)
    return "".join(frames).encode(errors="backslashreplace")


def _anew(item):
    return item | ({"encrypted_content": "ANOTHER"} if item.get("encrypted_content") else {})


def _part_events(item, place):
    if "arguments" in item:
        yield from _text_events("function_call_arguments", "arguments", item["arguments"], place)
    for index, part in enumerate(item.get("summary", ())):
        at = place | {"summary_index": index}
        yield from _text_events("reasoning_summary_text", "text", part["text"], at)
        yield event("reasoning_summary_part.done", part=part, **at)
    for index, part in enumerate(item.get("content", ())):
        at, key = place | {"content_index": index}, "text" if "text" in part else "refusal"
        yield from _text_events(part["type"], key, part[key], at)
        yield event("content_part.done", part=part, **at)


def _text_events(subject, key, text, place):
    for start in range(0, len(text), 4):
        yield event(f"{subject}.delta", delta=text[start : start + 4], **place)
    yield event(f"{subject}.done", **{key: text}, **place)


def check(body, issued=()):
    """`issued` holds each model's name with the encrypted reasoning that it gave."""
    require(body.keys() <= FIELDS, f"Unknown parameters: {body.keys() - FIELDS}")
    require(body["store"] is False and body["stream"], "This server only streams, with no state")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below the minimum")
    require(all("name" in t and "strict" in t for t in body.get("tools", ())), "A malformed tool")
    waiting = set()
    for item, after in zip(body["input"], [*body["input"][1:], {}], strict=True):
        needed, allowed = ITEM_FIELDS[item["type"]]
        require(needed <= item.keys() - {"type"} <= needed | allowed, f"A malformed item: {item}")
        if item["type"] == "reasoning":
            require((body["model"], item["encrypted_content"]) in issued, "Cannot be decrypted")
            follows = after.get("role", after.get("type"))
            require(follows in ("assistant", "function_call", "reasoning"), "Nothing follows it")
        elif item["type"] == "function_call":
            require(re.fullmatch(r"[\w-]{1,64}", item["name"], re.A), "An invalid name")
            require(len(item["call_id"]) <= 64, "call_id is too long")
            waiting.add(item["call_id"])
        elif item["type"] == "function_call_output":
            require(item["call_id"] in waiting, "No tool call found for function call output")
            waiting.remove(item["call_id"])
    require(not waiting, "No tool output found for function call")
    return body


class ResponsesProvider(ScriptedProvider):
    """At `/responses`, a scripted reply is a list of items or a `Response`."""

    def __init__(self):
        super().__init__()
        self._issued = set()

    def answer(self, exchange):
        if exchange.path != "/responses":
            return super().answer(exchange)
        self.requests.append(body := json.loads(exchange.body))
        try:
            require(exchange.headers["Authorization"] == f"Bearer {self.key}", "Incorrect API key")
            check(body, self._issued)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return exchange.send(Response(400, {"error": {"message": str(refusal)}}))
        if not isinstance(reply := self._next_reply(), Response):
            if "reasoning.encrypted_content" in body.get("include", ()):
                self._issued |= {(body["model"], item.get("encrypted_content")) for item in reply}
            reply = Response(200, stream(events(*reply)), {"content-type": "text/event-stream"})
        return exchange.send(reply)
