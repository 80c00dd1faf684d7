"""Writes OpenAI-style streams by hand, and reads any stream as a run would."""

import json
from dataclasses import dataclass
from itertools import pairwise

from chat.agent.accumulator import Accumulator
from chat.agent.events import Done, Failure
from chat.agent.messages import AssistantMessage
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.reader import Reader
from chat.providers.tape import Closed, Opened

DONE = b"data: [DONE]\n\n"


def frame(**data):
    text = json.dumps(data, ensure_ascii=False)
    return f"data: {text}\n\n".encode(errors="backslashreplace")


def delta(**fields):
    return frame(choices=[{"index": 0, "delta": fields, "finish_reason": None}])


def text(*fragments):
    return b"".join(delta(content=fragment) for fragment in fragments)


def call(arguments=None, name=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def finish(reason="stop", **fields):
    return frame(choices=[{"index": 0, "delta": {}, "finish_reason": reason, **fields}])


@dataclass(frozen=True)
class Result:
    message: AssistantMessage
    ending: Done | Failure

    @property
    def words(self):
        return self.message.reasoning_content, self.message.content

    @property
    def calls(self):
        return [(each.id, each.name, each.arguments) for each in self.message.tool_calls]


def read(*chunks, profile="compatible", status=200):
    """Also checks that there is exactly one ending, and that it comes last."""
    reader, reply = Reader(RECORDED_PROFILES[profile]), Accumulator()
    pieces = (Opened(status, "text/event-stream"), *chunks, Closed())
    events = [event for piece in pieces for event in reader.feed(piece)]
    assert [event for event in events if isinstance(event, Done | Failure)] == [events[-1]]
    for event in events:
        reply.add(event)
    return Result(reply.message(), reply.ending)


def split(whole, random):
    """Cut at a few places or at many. Some pieces are empty."""
    cuts = random.choices(range(len(whole) + 1), k=random.choice([1, 5, 50, 500]))
    return [whole[start:end] for start, end in pairwise([0, *sorted(cuts), len(whole)])]
