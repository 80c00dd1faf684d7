"""Prints a rerun's comparison, for a person or as JSON lines."""

import json
from typing import Any, TextIO

from chat.evaluation.compare import Comparison, Pair
from chat.evaluation.turns import Spent, Turn
from chat.models import ToolCall
from chat.templatetags.chat import dollars, duration, readable_json
from chat.terminal.json_lines import usage_fields
from chat.terminal.pipes import write
from chat.terminal.screen import BOLD, DIM, RED, Screen
from chat.terminal.text import describe_usage

Calls = list[tuple[ToolCall, str]]


class TextComparison:
    def __init__(self, out: TextIO, colour: bool) -> None:
        self._screen = Screen(out, colour)

    def turn(self, pair: Pair) -> None:
        answer = "same answer" if pair.same_answer else "different answer"
        tools = "same tool calls" if pair.same_tool_calls else "different tool calls"
        self._screen.write(f"\n[turn {pair.number}] {answer}, {tools}\n", BOLD)
        self._lines("> ", pair.original.question.content, BOLD)
        self._side("original", pair.original, pair.original_calls)
        self._side("rerun", pair.rerun, pair.rerun_calls)

    def total(self, comparison: Comparison) -> None:
        asked = len(comparison.pairs)
        self._screen.write(f"\n[total] {asked} of {asked + len(comparison.unasked)} turns\n", BOLD)
        self._lines("  original  ", _describe(comparison.original_total))
        self._lines("  rerun     ", _describe(comparison.rerun_total))

    def _side(self, label: str, turn: Turn, calls: Calls) -> None:
        self._lines(f"  {label:10}", f"{turn.model}  {_describe(turn.spent)}".strip(), DIM)
        for call, source in calls:
            note = f" ({source})" if source else ""
            self._lines("    [tool] ", f"{call.name} {readable_json(call.arguments)}{note}")
        self._lines("    ", turn.answer)
        self._lines(f"    [{turn.state or 'notice'}] ", turn.notice, RED)

    def _lines(self, margin: str, text: str, style: str = "") -> None:
        if text:
            self._screen.write(margin + text.replace("\n", "\n" + margin) + "\n", style)


def _describe(spent: Spent) -> str:
    tokens = describe_usage(spent.usage) if spent.usage else "tokens unknown"
    time = "time unknown" if spent.milliseconds is None else duration(spent.milliseconds)
    return f"{tokens}  {dollars(spent.cost)}  {time}"


class JsonComparison:
    def __init__(self, out: TextIO) -> None:
        self._out = out

    def turn(self, pair: Pair) -> None:
        self._line(
            type="turn",
            number=pair.number,
            question=pair.original.question.content,
            same_answer=pair.same_answer,
            same_tool_calls=pair.same_tool_calls,
            original=_side(pair.original, pair.original_calls),
            rerun=_side(pair.rerun, pair.rerun_calls),
        )

    def total(self, comparison: Comparison) -> None:
        self._line(
            type="total",
            turns=len(comparison.pairs),
            unasked=len(comparison.unasked),
            original=_figures(comparison.original_total),
            rerun=_figures(comparison.rerun_total),
        )

    def _line(self, **fields: object) -> None:
        write(self._out, json.dumps(fields, ensure_ascii=True) + "\n")


def _side(turn: Turn, calls: Calls) -> dict[str, Any]:
    return {
        "model": turn.model,
        "state": turn.state,
        "answer": turn.answer,
        "notice": turn.notice,
        "tool_calls": [
            {"name": call.name, "arguments": call.arguments, "result": call.result}
            | ({"source": source} if source else {})
            for call, source in calls
        ],
        **_figures(turn.spent),
    }


def _figures(spent: Spent) -> dict[str, Any]:
    return {
        "usage": spent.usage and usage_fields(spent.usage),
        "cost": float(spent.cost.dollars) if spent.cost.is_whole else None,
        "model_ms": spent.milliseconds,
    }
