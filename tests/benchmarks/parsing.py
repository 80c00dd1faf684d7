"""The CPU time that reading one token takes in Responses, against chat completions.

Run it with `python -m tests.benchmarks.parsing`. It exits 1 if the target is missed.
Both streams have OpenAI's fields, and each frame arrives by itself.
"""

import json
import sys
import time
from statistics import median

from chat.agent.events import TextDelta
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.reader import Reader
from chat.providers.tape import Closed, Opened
from tests.support.responses import events, message

SIZES = 100, 500, 5000
ROUNDS = 31
TARGET = 1.5
TOKEN = " the"


def frame(data, head=""):
    return f"{head}data: {json.dumps(data, separators=(',', ':'))}\n\n".encode()


def chat_completions(tokens):
    fields = {
        "id": "chatcmpl-" + "0" * 29,
        "object": "chat.completion.chunk",
        "created": 1_790_000_000,
        "model": "gpt-5.6",
        "service_tier": "default",
        "system_fingerprint": None,
        "usage": None,
        "obfuscation": "abcdef",
    }

    def chunk(delta, reason=None):
        return frame(fields | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    usage = {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": tokens}}
    words = [chunk({"role": "assistant", "content": ""}), *[chunk({"content": TOKEN})] * tokens]
    return [*words, chunk({}, "stop"), frame(fields | usage), b"data: [DONE]\n\n"]


def responses(tokens):
    found = events(message(TOKEN * tokens, "final_answer"))
    found.insert(1, found[0] | {"type": "response.in_progress"})
    for number, each in enumerate(found):
        each["sequence_number"] = number
        if "delta" in each:
            each |= {"item_id": "msg_" + "0" * 50, "logprobs": [], "obfuscation": "abcdefghijkl"}
        if "response" in each:  # which repeats the request's settings
            each["response"] = each["response"] | {f"setting_{n:02}": "default" for n in range(35)}
    return [frame(each, f"event: {each['type']}\n") for each in found]


def microseconds(profile, frames, tokens):
    pieces = (Opened(200, "text/event-stream"), *frames, Closed())
    began = time.process_time()
    reader = Reader(RECORDED_PROFILES[profile])
    found = [event for piece in pieces for event in reader.feed(piece)]
    spent = time.process_time() - began
    assert found.count(TextDelta(TOKEN)) == tokens
    return spent / tokens * 1e6


def main():
    ratios = []
    for tokens in SIZES:
        streams = {"openai": chat_completions(tokens), "openai+responses": responses(tokens)}
        rounds = [[microseconds(*each, tokens) for each in streams.items()] for _ in range(ROUNDS)]
        old, new = map(median, zip(*rounds, strict=True))
        ratios.append(new / old)
        print(
            f"{tokens:5} tokens: chat {old:.1f} µs, Responses {new:.1f} µs, ratio {new / old:.2f}"
        )
    print(f"medians of {ROUNDS}; target: at most {TARGET}")
    return 0 if max(ratios) <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
