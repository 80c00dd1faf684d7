import random
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from chat.agent.context import Options, derive_request
from chat.agent.messages import AssistantMessage, ToolSchema, UserMessage
from chat.inspection import stream
from chat.inspection.changes import changes
from chat.inspection.parts import first_difference, read_parts
from chat.inspection.run import Timeline
from chat.models import ModelCall, Run, ToolCall
from chat.providers.profiles import PROFILES
from chat.providers.protocols import body_parts
from chat.providers.tape import Closed, Opened

HISTORY = [UserMessage("one"), AssistantMessage("two"), UserMessage("three")]
ORIGIN = timezone.now()
OPTIONS = Options("m", thinking=False)
TOOLS = (ToolSchema("f", "Does.", {"type": "object"}),)


@pytest.fixture(params=["deepseek", "anthropic"])
def parts(request):
    def parts(history=HISTORY, system="Be kind.", tools=TOOLS, options=OPTIONS):
        derived = derive_request(history, system, tools, options)
        return read_parts(b"".join(body_parts(PROFILES[request.param], derived)), request.param)

    return parts


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"options": replace(OPTIONS, model="n"), "system": "x"}, ("options", 0, False)),
        ({"system": "Be brief.", "tools": ()}, ("system", 0, False)),
        ({"system": ""}, ("system", 0, False)),
        ({"tools": ()}, ("tools", 0, False)),
        ({"history": [*HISTORY[:2], UserMessage("3")]}, ("message", 3, False)),
        ({"history": HISTORY[:1]}, ("message", 2, False)),
        ({"history": [*HISTORY, *HISTORY[1:]]}, ("message", 4, True)),
    ],
)
def test_the_first_difference(parts, change, expected):
    found = first_difference(parts(), parts(**change))
    assert (found.part.kind, found.part.number, found.only_appends) == expected
    assert first_difference(parts(**change), parts(**change)) is None


def test_changes_mark_words_and_follow_messages_that_moved(parts):
    prompt, *gone = changes(parts(), parts(HISTORY[2:], system="Be brief."))
    assert prompt.pieces == [("same", "Be "), ("del", "kind"), ("ins", "brief"), ("same", ".")]
    assert [(c.difference.before.number, c.difference.after) for c in gone] == [
        (1, None),
        (2, None),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_the_same_however_the_bytes_were_cut(end):
    frames = [f'event: a{end}data: {{"x": "杭州"}}', ": keep-alive", "data: [DONE]"]
    body, chance = "".join(frame + end * 2 for frame in frames).encode(), random.Random(6)
    for _ in range(200):
        cuts = [0, *sorted(chance.sample(range(1, len(body)), chance.randrange(30))), len(body)]
        chunks = [body[a:b] for a, b in pairwise(cuts)]
        lines = stream.split_lines(list(enumerate([Opened(200), *chunks, Closed()])))
        assert [line.text for line in lines] == ["", *frames, ""]
        assert b"".join(piece for line in lines[1:-1] for piece in line.pieces) == body


def at(milliseconds):
    return ORIGIN + timedelta(milliseconds=milliseconds)


def test_a_timeline_is_to_scale():
    calls = [
        ModelCall(started_at=at(0), duration_ms=1000, retry_in_ms=2000),
        ModelCall(started_at=at(3000), first_token_ms=500, duration_ms=2000),
    ]
    tools = [ToolCall(started_at=at(7500), duration_ms=2500), ToolCall()]
    timeline = Timeline(Run(state="done", created_at=at(0), ended_at=at(10_000)), calls, tools)
    assert [(bar.span.kind, bar.x, bar.width) for bar in timeline.bars] == [
        ("model", "0.00%", "10.00%"),
        ("retry", "10.00%", "20.00%"),
        ("model", "30.00%", "20.00%"),
        ("idle", "50.00%", "25.00%"),
        ("tool", "75.00%", "25.00%"),
    ]
    assert (timeline.bars[2].output_x, timeline.bars[2].output_width) == ("35.00%", "15.00%")
    assert timeline.ticks[1] == ("20.00%", "2 s")


@pytest.mark.parametrize(
    ("state", "end", "length"), [("stopped", 400, 400), ("interrupted", 10**9, 100)]
)
def test_a_timeline_ends_when_the_run_did(state, end, length):
    call = ModelCall(started_at=at(0), duration_ms=100, retry_in_ms=60_000)
    assert (
        Timeline(Run(state=state, created_at=at(0), ended_at=at(end)), [call], []).length == length
    )
