import io
import json
import subprocess
import sys

import pytest

from chat.agent.events import (
    Done,
    Failure,
    Passback,
    ReasoningDelta,
    Stopped,
    StopReason,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
)
from chat.runs.file_links import file_links
from chat.terminal.json_lines import JsonPrinter
from chat.terminal.text import TextPrinter
from tests.support.site import ROOT

EVENTS = [
    ReasoningDelta("Look it up."),
    Passback("signature", {"value": "x"}),
    ToolUseStart("a", "get_weather"),
    ToolUseArgsDelta("a", "{}"),
    Done(StopReason.TOOL_USE, Usage(12, 28, 0)),
    ToolResult("a", "多云"),
    TextDelta("杭州"),
    TextDelta("多云"),
    Done(StopReason.MAX_TOKENS, None, "Cut off."),
    Failure("No balance."),
    Stopped(),
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def colour_allowed(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")


def show(printer, events, question="天气？"):
    printer.begin("c1")
    printer.user(question)
    for event in events:
        printer.event(event)
    printer.end()


def test_text_in_a_pipe():
    show(TextPrinter(out := io.StringIO(), file_links), EVENTS, "two\nlines")
    assert out.getvalue().splitlines() == [
        "[conversation] c1",
        "",
        "> two",
        "> lines",
        "[thinking] Look it up.",
        "[tool] get_weather {}",
        "[done] reason=TOOL_USE  in=12 out=28 cache=0",
        "[result] get_weather: 多云",
        "杭州多云",
        "[done] reason=MAX_TOKENS  usage not reported",
        "[notice] Cut off.",
        "[failure] No balance.",
        "[stopped]",
    ]


def test_json_lines():
    show(JsonPrinter(out := io.StringIO(), file_links), EVENTS)
    assert [json.loads(line) for line in out.getvalue().splitlines()] == [
        {"type": "conversation", "id": "c1"},
        {"type": "user", "text": "天气？"},
        {"type": "reasoning_delta", "text": "Look it up."},
        {"type": "tool_use_start", "id": "a", "name": "get_weather"},
        {"type": "tool_use_args_delta", "id": "a", "partial_json": "{}"},
        {"type": "done", "reason": "TOOL_USE", "usage": {"input": 12, "output": 28, "cached": 0}},
        {"type": "tool_result", "id": "a", "content": "多云", "is_error": False},
        {"type": "text_delta", "text": "杭州"},
        {"type": "text_delta", "text": "多云"},
        {"type": "done", "reason": "MAX_TOKENS", "usage": None},
        {"type": "notice", "message": "Cut off."},
        {"type": "failure", "message": "No balance."},
        {"type": "stopped"},
    ]


def test_interleaved_calls_keep_their_names():
    starts = [ToolUseStart("a", "first"), ToolUseStart("b", "second")]
    arguments = [ToolUseArgsDelta("a", "{1}"), ToolUseArgsDelta("b", "{2}")]
    show(TextPrinter(out := io.StringIO(), file_links), starts + arguments)
    assert out.getvalue().endswith("[tool] first {1}\n[tool] second {2}\n")


def test_reasoning_is_dimmed_on_a_terminal_unless_no_color_is_set(monkeypatch):
    show(TextPrinter(out := Terminal(), file_links), EVENTS)
    assert "\x1b[2m[thinking] Look it up.\x1b[0m" in out.getvalue()
    monkeypatch.setenv("NO_COLOR", "1")
    show(TextPrinter(out := Terminal(), file_links), EVENTS)
    assert "\x1b" not in out.getvalue()


def test_failures_can_go_to_another_stream():
    out, errors = io.StringIO(), io.StringIO()
    show(TextPrinter(out, file_links, errors), [TextDelta("Half"), Failure("Cut off.")])
    assert out.getvalue().endswith("Half\n")
    assert errors.getvalue() == "[failure] Cut off.\n"


@pytest.mark.parametrize("printer", [TextPrinter, JsonPrinter])
def test_control_sequences_never_get_through_whole_or_split(printer):
    text = "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08\x7f end"
    events = [
        *map(TextDelta, text),
        ReasoningDelta(text),
        ToolUseStart(text, text),
        ToolUseArgsDelta(text, text),
        ToolResult(text, text, is_error=True),
        Done(StopReason.OTHER, None, text),
        Failure(text),
    ]
    show(printer(out := io.StringIO(), file_links), events, text)
    assert out.getvalue().replace("\n", "").isprintable()
    assert out.getvalue().count(" end") >= 8


def test_a_fragment_leaves_at_once_even_if_the_encoding_lacks_part_of_it():
    out = io.TextIOWrapper(pipe := io.BytesIO(), encoding="gbk")
    TextPrinter(out, file_links).event(TextDelta("你好 🙂"))
    assert pipe.getvalue() == "你好 ?".encode("gbk")


def test_the_printers_load_no_framework():
    code = "import sys, chat.terminal.text, chat.terminal.json_lines; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "chat.terminal.printer" in loaded
    assert not {"django", "httpx", "pydantic"} & set(loaded)
